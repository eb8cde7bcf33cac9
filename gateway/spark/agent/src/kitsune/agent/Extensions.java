package kitsune.agent;

import java.util.List;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry;
import org.apache.spark.sql.catalyst.expressions.CurrentUser;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;
import scala.Function1;
import scala.PartialFunction;
import scala.Tuple3;
import scala.collection.immutable.Seq;
import scala.runtime.BoxedUnit;

/** Installs the agent's rules in every Spark session of an engine. */
public final class Extensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectPlannerStrategy(spark -> new Guard((SparkSession) spark));
    extensions.injectPlanNormalizationRule(spark -> new Normalizer((SparkSession) spark));
    extensions.injectCheckRule(spark -> new Tables((SparkSession) spark));
    extensions.injectCheckRule(spark -> new TableRules((SparkSession) spark));
    // The analyzer can evaluate a function, so these are checked as soon as they are named.
    for (String name : List.of("reflect", "java_method", "try_reflect")) {
      var builtin = FunctionRegistry.expressions().apply(name);
      Function1<Seq<Expression>, Expression> guarded =
          arguments -> {
            Guard.requireCode(SparkSession.active(), name + "()");
            return builtin._2().apply(arguments);
          };
      extensions.injectFunction(new Tuple3<>(new FunctionIdentifier(name), builtin._1(), guarded));
    }
    Authorization.install(extensions);
    return BoxedUnit.UNIT;
  }

  /**
   * Spark finds cached data by comparing normalized plans. With the user's name in the plan, what
   * one user cached from a view that filters by current_user() never answers for another.
   */
  private static final class Normalizer extends Rule<LogicalPlan> {
    private final SparkSession spark;

    Normalizer(SparkSession spark) {
      this.spark = spark;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      Operation operation = Operation.current(spark);
      Function1<Expression, Expression> rewrite =
          expression -> {
            Guard.checkExpression(spark, expression);
            return expression instanceof CurrentUser && operation != null
                ? Literal.create(operation.session().user, expression.dataType())
                : expression;
          };
      return plan.transformAllExpressionsWithSubqueries(PartialFunction.fromFunction(rewrite));
    }
  }
}
