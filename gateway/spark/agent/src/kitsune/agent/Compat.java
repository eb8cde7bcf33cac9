package kitsune.agent;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogManager;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.execution.LocalTableScanExec$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils$;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.io.ChunkedByteBuffer;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;

/**
 * The calls whose binary form differs between the supported Sparks, though their source does not.
 * Each is looked up when this class loads, so test/versions finds one that has gone.
 */
final class Compat {
  static final String SESSION_CATALOG = "spark_catalog";

  // Its result became a long within 4.1.
  private static final Bridge SIZE = Bridge.to(ArrowWriter.class, "sizeInBytes", 0);

  // The class became an interface in 4.2.
  private static final Bridge CATALOG = Bridge.to(CatalogManager.class, "catalog", 1);
  private static final Bridge CURRENT = Bridge.to(CatalogManager.class, "currentCatalog", 0);

  // These gained parameters with defaults in 4.3.
  private static final Bridge PUT = Bridge.to(BlockManager.class, "putBytes", 3);
  private static final Bridge SCHEMA = Bridge.to(ArrowUtils$.class, "toArrowSchema", 4);
  private static final Bridge SCAN = Bridge.to(LocalTableScanExec$.class, "apply", 3);

  private Compat() {}

  static long sizeInBytes(ArrowWriter writer) {
    return ((Number) SIZE.call(writer)).longValue();
  }

  static CatalogPlugin catalog(SparkSession spark, String name) {
    return (CatalogPlugin) CATALOG.call(spark.sessionState().catalogManager(), name);
  }

  static CatalogPlugin currentCatalog(SparkSession spark) {
    return (CatalogPlugin) CURRENT.call(spark.sessionState().catalogManager());
  }

  static boolean putOnDisk(BlockManager blocks, BlockId id, ChunkedByteBuffer bytes) {
    return (Boolean) PUT.call(blocks, id, bytes, StorageLevel.DISK_ONLY());
  }

  static Schema arrowSchema(StructType schema, String zone, boolean uniqueNames, boolean large) {
    return (Schema) SCHEMA.call(ArrowUtils$.MODULE$, schema, zone, uniqueNames, large);
  }

  static SparkPlan localScan(Seq<Attribute> output, Seq<InternalRow> rows) {
    return (SparkPlan) SCAN.call(LocalTableScanExec$.MODULE$, output, rows, Option.empty());
  }

  /** Calls a method as Scala source would: what the caller leaves out takes its default. */
  private record Bridge(Method method, Method[] defaults) {
    static Bridge to(Class<?> type, String name, int given) {
      Method method =
          Arrays.stream(type.getMethods())
              .filter(m -> m.getName().equals(name) && !m.isBridge() && m.getParameterCount() >= given)
              .min(Comparator.comparingInt(Method::getParameterCount))
              .orElseThrow(() -> new NoSuchMethodError(type.getName() + "." + name));
      Method[] defaults = new Method[method.getParameterCount()];
      try {
        for (int i = given; i < defaults.length; i++) {
          if (method.getParameterTypes()[i] != ClassTag.class) {
            defaults[i] = type.getMethod(name + "$default$" + (i + 1));
          }
        }
      } catch (NoSuchMethodException e) {
        throw new NoSuchMethodError(e.getMessage());
      }
      return new Bridge(method, defaults);
    }

    Object call(Object target, Object... given) {
      Object[] all = Arrays.copyOf(given, defaults.length);
      try {
        for (int i = given.length; i < all.length; i++) {
          all[i] = defaults[i] == null ? ClassTag.Any() : defaults[i].invoke(target);
        }
        return method.invoke(target, all);
      } catch (InvocationTargetException e) {
        return ExceptionUtils.rethrow(e.getCause());
      } catch (IllegalAccessException e) {
        throw new IllegalAccessError(e.getMessage());
      }
    }
  }
}
