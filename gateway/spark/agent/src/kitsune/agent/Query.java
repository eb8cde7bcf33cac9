package kitsune.agent;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.CommandResult;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.CollectLimitExec;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import scala.Option;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/** Runs an operation's statement and picks the cheapest way to get its rows out. */
final class Query {
  /** Up to here Spark's own top-k on the driver beats a shuffle, and is small enough to hold. */
  private static final int MAX_COLLECTED_TOP = 1000;

  private static final long NO_LIMIT = Long.MAX_VALUE;

  /** Rows that the driver already holds, or else partitions to stream up to a limit. */
  private record Rows(List<InternalRow> held, RDD<InternalRow> partitions, long limit) {}

  private final Operation operation;
  private final QueryExecution execution;
  private final Layout layout;
  private final Runnable undoOverlay;

  private Query(Operation operation, Dataset<Row> result, Layout layout, Runnable undoOverlay) {
    this.operation = operation;
    this.execution = result.queryExecution();
    this.layout = layout;
    this.undoOverlay = undoOverlay;
  }

  static void run(Operation operation) {
    Protocol.Statement statement = operation.statement();
    SparkSession spark = operation.session().spark;
    Runnable undoOverlay = operation.session().configure(statement);
    try {
      // Spark runs a command here, so its effects are complete before anything is sent.
      Dataset<Row> result =
          statement.call() == null
              ? spark.sql(statement.sql())
              : Metadata.call(spark, statement.call(), statement.args());
      operation.report.planned(result.queryExecution());
      Layout layout = new Layout(result.schema(), spark.sessionState().conf());
      new Query(operation, result, layout, undoOverlay).run();
    } finally {
      undoOverlay.run();
    }
  }

  /** Sends the rows of a result that was not written as SQL. */
  static void send(Operation operation, Dataset<Row> result, Layout layout) {
    operation.report.planned(result.queryExecution());
    new Query(operation, result, layout, () -> {}).run();
  }

  private void run() {
    List<InternalRow> known = knownRows(execution.optimizedPlan());
    if (known != null) {
      operation.report.jobless = !(execution.optimizedPlan() instanceof CommandResult);
      send(new Rows(known, null, NO_LIMIT));
      return;
    }
    SQLExecution.withNewExecutionId(
        execution,
        Option.apply("collect"),
        () -> {
          SparkPlan plan = execution.executedPlan();
          send(
              plan instanceof AdaptiveSparkPlanExec adaptive
                  ? adaptive.withFinalPlanUpdate(Query::rows)
                  : rows(plan));
          return null;
        });
  }

  /** The rows of a plan that reads no data and so needs no job, or null. */
  private static List<InternalRow> knownRows(LogicalPlan plan) {
    if (plan instanceof CommandResult command) {
      return CollectionConverters.asJava(command.rows());
    }
    if (plan instanceof LocalRelation local) {
      return CollectionConverters.asJava(local.data());
    }
    if (!(plan instanceof Project project && project.child() instanceof OneRowRelation)) {
      return null;
    }
    List<NamedExpression> columns = CollectionConverters.asJava(project.projectList());
    Object[] values = new Object[columns.size()];
    int i = 0;
    for (NamedExpression column : columns) {
      if (!(column instanceof Alias alias && alias.child() instanceof Literal literal)) {
        return null;
      }
      values[i++] = literal.value();
    }
    return List.of(new GenericInternalRow(values));
  }

  private static Rows rows(SparkPlan plan) {
    // Executing a root LIMIT would start a task on every partition.
    if (plan instanceof CollectLimitExec limit && limit.offset() == 0) {
      return new Rows(null, limit.child().execute(), limit.limit());
    }
    if (plan instanceof TakeOrderedAndProjectExec top && top.limit() <= MAX_COLLECTED_TOP) {
      return new Rows(Arrays.asList(top.executeCollect()), null, NO_LIMIT);
    }
    return new Rows(null, plan.execute(), NO_LIMIT);
  }

  private void send(Rows rows) {
    if (rows.held() == null) {
      // Tasks took the session's settings with them when the execution began.
      begin();
      PartitionStream.send(operation, rows.partitions(), layout, rows.limit());
      return;
    }
    Iterator<InternalRow> held = CollectionConverters.asScala(rows.held().iterator());
    try (FrameWriter frames = new FrameWriter(layout, held, NO_LIMIT)) {
      begin();
      while (frames.hasNext()) {
        operation.outlet.sendRows(frames.next(FrameWriter.FRAME_BYTES));
      }
    }
  }

  private void begin() {
    undoOverlay.run();
    operation.outlet.send("schema", layout.describe());
    if (!layout.isEmpty()) {
      operation.outlet.send(FrameWriter.schemaFrame(layout));
    }
  }
}
