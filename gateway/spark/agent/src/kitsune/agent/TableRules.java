package kitsune.agent;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.ResolvedIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LeafNode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OverwriteByExpression;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.V2CreateTableAsSelectPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.execution.command.CreateDataSourceTableCommand;
import org.apache.spark.sql.execution.command.CreateTableCommand;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog;
import scala.Function1;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * Refuses uses of tables that Spark would carry out to the user's harm. The analyzer shows it each
 * plan that it has resolved, with the plans of views in place.
 */
final class TableRules implements Function1<LogicalPlan, BoxedUnit> {
  /** Commands that read or change a table's files, and hold only its name. */
  private static final Pattern ON_FILES =
      Pattern.compile(
          "(LoadData|TruncateTable|RepairTable|Analyze\\w+|AlterTable\\w+Partition"
              + "|AlterTableSetLocation)Command");

  /** Any other, such as url, would use the catalog's login for something else. */
  private static final List<String> JDBC_OPTIONS =
      List.of(
          "partitioncolumn",
          "lowerbound",
          "upperbound",
          "numpartitions",
          "fetchsize",
          "batchsize",
          "querytimeout",
          "isolationlevel");

  private final SparkSession spark;

  TableRules(SparkSession spark) {
    this.spark = spark;
  }

  @Override
  public BoxedUnit apply(LogicalPlan plan) {
    plan.foreachWithSubqueries(
        node -> {
          inspect(node);
          return BoxedUnit.UNIT;
        });
    return BoxedUnit.UNIT;
  }

  private void inspect(LogicalPlan node) {
    if (node instanceof OverwriteByExpression write
        && write.table() instanceof DataSourceV2Relation table
        && table.identifier().isDefined()) {
      refuseSelfOverwrite(target(node), table.identifier().get(), write.query());
    } else if (node instanceof ReplaceTableAsSelect replace
        && replace.name() instanceof ResolvedIdentifier name) {
      refuseSelfOverwrite(name.catalog(), name.identifier(), replace.query());
    }
    if (node instanceof DataSourceV2Relation relation) {
      checkOptions(relation.catalog().getOrElse(() -> null), relation.options().keySet());
    } else if (node instanceof CreateTableCommand || node instanceof CreateDataSourceTableCommand) {
      return; // a definition alone touches no rows
    } else if (node instanceof LeafNode || node instanceof Command) {
      for (int i = 0; i < node.productArity(); i++) {
        if (node.productElementName(i).equals("writeOptions")
            && node.productElement(i) instanceof scala.collection.Map<?, ?> options) {
          checkOptions(target(node), CollectionConverters.asJava(options).keySet());
        }
        field(node, node.productElement(i));
      }
    }
  }

  private void field(LogicalPlan node, Object value) {
    if (value instanceof Option<?> option && option.isDefined()) {
      field(node, option.get());
    } else if (value instanceof CatalogTable table) {
      refuseAcid(table);
    } else if (value instanceof TableIdentifier name
        && name.database().isDefined()
        && ON_FILES.matcher(node.nodeName()).matches()) {
      refuseAcid(name);
    } else if (value instanceof LogicalPlan inner
        && inner.resolved()
        && !node.children().exists(child -> child == inner)) {
      apply(inner);
    }
  }

  private void refuseAcid(TableIdentifier name) {
    try {
      refuseAcid(spark.sessionState().catalog().getTempViewOrPermanentTableMetadata(name));
    } catch (Exception e) {
      if (!(e instanceof AnalysisException)) { // a missing table is for the command to report
        ExceptionUtils.rethrow(e);
      }
    }
  }

  private static void refuseAcid(CatalogTable table) {
    for (Map.Entry<String, String> property :
        CollectionConverters.asJava(table.properties()).entrySet()) {
      if (property.getKey().equalsIgnoreCase("transactional")
          && "true".equalsIgnoreCase(property.getValue())) {
        throw new Failures.Refused(
            table.identifier().unquotedString()
                + " is a Hive ACID (transactional) table. Spark does not follow Hive's transactions"
                + " and delta files: it would return missing, deleted or uncommitted rows without"
                + " an error, and write files that Hive cannot read. Query the table through"
                + " HiveServer2; or in Hive copy it with CREATE EXTERNAL TABLE ... AS SELECT; or"
                + " move it to Iceberg, which both can read and write",
            "0A000");
      }
    }
  }

  /** A database may spell one table in several ways, with or without its schema and in any case. */
  private static void refuseSelfOverwrite(CatalogPlugin catalog, Identifier table, LogicalPlan query) {
    if (!(catalog instanceof JDBCTableCatalog)) {
      return;
    }
    query.foreachWithSubqueries(
        node -> {
          if (node instanceof DataSourceV2Relation read
              && read.catalog().exists(other -> other.name().equals(catalog.name()))
              && read.identifier().exists(other -> mayBeSame(table, other))) {
            throw new Failures.Refused(
                ("cannot overwrite %s.%s with a query that also reads it: Spark would empty the"
                        + " table first, and its rows would be lost. Write them to another table,"
                        + " and overwrite from that")
                    .formatted(catalog.name(), table),
                "42902");
          }
          return BoxedUnit.UNIT;
        });
  }

  private static boolean mayBeSame(Identifier a, Identifier b) {
    return a.name().equalsIgnoreCase(b.name())
        && (a.namespace().length == 0
            || b.namespace().length == 0
            || a.toString().equalsIgnoreCase(b.toString()));
  }

  private static CatalogPlugin target(LogicalPlan write) {
    if (write instanceof V2WriteCommand into && into.table() instanceof DataSourceV2Relation table) {
      return table.catalog().getOrElse(() -> null);
    }
    return write instanceof V2CreateTableAsSelectPlan create
            && create.name() instanceof ResolvedIdentifier name
        ? name.catalog()
        : null;
  }

  private static void checkOptions(CatalogPlugin catalog, Iterable<?> options) {
    if (!(catalog instanceof JDBCTableCatalog)) {
      return;
    }
    for (Object option : options) {
      String key = option.toString().toLowerCase(Locale.ROOT);
      // Spark notes the privileges that a write needs among a relation's options.
      if (!JDBC_OPTIONS.contains(key) && !key.startsWith("__")) {
        throw Failures.forbidden(
            "a statement cannot set the option %s of the catalog %s, only %s"
                .formatted(option, catalog.name(), String.join(", ", JDBC_OPTIONS)));
      }
    }
  }
}
