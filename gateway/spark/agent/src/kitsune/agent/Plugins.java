package kitsune.agent;

import java.lang.reflect.Method;
import java.util.List;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.slf4j.LoggerFactory;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Spark gives each session its own catalog plugins and never closes them. One of Iceberg's holds
 * database connections, or renews a token, for as long as it is open.
 */
final class Plugins {
  private Plugins() {}

  static void close(SparkSession spark) {
    try {
      Object manager = spark.sessionState().catalogManager();
      List<?> loaded;
      synchronized (manager) {
        var byName = (scala.collection.Map<?, ?>) FieldUtils.readField(manager, "catalogs", true);
        loaded = List.copyOf(CollectionConverters.asJava(byName).values());
      }
      for (Object plugin : loaded) {
        Method iceberg = MethodUtils.getAccessibleMethod(plugin.getClass(), "icebergCatalog");
        if (iceberg != null && iceberg.invoke(plugin) instanceof AutoCloseable catalog) {
          catalog.close();
        }
      }
    } catch (Exception e) {
      LoggerFactory.getLogger(Plugins.class).warn("cannot close a session's catalogs", e);
    }
  }
}
