package kitsune.agent;

import java.util.Arrays;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.FunctionCatalog;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;

/**
 * Lists a catalog plugin, such as Iceberg's. A nested namespace is a schema with dots in its name.
 * What is dropped while a listing runs is left out of it.
 */
final class PluginSource implements Metadata.Source {
  private final CatalogPlugin plugin;

  PluginSource(CatalogPlugin plugin) {
    this.plugin = plugin;
  }

  @Override
  public Stream<String> schemas() {
    return namespaces(schema -> true).map(PluginSource::name);
  }

  @Override
  public Stream<Metadata.Table> tables(
      Predicate<String> schemas, Predicate<String> names, boolean columns) {
    if (!(plugin instanceof TableCatalog catalog)) {
      return Stream.empty();
    }
    // Plugins have no bulk call, so only a listing of columns pays for loading each table.
    return namespaces(schemas)
        .flatMap(namespace -> contents(() -> catalog.listTables(namespace)))
        .filter(id -> names.test(id.name()))
        .flatMap(
            id ->
                columns
                    ? load(id)
                    : Stream.of(
                        new Metadata.Table(name(id.namespace()), id.name(), null, false, null)));
  }

  Stream<Metadata.Table> load(Identifier id) {
    try {
      Table table = ((TableCatalog) plugin).loadTable(id);
      return Stream.of(
          new Metadata.Table(
              name(id.namespace()),
              id.name(),
              null,
              false,
              CatalogV2Util.v2ColumnsToStructType(table.columns())));
    } catch (NoSuchTableException dropped) {
      return Stream.empty();
    }
  }

  @Override
  public Stream<Metadata.Function> functions(Predicate<String> schemas, Predicate<String> names) {
    if (!(plugin instanceof FunctionCatalog catalog)) {
      return Stream.empty();
    }
    return namespaces(schemas)
        .flatMap(namespace -> contents(() -> catalog.listFunctions(namespace)))
        .filter(id -> names.test(id.name()))
        .map(
            id ->
                new Metadata.Function(
                    name(id.namespace()), id.name(), new ExpressionInfo("", id.name())));
  }

  private Stream<String[]> namespaces(Predicate<String> wanted) {
    if (!(plugin instanceof SupportsNamespaces tree)) {
      return Stream.<String[]>of(plugin.defaultNamespace()).filter(n -> wanted.test(name(n)));
    }
    return contents(tree::listNamespaces)
        .flatMap(root -> subtree(tree, root))
        .filter(namespace -> wanted.test(name(namespace)));
  }

  private static Stream<String[]> subtree(SupportsNamespaces tree, String[] root) {
    return Stream.concat(
        Stream.<String[]>of(root),
        contents(() -> tree.listNamespaces(root))
            .filter(child -> child.length > root.length)
            .flatMap(child -> subtree(tree, child)));
  }

  private interface Lister<T> {
    T[] list() throws NoSuchNamespaceException;
  }

  private static <T> Stream<T> contents(Lister<T> lister) {
    try {
      return Arrays.stream(lister.list());
    } catch (NoSuchNamespaceException dropped) {
      return Stream.empty();
    }
  }

  private static String name(String[] namespace) {
    return String.join(".", namespace);
  }
}
