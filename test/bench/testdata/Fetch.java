import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;

/** Answers the benchmark's requests (see programs.go) through Hive's JDBC driver. */
public class Fetch {
  public static void main(String[] args) throws Exception {
    Class.forName("org.apache.hive.jdbc.HiveDriver");
    Map<String, Connection> open = new HashMap<>();
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      String[] request = line.split("\t");
      boolean fresh = Boolean.parseBoolean(request[1]);
      Connection connection = fresh ? null : open.get(request[0]);
      if (connection == null) {
        connection = DriverManager.getConnection(request[0], args[0], args[0] + "-pw");
      }
      String answer = query(connection, request[3], Boolean.parseBoolean(request[2]));
      if (fresh) {
        connection.close();
      } else {
        open.put(request[0], connection);
      }
      System.out.println(answer);
    }
  }

  private static String query(Connection connection, String sql, boolean hashed) throws Exception {
    long count = 0;
    long sum = 0;
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      int columns = rows.getMetaData().getColumnCount();
      for (; rows.next(); count++) {
        int hash = 0;
        for (int i = 1; i <= columns; i++) {
          Object value = rows.getObject(i);
          hash = hashed ? 31 * hash + String.valueOf(value).hashCode() : 0;
        }
        sum += Integer.toUnsignedLong(hash);
      }
    }
    return count + " " + sum;
  }
}
