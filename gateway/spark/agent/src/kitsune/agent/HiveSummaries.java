package kitsune.agent;

import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.hive.metastore.api.TableMeta;
import org.apache.hadoop.hive.ql.metadata.Hive;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalog;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalogWithListener;
import org.apache.spark.sql.hive.HiveExternalCatalog;
import org.apache.thrift.TException;

/**
 * Asks a Hive metastore for only the names, types and comments of a schema's tables. Spark has no
 * call for that, and whole tables cost the metastore several more queries each.
 */
final class HiveSummaries {
  private HiveSummaries() {}

  /** The catalog must use the Hive client that comes with Spark, which shares our class loader. */
  static Stream<Metadata.Table> list(ExternalCatalog catalog, String schema) {
    var hive = (HiveExternalCatalog) ((ExternalCatalogWithListener) catalog).unwrapped();
    return hive.client().<List<TableMeta>>withHiveState(() -> fetch(schema)).stream()
        .filter(table -> table.getDbName().equals(schema)) // Hive takes the name for a pattern
        .map(
            table ->
                new Metadata.Table(
                    schema,
                    table.getTableName(),
                    table.getComments(),
                    table.getTableType().equals("VIRTUAL_VIEW"),
                    null));
  }

  private static List<TableMeta> fetch(String schema) {
    try {
      return Hive.get().getMSC().getTableMeta(schema, "*", List.of());
    } catch (HiveException | TException e) {
      throw new IllegalStateException("cannot list the tables of " + schema, e);
    }
  }
}
