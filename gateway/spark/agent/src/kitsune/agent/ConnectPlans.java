package kitsune.agent;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.connect.proto.AnalyzePlanRequest;
import org.apache.spark.connect.proto.ExecutePlanRequest;
import org.apache.spark.connect.proto.ExecutePlanResponse;
import org.apache.spark.connect.proto.Plan;
import org.apache.spark.connect.proto.Relation;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connect.common.DataTypeProtoConverter;
import org.apache.spark.sql.connect.common.LiteralValueProtoConverter;
import org.apache.spark.sql.connect.planner.SparkConnectPlanner;
import org.apache.spark.sql.connect.service.ExecuteHolder;
import org.apache.spark.sql.connect.service.ExecuteKey;
import org.apache.spark.sql.connect.service.ExecuteStatus;
import org.apache.spark.sql.connect.service.SessionHolder;
import org.apache.spark.sql.connect.service.SparkConnectAnalyzeHandler;
import org.apache.spark.sql.connect.utils.MetricGenerator$;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.arrow.ArrowConverters$;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructField;
import org.sparkproject.connect.grpc.stub.StreamObserver;
import org.sparkproject.connect.protobuf.Message;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;
import scala.jdk.javaapi.FutureConverters;

/** Analyzes and runs the plans of one Spark Connect session. */
final class ConnectPlans {
  /** The most rows that show and tail may gather, since the driver holds them all at once. */
  private static final int MAX_GATHERED = 10_000;

  private static final long OBSERVATION_MILLIS = 1000;

  private final SessionHolder holder;
  private final SparkSession spark;

  /** What the session has cached, which Spark would keep for as long as the engine lives. */
  private final Map<Relation, LogicalPlan> persisted = new ConcurrentHashMap<>();

  ConnectPlans(SessionHolder holder) {
    this.holder = holder;
    this.spark = holder.session();
  }

  void analyze(Operation operation, AnalyzePlanRequest sent) {
    AnalyzePlanRequest request = sent.toBuilder().clearUserContext().build();
    try {
      screen(operation, request);
      if (request.hasPersist()) {
        Relation relation = request.getPersist().getRelation();
        persisted.put(relation, unexecuted(relation).normalized());
      } else if (request.hasUnpersist()) {
        persisted.remove(request.getUnpersist().getRelation());
      }
      Connect.reply(operation, new SparkConnectAnalyzeHandler(null).process(request, holder));
    } finally {
      // Kept, other plans would pin uploaded rows in the heap and tables as they once were.
      holder
          .getPlanCache()
          .foreach(plans -> plans.asMap().keySet().removeIf(key -> !key.getRead().hasDataSource()));
    }
  }

  void execute(Operation operation, ExecutePlanRequest sent) {
    Plan plan = sent.getPlan();
    screen(operation, plan);
    ExecuteHolder execution =
        new ExecuteHolder(
            new ExecuteKey(holder.userId(), holder.sessionId(), operation.statement().operation()),
            ExecutePlanRequest.newBuilder().setPlan(plan).build(),
            holder);
    execution.eventsManager().status_(ExecuteStatus.Started$.MODULE$);
    SparkConnectPlanner planner = new SparkConnectPlanner(execution);
    Map<String, Row> observed = new HashMap<>();
    if (plan.hasCommand()) {
      planner.process(plan.getCommand(), new Replies(operation));
    } else {
      Dataset<Row> result = Dataset$.MODULE$.ofRows(spark, planner.transformRelation(plan.getRoot()));
      send(operation, result);
      observed.putAll(CollectionConverters.asJava(result.queryExecution().observedMetrics()));
    }
    CollectionConverters.asJava(execution.observations())
        .forEach((name, observation) -> observed.computeIfAbsent(name, absent -> await(observation)));
    if (!observed.isEmpty()) {
      Connect.reply(operation, observations(execution, observed));
    }
  }

