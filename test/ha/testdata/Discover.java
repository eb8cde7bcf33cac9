import java.sql.DriverManager;

/** Loads the driver that the first argument names, and prints the user that each further URL gives. */
public final class Discover {
  public static void main(String[] args) throws Exception {
    Class.forName(args[0]);
    for (int i = 1; i < args.length; i++) {
      try (var connection = DriverManager.getConnection(args[i], "alice", "any");
          var rows = connection.createStatement().executeQuery("SELECT current_user()")) {
        rows.next();
        System.out.println("user=" + rows.getString(1));
      }
    }
  }
}
