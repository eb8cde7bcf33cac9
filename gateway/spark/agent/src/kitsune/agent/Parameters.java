package kitsune.agent;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.apache.spark.sql.catalyst.parser.HybridParameterContext;
import org.apache.spark.sql.catalyst.parser.NamedParameterContext;
import org.apache.spark.sql.catalyst.parser.ParameterContext;
import org.apache.spark.sql.catalyst.parser.ParameterHandler;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.parser.PositionalParameterContext;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.SparkSqlParser;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Binds a statement's parameters before an extension's parser sees it. Since Spark 4.1 that is the
 * parser's job, and extensions such as Iceberg's drop them.
 */
record Parameters(ParserInterface parser) implements InvocationHandler {
  /** Call it once the extensions are in place, so that this wraps them all. */
  static void install(SparkSession root) {
    root.extensions()
        .injectParser(
            (spark, parser) ->
                parser instanceof SparkSqlParser
                    ? parser
                    : (ParserInterface)
                        Proxy.newProxyInstance(
                            ParserInterface.class.getClassLoader(),
                            new Class<?>[] {ParserInterface.class},
                            new Parameters(parser)));
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
    if (method.getName().equals("parsePlanWithParameters")
        && args[1] instanceof ParameterContext given
        && !isEmpty(given)
        && !SQLConf.get().legacyParameterSubstitutionConstantsOnly()) {
      return parser.parsePlan(ParameterHandler.substituteParameters((String) args[0], given)._1());
    }
    try {
      return method.invoke(parser, args);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private static boolean isEmpty(ParameterContext given) {
    return given instanceof NamedParameterContext named && named.params().isEmpty()
        || given instanceof PositionalParameterContext listed && listed.params().isEmpty()
        || given instanceof HybridParameterContext mixed && mixed.args().isEmpty();
  }
}
