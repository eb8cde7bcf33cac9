package kitsune.agent;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.util.Utils;
import scala.Tuple2;

/**
 * Shows a Kafka cluster's topics as tables that can only be read. Kafka's classes come with the
 * pool's jars, so they are called by name.
 */
public final class KafkaCatalog implements TableCatalog {
  private static final int PATIENCE_SECONDS = 30;

  private String name;
  private final Map<String, String> client = new HashMap<>();

  /** A failure to use the cluster, which names it. */
  static final class Failed extends RuntimeException {
    private static final long serialVersionUID = 1;

    Failed(String message, Throwable cause) {
      super(message, cause);
    }
  }

  /** The options are a session's to change, so the client's settings are taken from the engine's. */
  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    this.name = name;
    for (Tuple2<String, String> setting :
        SparkEnv.get().conf().getAllWithPrefix("spark.kitsune.kafka." + name + ".")) {
      client.put(setting._1(), setting._2());
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Identifier[] listTables(String[] namespace) {
    if (namespace.length > 0) {
      return new Identifier[0];
    }
    return ((Set<?>) ask("names", "listTopics"))
        .stream().map(topic -> Identifier.of(namespace, (String) topic)).toArray(Identifier[]::new);
  }

  @Override
  public Table loadTable(Identifier id) throws NoSuchTableException {
    // A topic has one spelling, so that an authorization plugin's rule for it cannot be sidestepped.
    if (id.namespace().length > 0) {
      throw new NoSuchTableException(id);
    }
    try {
      ask("allTopicNames", "describeTopics", List.of(id.name()));
    } catch (Failed failed) {
      String cause = failed.getCause().getClass().getSimpleName();
      if (cause.equals("UnknownTopicOrPartitionException") || cause.equals("InvalidTopicException")) {
        throw new NoSuchTableException(id);
      }
      throw failed;
    }
    return new KafkaTopic(name, id.name(), client, connector());
  }

  private TableProvider connector() {
    try {
      load("org.apache.spark.kafka010.KafkaConfigUpdater", "spark-token-provider-kafka-0-10");
      load("org.apache.commons.pool2.ObjectPool", "commons-pool2");
      return (TableProvider)
          load("org.apache.spark.sql.kafka010.KafkaSourceProvider", "spark-sql-kafka-0-10")
              .getConstructor()
              .newInstance();
    } catch (ReflectiveOperationException e) {
      throw failed(e);
    }
  }

  private Class<?> load(String className, String jar) {
    try {
      return Class.forName(className, false, Utils.getContextOrSparkClassLoader());
    } catch (ClassNotFoundException e) {
      throw new Failed(
          "the engine lacks " + jar + ": add it to the jars of the Kafka cluster " + name, e);
    }
  }

  /**
   * Makes one call of Kafka's admin client, and waits for one part of its result. The client is not
   * kept, since an idle one would go on trying a password that has been revoked.
   */
  private Object ask(String part, String call, Object... arguments) {
    Class<?> type = load("org.apache.kafka.clients.admin.Admin", "kafka-clients");
    connector(); // so that listing topics proves the jars too
    try {
      Object admin = type.getMethod("create", Map.class).invoke(null, client);
      try {
        Object result = MethodUtils.invokeMethod(admin, call, arguments);
        return ((Future<?>) MethodUtils.invokeMethod(result, part))
            .get(PATIENCE_SECONDS, TimeUnit.SECONDS);
      } finally {
        type.getMethod("close", Duration.class).invoke(admin, Duration.ZERO);
      }
    } catch (Exception e) {
      throw failed(e);
    }
  }

  private Failed failed(Exception e) {
    Throwable root = ExceptionUtils.getRootCause(e);
    String why = root.toString();
    if (root instanceof TimeoutException) {
      why =
          "no answer in "
              + PATIENCE_SECONDS
              + " seconds; check that the engine can reach the brokers under the names that they"
              + " advertise, and that tls and sasl_mechanism are what their listener expects";
    } else if (ExceptionUtils.getStackTrace(e).contains("Krb5LoginModule")) {
      why = "its Kerberos login failed; check the principal, the keytab and the KDCs: " + why;
    } else if (root.getClass().getName().startsWith("sun.security.krb5.")) {
      why =
          "no Kerberos ticket for a broker; check kerberos.service_name, and that kerberos.domains"
              + " covers the names that the brokers advertise: "
              + why;
    }
    return new Failed(
        "cannot use the Kafka cluster " + name + " at " + client.get("bootstrap.servers") + ": " + why,
        root);
  }

  @Override
  @SuppressWarnings("deprecation") // its replacement calls it
  public Table createTable(
      Identifier id, Column[] columns, Transform[] partitions, Map<String, String> properties) {
    throw readOnly();
  }

  @Override
  public Table alterTable(Identifier id, TableChange... changes) {
    throw readOnly();
  }

  @Override
  public boolean dropTable(Identifier id) {
    throw readOnly();
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw readOnly();
  }

  private RuntimeException readOnly() {
    return new Failures.Refused(name + " is a Kafka cluster, whose topics SQL can only read", "0A000");
  }
}
