package kitsune.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.hive.ql.metadata.Hive;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.hive.HiveExternalCatalog;
import org.apache.spark.sql.internal.SharedState;
import org.apache.spark.util.ThreadUtils;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Reads many whole tables from a Hive metastore over several connections. A metastore makes many
 * queries for each table, one after another, and Spark's one client would hold up every session of
 * the engine meanwhile. It needs the Hive client that comes with Spark.
 */
final class HiveTables {
  /** For fewer tables, a further connection does not repay its set-up. */
  static final int WORTHWHILE = 64;

  private static final int CONNECTIONS = 4;

  /** Hive keeps a connection with its thread, so each of these has a catalog of its own. */
  private static final ExecutorService READERS =
      ThreadUtils.newDaemonFixedThreadPool(CONNECTIONS, "kitsune-metastore-reader");

  private static final ThreadLocal<HiveExternalCatalog> CATALOG = new ThreadLocal<>();

  private HiveTables() {}

  static Stream<CatalogTable> read(SparkSession spark, String schema, List<String> names) {
    List<CompletableFuture<List<CatalogTable>>> parts = new ArrayList<>();
    int size = (names.size() + CONNECTIONS - 1) / CONNECTIONS;
    for (int from = 0; from < names.size(); from += size) {
      List<String> part = names.subList(from, Math.min(names.size(), from + size));
      parts.add(CompletableFuture.supplyAsync(() -> readPart(spark, schema, part), READERS));
    }
    try {
      return parts.stream().map(CompletableFuture::join).toList().stream().flatMap(List::stream);
    } catch (CompletionException e) {
      throw ExceptionUtils.asRuntimeException(e.getCause());
    }
  }

  private static List<CatalogTable> readPart(SparkSession spark, String schema, List<String> names) {
    if (CATALOG.get() == null) {
      SharedState engine = spark.sharedState();
      CATALOG.set(new HiveExternalCatalog(engine.conf(), engine.hadoopConf()));
    }
    SparkSession.setActiveSession(spark);
    try {
      return CollectionConverters.asJava(
          CATALOG.get().getTablesByName(schema, CollectionConverters.asScala(names).toSeq()));
    } finally {
      SparkSession.clearActiveSession();
      Hive.closeCurrent(); // an open connection takes one of the metastore's threads
    }
  }
}
