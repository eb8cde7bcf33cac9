import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** Runs a broker, fills it through a plain listener, and then writes the file "ready". */
public class Broker {
  public static void main(String[] args) throws Exception {
    StorageTool.execute(
        new String[] {
          "format", "--config", "server.properties", "--cluster-id=" + Uuid.randomUuid(),
          "--add-scram", "SCRAM-SHA-256=[name=sql,password=" + args[1] + "]",
          "--add-scram", "SCRAM-SHA-512=[name=sql,password=" + args[1] + "]"
        },
        System.out);
    new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps("server.properties")), Time.SYSTEM).startup();

    Map<String, Object> client = Map.of("bootstrap.servers", args[0], "transactional.id", "fill");
    try (Admin admin = Admin.create(client);
        var producer = new KafkaProducer<>(client, new StringSerializer(), new StringSerializer())) {
      admin.createTopics(List.of(new NewTopic("orders", 2, (short) 1), new NewTopic("Web.Clicks-v2", 1, (short) 1))).all().get();
      producer.initTransactions();
      producer.beginTransaction();
      // Partition, seconds since 1970, customer, amount. Time does not only rise within a partition.
      for (long[] order : new long[][] {{0, 100, 1, 10}, {0, 300, 2, 20}, {0, 200, 1, 30}, {0, 400, 2, 40}, {1, 100, 1, 50}}) {
        producer.send(new ProducerRecord<>("orders", (int) order[0], order[1] * 1000, "" + order[2], "" + order[3]));
      }
      var click = new ProducerRecord<>("Web.Clicks-v2", "k", "home");
      click.headers().add("agent", "curl".getBytes());
      producer.send(click);
      producer.commitTransaction();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>("orders", 0, 500_000L, "1", "9999")).get();
      producer.abortTransaction();
    }
    Files.createFile(Path.of("ready"));
  }
}
