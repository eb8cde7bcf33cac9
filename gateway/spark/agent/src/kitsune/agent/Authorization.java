package kitsune.agent;

import java.security.CodeSource;
import java.util.Arrays;
import java.util.Objects;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.CacheTable;
import org.apache.spark.sql.catalyst.plans.logical.CacheTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.util.Utils;
import scala.Function1;
import scala.runtime.BoxedUnit;

/**
 * Loads a pool's authorization plugin. It is not left to spark.sql.extensions, where Spark only warns
 * of a class that it cannot load, and then serves everyone everything.
 */
final class Authorization {
  private static final String EXTENSION = "spark.kitsune.authorization";

  private static volatile Class<?> plugin;

  private Authorization() {}

  static void install(SparkSessionExtensions extensions) {
    String name = SparkEnv.get().conf().get(EXTENSION, "");
    if (name.isEmpty()) {
      return;
    }
    try {
      plugin = Class.forName(name, true, Utils.getContextOrSparkClassLoader());
      @SuppressWarnings("unchecked")
      var extension = (Function1<SparkSessionExtensions, ?>) plugin.getConstructor().newInstance();
      extension.apply(extensions);
    } catch (Exception | LinkageError e) {
      throw new IllegalStateException(
          "cannot load the pool's authorization plugin "
              + name
              + ": "
              + ExceptionUtils.getRootCause(e),
          e);
    }
    extensions.injectCheckRule(spark -> Authorization::check);
  }

  private static BoxedUnit check(LogicalPlan plan) {
    if (plan.exists(node -> node instanceof CacheTable || node instanceof CacheTableAsSelect)) {
      checkCaching();
    }
    return BoxedUnit.UNIT;
  }

  /** Cached rows take a table's place in everyone's plans before the optimizer, where plugins decide. */
  static void checkCaching() {
    if (plugin != null) {
      throw Failures.forbidden(
          "nothing can be cached in a pool with an authorization plugin, which would not see who"
              + " reads the cached rows");
    }
  }

  /** Whether code in the plugin's jar threw this, whatever its class. */
  static boolean threw(Throwable thrown) {
    return plugin != null
        && Arrays.stream(thrown.getStackTrace())
            .limit(1)
            .anyMatch(frame -> Objects.equals(source(frame), source(plugin)));
  }

  private static CodeSource source(StackTraceElement frame) {
    try {
      return source(Class.forName(frame.getClassName(), false, plugin.getClassLoader()));
    } catch (ClassNotFoundException | LinkageError e) {
      return null; // generated code
    }
  }

  private static CodeSource source(Class<?> type) {
    return type.getProtectionDomain().getCodeSource();
  }
}
