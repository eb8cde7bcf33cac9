package kitsune.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.connect.proto.AnalyzePlanRequest;
import org.apache.spark.connect.proto.CacheTable;
import org.apache.spark.connect.proto.Catalog;
import org.apache.spark.connect.proto.Command;
import org.apache.spark.connect.proto.HtmlString;
import org.apache.spark.connect.proto.Relation;
import org.apache.spark.connect.proto.SQL;
import org.apache.spark.connect.proto.Sample;
import org.apache.spark.connect.proto.ShowString;
import org.apache.spark.connect.proto.SqlCommand;
import org.apache.spark.connect.proto.Tail;
import org.sparkproject.connect.protobuf.Descriptors.FieldDescriptor;
import org.sparkproject.connect.protobuf.Message;

/**
 * Reads a Spark Connect request before Spark's planner does, since that runs a client's code as it
 * meets it. The request is the very object that the planner gets, so the two cannot read it
 * differently.
 */
final class ConnectScreen {
  private static final String PACKAGE = "spark.connect.";
  private static final int MAX_OUTLINE = 4 << 10;

  /** The messages that say no more than SQL can. Every other one, now or later, counts as code. */
  private static final Set<String> HARMLESS =
      Set.of(
          """
          Plan AnalyzePlanRequest AnalyzePlanRequest.Schema AnalyzePlanRequest.Explain
          AnalyzePlanRequest.TreeString AnalyzePlanRequest.IsLocal AnalyzePlanRequest.IsStreaming
          AnalyzePlanRequest.InputFiles AnalyzePlanRequest.SparkVersion AnalyzePlanRequest.DDLParse
          AnalyzePlanRequest.SameSemantics AnalyzePlanRequest.SemanticHash
          AnalyzePlanRequest.Persist AnalyzePlanRequest.Unpersist AnalyzePlanRequest.GetStorageLevel
          AnalyzePlanRequest.JsonToDDL Command SqlCommand CreateDataFrameViewCommand WriteOperation
          WriteOperation.SaveTable WriteOperation.BucketBy WriteOperationV2 GetResourcesCommand
          RemoveCachedRemoteRelationCommand CheckpointCommand MergeIntoTableCommand Relation
          RelationCommon SQL WithRelations Read Read.NamedTable Read.DataSource Project Filter Join
          Join.JoinDataType SetOperation Limit Offset Tail Aggregate Aggregate.Pivot
          Aggregate.GroupingSets Sort Drop Deduplicate LocalRelation CachedLocalRelation
          ChunkedCachedLocalRelation CachedRemoteRelation Sample Range SubqueryAlias Repartition
          ShowString HtmlString StatSummary StatDescribe StatCrosstab StatCov StatCorr
          StatApproxQuantile StatFreqItems StatSampleBy StatSampleBy.Fraction NAFill NADrop
          NAReplace NAReplace.Replacement ToDF WithColumnsRenamed WithColumnsRenamed.Rename
          WithColumns WithWatermark Hint Unpivot Unpivot.Values Transpose
          UnresolvedTableValuedFunction ToSchema RepartitionByExpression CollectMetrics Parse
          AsOfJoin LateralJoin Expression Expression.Window Expression.Window.WindowFrame
          Expression.Window.WindowFrame.FrameBoundary Expression.SortOrder
          Expression.DirectShufflePartitionID Expression.Cast Expression.Literal
          Expression.Literal.Decimal Expression.Literal.CalendarInterval Expression.Literal.Array
          Expression.Literal.Map Expression.Literal.Struct Expression.Literal.SpecializedArray
          Expression.Literal.Time Expression.UnresolvedAttribute Expression.UnresolvedFunction
          Expression.ExpressionString Expression.UnresolvedStar Expression.UnresolvedRegex
          Expression.UnresolvedExtractValue Expression.UpdateFields Expression.Alias
          Expression.LambdaFunction Expression.UnresolvedNamedLambdaVariable ExpressionCommon
          CallFunction NamedArgumentExpression MergeAction MergeAction.Assignment SubqueryExpression
          SubqueryExpression.TableArgOptions Catalog CurrentDatabase SetCurrentDatabase
          ListDatabases ListTables ListFunctions ListColumns GetDatabase GetTable GetFunction
          DatabaseExists TableExists FunctionExists CreateExternalTable CreateTable DropTempView
          DropGlobalTempView RecoverPartitions IsCached CacheTable UncacheTable ClearCache
          RefreshTable RefreshByPath CurrentCatalog SetCurrentCatalog ListCatalogs StorageLevel
          Origin PythonOrigin JvmOrigin StackTraceElement Bools Ints Longs Floats Doubles Strings
          DataType DataType.Boolean DataType.Byte DataType.Short DataType.Integer DataType.Long
          DataType.Float DataType.Double DataType.String DataType.Binary DataType.NULL
          DataType.Timestamp DataType.Date DataType.TimestampNTZ DataType.Time
          DataType.CalendarInterval DataType.YearMonthInterval DataType.DayTimeInterval
          DataType.Char DataType.VarChar DataType.Decimal DataType.StructField DataType.Struct
          DataType.Array DataType.Map DataType.Geometry DataType.Geography DataType.Variant
          DataType.Unparsed
          """
              .split("\\s+"));