  void close() {
    persisted
        .values()
        .forEach(plan -> spark.sharedState().cacheManager().uncacheQuery(spark, plan, false));
  }

  private void screen(Operation operation, Message request) {
    ConnectScreen screen = ConnectScreen.check(operation, request);
    for (Relation split : screen.splits) {
      if (!unexecuted(split).analyzed().output().exists(c -> RowOrdering.isOrderable(c.dataType()))) {
        Authorization.checkCaching();
      }
    }
    long allowed = operation.statement().maxRows();
    boolean byPolicy = allowed > 0 && allowed < MAX_GATHERED;
    int most = byPolicy ? (int) allowed : MAX_GATHERED;
    for (ConnectScreen.Gathering asked : screen.gatherings) {
      // People ask to be shown a million rows of a small table, so the rows decide.
      if (asked.rows() > most
          && Dataset$.MODULE$.ofRows(spark, plan(asked.input())).limit(most + 1).count() > most) {
        throw new Failures.Refused(
            "%s would gather more than %d rows%s"
                .formatted(
                    asked.verb(),
                    most,
                    byPolicy
                        ? ", the max_result_rows of the share policy: ask for fewer"
                        : " in the engine's driver: ask for fewer, or use collect or toPandas"),
            "54000");
      }
    }
  }

  private QueryExecution unexecuted(Relation relation) {
    return spark.sessionState().executePlan(plan(relation), CommandExecutionMode.SKIP());
  }

  private LogicalPlan plan(Relation relation) {
    return new SparkConnectPlanner(holder, Option.empty()).transformRelation(relation);
  }

  private void send(Operation operation, Dataset<Row> result) {
    SQLConf conf = spark.sessionState().conf();
    // The analyzer passes over a plan that it has seen, as that of a cached read is.
    new Tables(spark).apply(result.queryExecution().analyzed());
    Connect.reply(
        operation,
        ExecutePlanResponse.newBuilder()
            .setSchema(DataTypeProtoConverter.toConnectProtoType(result.schema(), false))
            .build());
    byte[] empty =
        ArrowConverters$.MODULE$.createEmptyArrowBatch(
            result.schema(), conf.sessionLocalTimeZone(), false, conf.arrowUseLargeVarTypes());
    operation.outlet.send("connect", Map.of("no_rows", empty));
    Query.send(operation, result, new ConnectLayout(result.schema(), conf));
    Connect.reply(operation, MetricGenerator$.MODULE$.createMetricsResponse(holder, result));
  }

  /** A listener completes it just after the query, and never if the plan was not run. */
  private static Row await(Observation observation) {
    return FutureConverters.asJava(observation.future())
        .toCompletableFuture()
        .completeOnTimeout(Row.empty(), OBSERVATION_MILLIS, TimeUnit.MILLISECONDS)
        .join();
  }

  private static ExecutePlanResponse observations(ExecuteHolder execution, Map<String, Row> observed) {
    ExecutePlanResponse.Builder response = ExecutePlanResponse.newBuilder();
    observed.forEach(
        (name, row) -> {
          var metrics = response.addObservedMetricsBuilder().setName(name);
          execution.allObservationAndPlanIds().get(name).foreach(id -> metrics.setPlanId((Long) id));
          for (int i = 0; i < row.length(); i++) {
            StructField field = row.schema().fields()[i];
            metrics.addKeys(field.name());
            metrics.addValues(LiteralValueProtoConverter.toLiteralProto(row.get(i), field.dataType()));
          }
        });
    return response.build();
  }

  /** A command fails by throwing, and ends by returning. */
  private record Replies(Operation operation) implements StreamObserver<ExecutePlanResponse> {
    @Override
    public void onNext(ExecutePlanResponse response) {
      Connect.reply(operation, response);
    }

    @Override
    public void onError(Throwable cause) {
      throw new IllegalStateException(cause);
    }

    @Override
    public void onCompleted() {}
  }
}
