package kitsune.agent;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.sparkproject.connect.grpc.Server;

/**
 * The main class of an engine. It starts Spark, serves the gateway, tells the gateway where, and
 * returns when its lease ends.
 */
public final class Agent {
  private Agent() {}

  /**
   * The first argument names the bootstrap file. It and any further files that are named hold
   * secrets, and are deleted before SQL runs. YARN keeps a copy.
   */
  public static void main(String[] args) throws Exception {
    Protocol.Bootstrap boot =
        Protocol.read(Files.readAllBytes(Path.of(args[0])), Protocol.Bootstrap.class);
    for (String file : args) {
      Files.delete(Path.of(file));
    }
    Output.guardDriver(boot.secrets());

    Lease lease = Lease.start(boot.leaseMillis());
    Service service = new Service(lease, new Inspector(boot));
    // gRPC's threads descend from this one, and take its Hadoop user. The common pool's have none.
    CompletableFuture<Server> listening =
        CompletableFuture.supplyAsync(
            () -> Rpc.listen(boot, service.definition()), task -> new Thread(task).start());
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
    } catch (Exception | LinkageError e) {
      sayLast(e);
      throw e;
    } finally {
      lease.end("the engine is stopping");
      listening.thenAccept(Server::shutdownNow);
    }
  }

  /** YARN reports only the end of a container's output, where stack traces crowd out the cause. */
  private static void sayLast(Throwable failure) {
    Throwable root = ExceptionUtils.getRootCause(failure);
    String cause = root == failure ? failure.toString() : failure + "; caused by " + root;
    String line = "kitsune: failed: " + StringUtils.abbreviate(StringUtils.normalizeSpace(cause), 1500);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.err.println(line)));
  }
}
