import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.catalyst.analysis.NoSuchViewException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.View;
import org.apache.spark.sql.connector.catalog.ViewCatalog;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Keeps views in memory. Spark can keep them in a catalog plugin since 4.2, and ships none that does. */
public final class Views implements ViewCatalog {
  private final Map<Identifier, View> views = new ConcurrentHashMap<>();
  private String name;

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    this.name = name;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Identifier[] listViews(String[] namespace) {
    return views.keySet().toArray(Identifier[]::new);
  }

  @Override
  public View loadView(Identifier id) throws NoSuchViewException {
    if (!views.containsKey(id)) {
      throw new NoSuchViewException(id);
    }
    return views.get(id);
  }

  @Override
  public View createView(Identifier id, View view) {
    return replaceView(id, view);
  }

  @Override
  public View replaceView(Identifier id, View view) {
    views.put(id, view);
    return view;
  }

  @Override
  public boolean dropView(Identifier id) {
    return views.remove(id) != null;
  }

  @Override
  public void renameView(Identifier from, Identifier to) {
    views.put(to, views.remove(from));
  }
}
