package kitsune.agent;

import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalog;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Lists Spark's own catalog, with bulk reads of the metastore. */
final class SessionSource implements Metadata.Source {
  /** About how many summaries cost the metastore as much as one whole table. */
  private static final int SUMMARIES_PER_TABLE = 4;

  private final SessionCatalog catalog;
  private final SparkSession spark;
  private final boolean builtInHive;
  private final PluginSource plugin;

  SessionSource(SparkSession spark, PluginSource plugin) {
    this.catalog = spark.sessionState().catalog();
    this.spark = spark;
    this.plugin = plugin;
    SparkConf conf = spark.sparkContext().conf();
    this.builtInHive =
        conf.get("spark.sql.catalogImplementation", "in-memory").equals("hive")
            && conf.get("spark.sql.hive.metastore.jars", "builtin").equals("builtin");
  }

  @Override
  public Stream<String> schemas() {
    return Stream.concat(stream(catalog.listDatabases()), Stream.of(catalog.globalTempDatabase()));
  }

  @Override
  public Stream<Metadata.Table> tables(
      Predicate<String> schemas, Predicate<String> names, boolean columns) {
    Stream<Metadata.Table> stored =
        stream(catalog.listDatabases())
            .filter(schemas)
            .flatMap(schema -> stored(schema, names, columns))
            .flatMap(table -> columns ? withColumns(table) : Stream.of(table));
    // As in Thrift Server, a session's own views are in every listing.
    Stream<Metadata.Table> temporary =
        stream(catalog.listTempViews(catalog.globalTempDatabase(), "*"))
            .map(SessionSource::table)
            .filter(view -> view.schema() == null || schemas.test(view.schema()))
            .filter(view -> names.test(view.name()));
    return Stream.concat(stored, temporary);
  }

  private Stream<Metadata.Table> stored(String schema, Predicate<String> wanted, boolean columns) {
    ExternalCatalog metastore = catalog.externalCatalog();
    List<String> all = stream(metastore.listTables(schema)).toList();
    List<String> names = all.stream().filter(wanted).toList();
    if (names.isEmpty()) {
      return Stream.empty();
    }
    if (!columns && builtInHive && names.size() * SUMMARIES_PER_TABLE >= all.size()) {
      return HiveSummaries.list(metastore, schema).filter(table -> wanted.test(table.name()));
    }
    if (builtInHive && names.size() >= HiveTables.WORTHWHILE) {
      return HiveTables.read(spark, schema, names).map(SessionSource::table);
    }
    return stream(metastore.getTablesByName(schema, CollectionConverters.asScala(names).toSeq()))
        .map(SessionSource::table);
  }

  /** Formats such as Delta keep a table's columns with its data, and none in the metastore. */
  private Stream<Metadata.Table> withColumns(Metadata.Table table) {
    return table.columns().isEmpty()
        ? plugin.load(Identifier.of(new String[] {table.schema()}, table.name()))
        : Stream.of(table);
  }

  /** As in Thrift Server, every schema has Spark's own functions beside those created in it. */
  @Override
  public Stream<Metadata.Function> functions(Predicate<String> schemas, Predicate<String> names) {
    return stream(catalog.listDatabases())
        .filter(schemas)
        .flatMap(
            schema ->
                stream(catalog.listFunctions(schema))
                    .map(function -> function._1())
                    .filter(id -> names.test(id.funcName()))
                    .map(id -> function(schema, id)));
  }

  private Metadata.Function function(String schema, FunctionIdentifier id) {
    return new Metadata.Function(schema, id.funcName(), catalog.lookupFunctionInfo(id));
  }

  private static Metadata.Table table(CatalogTable table) {
    return new Metadata.Table(
        orNull(table.identifier().database()),
        table.identifier().table(),
        orNull(table.comment()),
        table.tableType().equals(CatalogTableType.VIEW()),
        table.schema());
  }

  private static String orNull(Option<String> text) {
    return text.isDefined() ? text.get() : null;
  }

  private static <T> Stream<T> stream(Seq<T> items) {
    return CollectionConverters.asJava(items).stream();
  }
}
