package kitsune.agent;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.sparkproject.connect.grpc.Server;

/**
 * The main class of an engine. It starts Spark, serves the gateway, tells the gateway where, and
 * returns when its lease ends.
 */
public final class Agent {
  private Agent() {}

  /** The one argument names the bootstrap file, which is deleted before any SQL can read it. */
  public static void main(String[] args) throws Exception {
    Path file = Path.of(args[0]);
    Protocol.Bootstrap boot = Protocol.read(Files.readAllBytes(file), Protocol.Bootstrap.class);
    Files.delete(file);

    Lease lease = Lease.start(boot.leaseMillis());
    Service service = new Service(lease);
    CompletableFuture<Server> listening =
        CompletableFuture.supplyAsync(() -> Rpc.listen(boot, service.definition()));
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      SparkContext context = spark.sparkContext();
      service.attach(spark);
      Rpc.register(
          boot,
          new Protocol.Registration(
              Protocol.VERSION,
              context.getConf().get("spark.driver.host"),
              listening.join().getPort(),
              context.version(),
              context.applicationId()));
      lease.awaitEnd();
    } finally {
      lease.end("the engine is stopping");
      listening.thenAccept(Server::shutdownNow);
    }
  }
}
