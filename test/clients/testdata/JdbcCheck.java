import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Uses a JDBC driver as an application would. Arguments: the driver's class, then URLs. */
public final class JdbcCheck {
  private static final String ENDLESS = "SELECT sum(hash(id)) FROM range(0, 1e15, 1, 1)";

  public static void main(String[] args) throws Exception {
    Class.forName(args[0]);
    boolean kyuubi = args[0].contains("kyuubi");
    for (String url : Arrays.copyOfRange(args, 1, args.length)) {
      try (Connection connection = DriverManager.getConnection(url, "alice", "any")) {
        values(connection);
        manyRows(connection);
        failures(connection);
        metadata(connection);
        if (kyuubi) {
          catalogCalls(connection);
          launchLog(connection);
        }
      }
      System.out.println("passed " + url);
    }
  }

  private static void values(Connection connection) throws SQLException {
    String sql =
        "SELECT true, 1Y, 2S, 3, 4L, 0.5F, 1.25D, 12.340BD, ? AS `größe`, X'00FF', DATE'2024-02-29',"
            + " TIMESTAMP'2024-02-29 12:00:00.123', array(1, NULL), map('k', 'v'), NULL,"
            + " parse_json('{\"a\":1}'), CAST(NULL AS INT)";
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setString(1, "日本語");
      ResultSet row = statement.executeQuery();
      same(true, row.next());
      same(true, row.getBoolean(1));
      same(10L, row.getByte(2) + row.getShort(3) + row.getInt(4) + row.getLong(5));
      same(0.5f, row.getFloat(6));
      same(1.25, row.getDouble(7));
      same(new BigDecimal("12.340"), row.getBigDecimal(8));
      same("日本語", row.getString("größe"));
      same("[0, -1]", Arrays.toString((byte[]) row.getObject(10)));
      same("2024-02-29", row.getDate(11).toString());
      same("2024-02-29 12:00:00.123", row.getTimestamp(12).toString());
      same("[1,null]", row.getString(13));
      same("{\"k\":\"v\"}", row.getString(14));
      same(null, row.getString(15));
      same("{\"a\":1}", row.getString(16));
      same(null, row.getObject(17));
      ResultSetMetaData columns = row.getMetaData();
      same(List.of(Types.DECIMAL, 5, 3),
          List.of(columns.getColumnType(8), columns.getPrecision(8), columns.getScale(8)));
      same(false, row.next());
    }
  }

  private static void manyRows(Connection connection) throws SQLException {
    int scrolling = ResultSet.TYPE_SCROLL_INSENSITIVE;
    try (Statement statement = connection.createStatement(scrolling, ResultSet.CONCUR_READ_ONLY)) {
      statement.setFetchSize(700);
      ResultSet rows = statement.executeQuery("SELECT id FROM range(0, 2500, 1, 3)");
      for (int pass = 0; pass < 2; pass++) {
        long next = 0;
        while (rows.next()) {
          same(next++, rows.getLong(1));
        }
        same(2500L, next);
        rows.beforeFirst();
      }
    }
  }

  private static void failures(Connection connection) throws Exception {
    try (Statement statement = connection.createStatement()) {
      same("42P01", failure(statement, "SELECT * FROM no_such_table").getSQLState());

      CompletableFuture.runAsync(
          () -> cancel(statement), CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS));
      same("01000", failure(statement, ENDLESS).getSQLState());

      statement.setQueryTimeout(1);
      same(true, failure(statement, ENDLESS) instanceof SQLTimeoutException);
    }
    same(true, connection.isValid(5));
  }

  private static void cancel(Statement statement) {
    try {
      statement.cancel();
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
  }

  private static SQLException failure(Statement statement, String sql) {
    try {
      column(statement.executeQuery(sql), 1);
    } catch (SQLException e) {
      return e;
    }
    throw new AssertionError("no error from " + sql);
  }

  private static void metadata(Connection connection) throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    same("Spark SQL", meta.getDatabaseProductName());
    same(4, meta.getDatabaseMajorVersion());
    if (meta.getDriverMajorVersion() >= 3) { // the others refuse the call without sending it
      same(true, meta.getSQLKeywords().contains("LATERAL"));
    }
    same(List.of("spark_catalog"), column(meta.getCatalogs(), 1).subList(0, 1));
    same(List.of("shop"), column(meta.getSchemas(null, "sho_"), 1));
    same(List.of("kinds", "orders"),
        column(meta.getTables(null, "shop", "%", new String[] {"TABLE"}), 3));
    same(List.of("BIGINT", "VARCHAR(20)", "DECIMAL(10,2)"),
        column(meta.getColumns(null, "shop", "orders", null), 6));
    same(List.of("concat_ws"), column(meta.getFunctions(null, "shop", "concat_w%"), 3));
    same(List.of(), column(meta.getPrimaryKeys(null, "shop", "orders"), 1));
    same(List.of("TABLE", "VIEW"), column(meta.getTableTypes(), 1));
    same(true, column(meta.getTypeInfo(), 1).contains("DECIMAL"));
    connection.setSchema("shop");
    same("shop", connection.getSchema());
  }

  private static void catalogCalls(Connection connection) throws SQLException {
    connection.setCatalog("spark_catalog");
    same("spark_catalog", connection.getCatalog());
  }

  /** The driver knows the engine's id only if it was given the launch to follow. */
  private static void launchLog(Connection connection) throws ReflectiveOperationException {
    Object id = connection.getClass().getMethod("getEngineId").invoke(connection);
    same(false, Objects.toString(id, "").isEmpty());
  }

  private static List<String> column(ResultSet rows, int index) throws SQLException {
    List<String> values = new ArrayList<>();
    try (rows) {
      while (rows.next()) {
        values.add(rows.getString(index));
      }
    }
    return values;
  }

  private static void same(Object want, Object got) {
    if (!Objects.equals(want, got)) {
      throw new AssertionError("want " + want + ", got " + got);
    }
  }
}