  /** Fields that no grant admits, and why. */
  private static final Map<String, String> UNSERVED =
      Map.of(
          "Plan.compressed_operation",
          "compressed plans are not served: leave plan compression as the server sets it",
          "Command.create_resource_profile_command",
          "resource profiles are not served: the engine pool and allowlists set executors' sizes",
          "Command.streaming_query_listener_bus_command",
          "streaming query listeners are not served: poll the query's progress",
          "StreamingQueryManagerCommand.add_listener",
          "streaming query listeners are not served: poll the query's progress",
          "WriteStreamOperationStart.foreach_batch",
          "foreachBatch is not served, since its worker needs a Spark Connect port on the engine");

  /** Rows of a relation that the driver would hold all at once. */
  record Gathering(String verb, Relation input, int rows) {}

  final List<Gathering> gatherings = new ArrayList<>();

  /** What randomSplit samples. Spark caches such a relation if it cannot sort it. */
  final List<Relation> splits = new ArrayList<>();

  private boolean caches;
  private final StringBuilder outline = new StringBuilder();
  private final List<String> sql = new ArrayList<>();
  private String code;
  private String unserved;

  private ConnectScreen() {}

  /** Tells the gateway what the request is, and throws if the session may not make it. */
  static ConnectScreen check(Operation operation, Message request) {
    ConnectScreen screen = new ConnectScreen();
    screen.visit(request);
    Connect.describe(operation, screen.outline.toString(), screen.sql);
    if (screen.unserved != null) {
      throw new Failures.Refused(screen.unserved, "0A000");
    }
    if (screen.code != null) {
      Guard.requireCode(operation.session().spark, screen.code);
    }
    if (screen.caches) {
      Authorization.checkCaching();
    }
    return screen;
  }

  private void visit(Message message) {
    note(message);
    if (code == null && !message.getUnknownFields().isEmpty()) {
      code =
          "a part of %s that the engine's Spark does not know (is the client newer?) counts as one that"
              .formatted(message.getDescriptorForType().getName());
    }
    boolean step =
        message instanceof Relation
            || message instanceof Command
            || message instanceof Catalog
            || message instanceof AnalyzePlanRequest;
    message
        .getAllFields()
        .forEach(
            (field, value) -> {
              if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
                visit(field, value, step && field.getRealContainingOneof() != null);
              }
            });
  }

  private void visit(FieldDescriptor field, Object value, boolean step) {
    unserved = UNSERVED.getOrDefault(local(field.getFullName()), unserved);
    boolean harmless =
        field.isMapField() || HARMLESS.contains(local(field.getMessageType().getFullName()));
    if (code == null && !harmless) {
      code = field.getName();
    }
    boolean named = (step || !harmless) && outline.length() < MAX_OUTLINE;
    if (named) {
      boolean first = outline.isEmpty() || outline.charAt(outline.length() - 1) == '(';
      outline.append(first ? "" : ", ").append(field.getName()).append('(');
    }
    int opened = outline.length();
    for (Object element : value instanceof List<?> list ? list : List.of(value)) {
      visit((Message) element);
    }
    if (named && outline.length() == opened) {
      outline.setLength(opened - 1);
    } else if (named) {
      outline.append(')');
    }
  }

  @SuppressWarnings("deprecation") // clients of Spark 3 send SqlCommand.sql
  private void note(Message message) {
    if (message instanceof SQL query) {
      sql.add(query.getQuery());
    } else if (message instanceof SqlCommand command && !command.hasInput()) {
      sql.add(command.getSql());
    } else if (message instanceof ShowString show) {
      gatherings.add(new Gathering("show", show.getInput(), show.getNumRows()));
    } else if (message instanceof HtmlString show) {
      gatherings.add(new Gathering("show", show.getInput(), show.getNumRows()));
    } else if (message instanceof Tail tail) {
      gatherings.add(new Gathering("tail", tail.getInput(), tail.getLimit()));
    } else if (message instanceof Sample sample && sample.getDeterministicOrder()) {
      splits.add(sample.getInput());
    } else if (message instanceof AnalyzePlanRequest.Persist || message instanceof CacheTable) {
      caches = true;
    }
  }

  private static String local(String name) {
    return name.startsWith(PACKAGE) ? name.substring(PACKAGE.length()) : "." + name;
  }
}
