package kitsune.agent;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.connect.proto.ConfigRequest;
import org.apache.spark.connect.proto.ConfigResponse;
import org.apache.spark.connect.proto.KeyValue;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.RuntimeConfig;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.command.ResetCommand;
import org.apache.spark.sql.execution.command.SetCommand;
import scala.Option;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** Spark Connect's Config call. It can change and show what SET and RESET can, and no more. */
final class ConnectConfig {
  /** Clients compress the plans that are larger, and none if it is negative. */
  private static final String COMPRESSION_THRESHOLD = "spark.connect.session.planCompression.threshold";

  private final Operation operation;
  private final SparkSession spark;
  private final ConfigResponse.Builder response = ConfigResponse.newBuilder();

  private ConnectConfig(Operation operation) {
    this.operation = operation;
    this.spark = operation.session().spark;
  }

  /** Runs the SQL command, which the guard then puts to the allowlists. No value means RESET. */
  static void change(Operation operation, JsonNode args) {
    String key = args.path("key").asText();
    boolean set = args.has("value");
    Connect.describe(operation, "sql", List.of(set ? "SET " + key + "=" : "RESET " + key));
    LogicalPlan command =
        set
            ? new SetCommand(Option.apply(new Tuple2<>(key, Option.apply(args.get("value").asText()))))
            : new ResetCommand(Option.apply(key));
    SparkSession spark = operation.session().spark;
    spark.sessionState().executePlan(command, CommandExecutionMode.ALL()).assertCommandExecuted();
  }

  static void read(Operation operation, ConfigRequest request) {
    ConnectConfig config = new ConnectConfig(operation);
    config.read(request.getOperation());
    Connect.reply(operation, config.response.build());
  }

  private void read(ConfigRequest.Operation asked) {
    RuntimeConfig conf = spark.conf();
    switch (asked.getOpTypeCase()) {
      case GET -> asked.getGet().getKeysList().forEach(key -> show(key, () -> conf.get(key)));
      case GET_OPTION -> {
        for (String key : asked.getGetOption().getKeysList()) {
          show(key, () -> conf.getOption(key).getOrElse(() -> null));
        }
      }
      case GET_WITH_DEFAULT -> {
        for (KeyValue pair : asked.getGetWithDefault().getPairsList()) {
          show(pair.getKey(), () -> conf.get(pair.getKey(), pair.hasValue() ? pair.getValue() : null));
        }
      }
      case GET_ALL -> {
        String prefix = asked.getGetAll().getPrefix();
        CollectionConverters.asJava(conf.getAll())
            .forEach(
                (key, value) -> {
                  if (key.startsWith(prefix)) {
                    add(key.substring(prefix.length()), redacted(key, value));
                  }
                });
      }
      case IS_MODIFIABLE -> {
        for (String key : asked.getIsModifiable().getKeysList()) {
          add(key, Boolean.toString(conf.isModifiable(key)));
        }
      }
      default -> throw new Failures.Refused("this Config operation is not served", "0A000");
    }
  }

  private void show(String key, Supplier<String> inSpark) {
    if (key.equals(COMPRESSION_THRESHOLD)) {
      add(key, "-1");
      return;
    }
    if (!key.startsWith("spark.")) {
      Protocol.Answer variable = operation.outlet.ask(new Protocol.Question("get", key, ""));
      if (!variable.apply()) {
        add(key, variable.value());
        return;
      }
    }
    String value = inSpark.get();
    add(key, value == null || !spark.conf().contains(key) ? value : redacted(key, value));
  }

  /** Spark's own Config call would show the engine's secrets, which SET hides. */
  private String redacted(String key, String value) {
    var pair = CollectionConverters.asScala(List.of(new Tuple2<>(key, value)));
    return Output.hide(spark.sessionState().conf().redactOptions(pair).head()._2());
  }

  private void add(String key, String value) {
    KeyValue.Builder pair = response.addPairsBuilder().setKey(key);
    if (value != null) {
      pair.setValue(value);
    }
  }
}
