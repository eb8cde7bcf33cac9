package example;

import java.io.IOException;
import java.util.List;
import java.util.Properties;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** An optimizer rule that lets a table be read only by those whom gate.properties lists for it. */
public class Gate implements Function1<SparkSessionExtensions, BoxedUnit> {
  private final Properties readers = new Properties();

  public Gate() throws IOException {
    readers.load(Gate.class.getResourceAsStream("/gate.properties"));
  }

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectOptimizerRule(spark -> new Check(spark.sparkContext()));
    return BoxedUnit.UNIT;
  }

  class Check extends Rule<LogicalPlan> {
    private final SparkContext context;

    Check(SparkContext context) {
      this.context = context;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      String user = context.getLocalProperty("kyuubi.session.user");
      plan.foreachWithSubqueries(
          node -> {
            if (node instanceof LogicalRelation relation && relation.catalogTable().isDefined()) {
              String table = relation.catalogTable().get().identifier().table();
              if (!List.of(readers.getProperty(table, "").split(",")).contains(user)) {
                throw new SecurityException(user + " may not read " + table);
              }
            }
            return BoxedUnit.UNIT;
          });
      return plan;
    }
  }
}
