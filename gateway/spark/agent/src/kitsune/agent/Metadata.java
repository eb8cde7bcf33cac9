package kitsune.agent;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Catalog listings that SQL cannot give in one statement. Each is a column of JSON objects, which
 * the gateway's hs2/metadata package shapes for its clients.
 */
final class Metadata {
  private static final String CATALOG_PREFIX = "spark.sql.catalog.";

  private static final StructType RESULT = new StructType().add("object", DataTypes.StringType);

  private Metadata() {}

  /** One catalog. A table's or a function's schema is null if it belongs to the session. */
  interface Source {
    Stream<String> schemas();

    /** A table's columns may be left out unless they are asked for. */
    Stream<Table> tables(Predicate<String> schemas, Predicate<String> names, boolean columns);

    Stream<Function> functions(Predicate<String> schemas, Predicate<String> names);
  }

  record Table(String schema, String name, String comment, boolean view, StructType columns) {}

  record Function(String schema, String name, ExpressionInfo info) {}

  private record Item(
      String catalog,
      String schema,
      String name,
      String comment,
      Boolean view,
      String className,
      List<Column> columns) {}

  private record Column(Protocol.Column field, String typeName, boolean nullable, int position) {}

  static Dataset<Row> call(SparkSession spark, String name, JsonNode args) {
    Comparator<String> byText = Comparator.nullsLast(Comparator.naturalOrder());
    List<Row> rows =
        list(spark, name, args)
            .sorted(Comparator.comparing(Item::schema, byText).thenComparing(Item::name, byText))
            .map(item -> new String(Protocol.write(item), StandardCharsets.UTF_8))
            .map(RowFactory::create)
            .toList();
    return spark.createDataFrame(rows, RESULT);
  }

  private static Stream<Item> list(SparkSession spark, String call, JsonNode args) {
    if (call.equals("probe")) {
      Probe.run(spark, args);
      return Stream.empty();
    }
    if (call.equals("catalogs")) {
      return catalogs(spark).map(name -> new Item(name, null, null, null, null, null, null));
    }
    String asked = args.path("catalog").asText();
    if (asked.isEmpty()) {
      return list(spark, Compat.currentCatalog(spark), call, args);
    }
    return catalogs(spark)
        .filter(matcher(args, "catalog"))
        .flatMap(name -> list(spark, Compat.catalog(spark, name), call, args));
  }

  private static Stream<Item> list(
      SparkSession spark, CatalogPlugin plugin, String call, JsonNode args) {
    String catalog = plugin.name();
    Source source =
        catalog.equals(Compat.SESSION_CATALOG)
            ? new SessionSource(spark, new PluginSource(plugin))
            : new PluginSource(plugin);
    Predicate<String> schemas = matcher(args, "schema");
    Predicate<String> names = matcher(args, "name");
    return switch (call) {
      case "schemas" ->
          source
              .schemas()
              .filter(schemas)
              .map(schema -> new Item(catalog, schema, null, null, null, null, null));
      case "tables" ->
          source
              .tables(schemas, names, false)
              .map(t -> new Item(catalog, t.schema, t.name, t.comment, t.view, null, null));
      case "columns" -> {
        Predicate<String> wanted = matcher(args, "column");
        yield source
            .tables(schemas, names, true)
            .map(t -> new Item(catalog, t.schema, t.name, null, null, null, columns(t, wanted)));
      }
      case "functions" -> source.functions(schemas, names).map(f -> describe(catalog, f));
      default -> throw new Failures.Refused("this engine has no call named " + call, "0A000");
    };
  }

  private static Stream<String> catalogs(SparkSession spark) {
    Stream<String> configured =
        CollectionConverters.asJava(spark.conf().getAll()).keySet().stream()
            .filter(key -> key.startsWith(CATALOG_PREFIX))
            .map(key -> key.substring(CATALOG_PREFIX.length()))
            .filter(name -> !name.contains("."));
    return Stream.concat(Stream.of(Compat.SESSION_CATALOG), configured)
        .distinct()
        .sorted();
  }

  private static Predicate<String> matcher(JsonNode args, String key) {
    return Pattern.compile(args.path(key).asText(), Pattern.UNICODE_CASE).asMatchPredicate();
  }

  private static List<Column> columns(Table table, Predicate<String> wanted) {
    List<Column> columns = new ArrayList<>();
    int position = 0;
    for (StructField field : CharVarcharUtils.getRawSchema(table.columns).fields()) {
      position++;
      if (wanted.test(field.name())) {
        columns.add(
            new Column(Layout.column(field), field.dataType().sql(), field.nullable(), position));
      }
    }
    return columns;
  }

  private static Item describe(String catalog, Function function) {
    ExpressionInfo info = function.info;
    String remarks = "Usage: " + info.getUsage() + "\nExtended Usage:" + info.getExtended();
    return new Item(
        catalog, function.schema, function.name, remarks, null, info.getClassName(), null);
  }
}
