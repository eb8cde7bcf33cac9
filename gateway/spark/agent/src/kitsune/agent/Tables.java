package kitsune.agent;

import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.ResolvedIdentifier;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LeafNode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.InsertIntoHadoopFsRelationCommand;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Function1;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * Notes what an operation touches. The analyzer shows it each plan that it has resolved, so it also
 * meets those inside views, scripts and EXECUTE IMMEDIATE.
 */
final class Tables implements Function1<LogicalPlan, BoxedUnit> {
  private final SparkSession spark;

  Tables(SparkSession spark) {
    this.spark = spark;
  }

  @Override
  public BoxedUnit apply(LogicalPlan plan) {
    Operation operation = Operation.current(spark);
    if (operation != null) {
      visit(plan, operation.report);
    }
    return BoxedUnit.UNIT;
  }

  private static void visit(LogicalPlan plan, Report report) {
    plan.foreachWithSubqueries(
        node -> {
          inspect(node, report);
          return BoxedUnit.UNIT;
        });
  }

  private static void inspect(LogicalPlan node, Report report) {
    if (node instanceof DataSourceV2Relation relation) {
      report.touched(relation.name());
    } else if (node instanceof ResolvedTable table) {
      report.touched(table.name());
    } else if (node instanceof ResolvedIdentifier named) {
      report.touched(named.catalog().name() + "." + named.identifier());
    } else if (node instanceof LogicalRelation relation
        && relation.catalogTable().isEmpty()
        && relation.relation() instanceof HadoopFsRelation files) {
      CollectionConverters.asJava(files.location().rootPaths())
          .forEach(path -> report.touched(path.toString()));
    } else if (node instanceof InsertIntoHadoopFsRelationCommand write
        && write.catalogTable().isEmpty()) {
      report.touched(write.outputPath().toString());
    } else if (node instanceof LeafNode || node instanceof Command || node instanceof View) {
      // Scores of commands name their table, each in a field of its own.
      for (int i = 0; i < node.productArity(); i++) {
        field(node, node.productElement(i), report);
      }
    }
  }

  private static void field(LogicalPlan node, Object value, Report report) {
    if (value instanceof Option<?> option && option.isDefined()) {
      field(node, option.get(), report);
    } else if (value instanceof CatalogTable table) {
      field(node, table.identifier(), report);
    } else if (value instanceof TableIdentifier table && table.database().isDefined()) {
      report.touched(table.unquotedString()); // a temporary view has no database
    } else if (value instanceof LogicalPlan inner
        && inner.resolved()
        && !node.children().exists(child -> child == inner)) {
      visit(inner, report);
    }
  }
}
