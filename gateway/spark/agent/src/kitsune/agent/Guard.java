package kitsune.agent;

import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ScriptTransformation;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.command.AddArchivesCommand;
import org.apache.spark.sql.execution.command.AddFilesCommand;
import org.apache.spark.sql.execution.command.AddJarsCommand;
import org.apache.spark.sql.execution.command.AlterTableUnsetPropertiesCommand;
import org.apache.spark.sql.execution.command.CreateFunctionCommand;
import org.apache.spark.sql.execution.command.CreateViewCommand;
import org.apache.spark.sql.execution.command.ExecutedCommandExec;
import org.apache.spark.sql.execution.command.ResetCommand;
import org.apache.spark.sql.execution.command.SetCommand;
import org.apache.spark.sql.hive.HiveGenericUDF;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Option;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Holds statements to the session's policy. It sits in the planner, which every node of every plan
 * passes before it runs, however the SQL was spelled or nested.
 */
final class Guard extends SparkStrategy {
  private final SparkSession spark;

  Guard(SparkSession spark) {
    this.spark = spark;
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    Operation operation = Operation.current(spark);
    if (operation != null) {
      // A script can loop without ever starting a job that could be cancelled.
      operation.checkCancelled();
    }
    if (plan instanceof SetCommand set && set.kv().isDefined()) {
      return seq(List.of(set(operation, set)));
    } else if (plan instanceof ResetCommand reset) {
      return seq(List.of(reset(operation, reset)));
    } else if (plan instanceof AlterTableUnsetPropertiesCommand alter) {
      checkProperties(alter.propKeys());
    } else if (plan instanceof AddJarsCommand) {
      requireCode(spark, "ADD JAR");
    } else if (plan instanceof AddFilesCommand) {
      requireCode(spark, "ADD FILE");
    } else if (plan instanceof AddArchivesCommand) {
      requireCode(spark, "ADD ARCHIVE");
    } else if (plan instanceof CreateFunctionCommand) {
      requireCode(spark, "CREATE FUNCTION from a class");
    } else if (plan instanceof ScriptTransformation) {
      requireCode(spark, "TRANSFORM");
    } else if (plan instanceof Command && !(plan instanceof CreateViewCommand)) {
      // By the field's name, since each Spark adds commands that write a view's properties.
      // CreateViewCommand alone drops the settings among them.
      for (int i = 0; i < plan.productArity(); i++) {
        if (plan.productElement(i) instanceof scala.collection.Map<?, ?> properties
            && plan.productElementName(i).equals("properties")) {
          checkProperties(properties.keys());
        }
      }
    }
    return seq(List.of());
  }

  /** A view is read under the settings in its properties, so editing them would be a SET unchecked. */
  private static void checkProperties(scala.collection.Iterable<?> keys) {
    for (Object key : CollectionConverters.asJava(keys)) {
      if (key.toString().startsWith(CatalogTable.VIEW_SQL_CONFIG_PREFIX())) {
        throw Failures.forbidden(
            "the property "
                + key
                + " holds a setting, which only SET may change: set it in the session and create"
                + " the view again");
      }
    }
  }

  /** Hive's own reflect functions may be in the metastore under any name. */
  static void checkExpression(SparkSession spark, Expression expression) {
    if (expression instanceof HiveGenericUDF udf
        && udf.funcWrapper().functionClassName().contains(".GenericUDFReflect")) {
      requireCode(spark, udf.name() + "()");
    }
  }

  static void requireCode(SparkSession spark, String what) {
    Operation operation = Operation.current(spark);
    if (operation == null || !operation.statement().allowCode()) {
      throw Failures.forbidden(
          what
              + " loads or runs code, which this session may not do: it takes a config allowlist"
              + " with allow_code = true, and is never allowed in a GROUP or SERVER engine");
    }
  }

  private SparkPlan set(Operation operation, SetCommand command) {
    String key = command.kv().get()._1();
    Option<String> value = command.kv().get()._2();
    Protocol.Answer answer =
        value.isDefined() ? ask(operation, "set", key, value.get()) : ask(operation, "get", key, "");
    if (!answer.apply()) {
      Object[] row = {UTF8String.fromString(answer.key()), UTF8String.fromString(answer.value())};
      return table(command, List.of(new GenericInternalRow(row)));
    }
    if (value.isEmpty()) {
      return new ExecutedCommandExec(command);
    }
    Tuple2<String, Option<String>> allowed = new Tuple2<>(answer.key(), Option.apply(answer.value()));
    return new ExecutedCommandExec(new SetCommand(Option.apply(allowed)));
  }

  private SparkPlan reset(Operation operation, ResetCommand command) {
    if (command.config().isEmpty()) {
      ask(operation, "reset", "", "");
      return new ExecutedCommandExec(command);
    }
    Protocol.Answer answer = ask(operation, "reset", command.config().get(), "");
    return answer.apply()
        ? new ExecutedCommandExec(new ResetCommand(Option.apply(answer.key())))
        : table(command, List.of());
  }

  private static Protocol.Answer ask(Operation operation, String verb, String key, String value) {
    if (operation == null) {
      throw Failures.forbidden("settings can change only in a statement that the gateway sent");
    }
    Protocol.Answer answer = operation.outlet.ask(new Protocol.Question(verb, key, value));
    if (answer.refusal() != null) {
      throw Failures.forbidden(answer.refusal());
    }
    return answer;
  }

  private static SparkPlan table(LogicalPlan command, List<InternalRow> rows) {
    return Compat.localScan(command.output(), seq(rows));
  }

  private static <T> Seq<T> seq(List<T> items) {
    return CollectionConverters.asScala(items).toSeq();
  }
}
