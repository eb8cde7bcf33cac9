package kitsune.agent;

import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.CurrentUserContext;
import org.apache.spark.sql.classic.RuntimeConfig;
import org.apache.spark.sql.classic.SparkSession;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** One client's Spark session, and the identity that its statements run under. */
final class Session {
  /** Begins the name of each call that carries a Spark Connect request. */
  static final String CONNECT = "connect.";

  final String user;
  final SparkSession spark;

  /** Those that are running, and durable ones until the gateway releases them. */
  final Map<String, Operation> operations = new ConcurrentHashMap<>();

  /** How long the session waits for another node after its own has gone silent, in nanoseconds. */
  final long keep;

  /** The gateway's sealed state of a durable session, or null. */
  volatile String record;

  private Connect connect;

  // Guarded by Sessions.
  String node;
  long heard = System.nanoTime();

  Session(SparkSession root, Protocol.OpenSession request) {
    user = request.user();
    node = request.node();
    record = request.record();
    keep = TimeUnit.MILLISECONDS.toNanos(request.keepMillis());
    // As initial options, the settings are also what RESET returns to.
    spark =
        new SparkSession(
            root.sparkContext(),
            Option.apply(root.sharedState()),
            Option.empty(),
            root.extensions(),
            scala.collection.immutable.Map.from(CollectionConverters.asScala(request.settings())),
            scala.collection.immutable.Map$.MODULE$.empty());
    request.settings().forEach(spark.conf()::set);
  }

  /** Makes the calling thread act for this session alone. */
  void enter() {
    SparkContext context = spark.sparkContext();
    context.setLocalProperties(new Properties());
    context.setLocalProperty("spark.scheduler.pool", user);
    // Authorization plugins written for Kyuubi, such as Ranger's, read the user here.
    context.setLocalProperty("kyuubi.session.user", user);
    CurrentUserContext.CURRENT_USER().set(user);
    SparkSession.setActiveSession(spark);
    Thread.currentThread().setContextClassLoader(spark.sharedState().jarClassLoader());
  }

  /** Made on first use, so that an engine that serves only SQL never loads Spark Connect's planner. */
  synchronized Connect connect(String id) {
    if (connect == null) {
      connect = new Connect(this, id);
    }
    return connect;
  }

  /** Applies a statement's settings, and returns the action that takes its overlay off again. */
  Runnable configure(Protocol.Statement statement) {
    RuntimeConfig conf = spark.conf();
    for (String key : statement.reset()) {
      restore(key, spark.sharedState().conf().getOption(key));
    }
    statement.settings().forEach(conf::set);
    Map<String, Option<String>> before = new HashMap<>();
    Runnable undo =
        () -> {
          before.forEach(this::restore);
          before.clear();
        };
    try {
      statement
          .overlay()
          .forEach(
              (key, value) -> {
                Option<String> old = conf.contains(key) ? conf.getOption(key) : Option.empty();
                conf.set(key, value);
                before.put(key, old);
              });
    } catch (Exception e) {
      undo.run();
      throw e;
    }
    return undo;
  }

  private void restore(String key, Option<String> value) {
    if (value.isDefined()) {
      spark.conf().set(key, value.get());
    } else {
      spark.conf().unset(key);
    }
  }

  /** A statement that is only waiting for a gateway to come back does not count. */
  boolean isWorking() {
    return operations.values().stream().anyMatch(op -> op.isRunning() && !op.outlet.isWaiting());
  }

  Protocol.Found describe(String id) {
    return new Protocol.Found(
        id,
        node,
        record,
        operations.values().stream()
            .filter(op -> op.statement().record() != null)
            .map(
                op ->
                    new Protocol.Kept(
                        op.statement().operation(), op.statement().record(), op.outlet.resumable()))
            .toList());
  }

  void close() {
    operations.values().forEach(Operation::cancel);
    synchronized (this) {
      if (connect != null) {
        connect.close();
      }
    }
    // Dropping a view frees what was cached under it, which would otherwise outlive the session.
    for (String view :
        CollectionConverters.asJava(spark.sessionState().catalog().getTempViewNames())) {
      spark.catalog().dropTempView(view);
    }
    Plugins.close(spark);
  }
}
