package kitsune.agent;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Properties;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.classic.SparkSession;

/** Tries one hop on the way to a catalog's tables, and writes nothing. The gateway reads the error. */
final class Probe {
  private Probe() {}

  static void run(SparkSession spark, JsonNode args) {
    String target = args.path("target").asText();
    try {
      switch (args.path("kind").asText()) {
        case "class" -> Class.forName(target, false, Thread.currentThread().getContextClassLoader());
        case "database" -> logIn(spark, target, args);
        case "storage" -> list(spark, new Path(target));
        default -> throw new Failures.Refused("this engine has no such probe", "0A000");
      }
    } catch (SQLException e) {
      throw new Failures.Refused(Output.hide(e.toString()), e.getSQLState());
    } catch (ClassNotFoundException | IOException e) {
      ExceptionUtils.rethrow(e);
    }
  }

  /** The password is named by its setting, so the proof is of what the engine really holds. */
  private static void logIn(SparkSession spark, String url, JsonNode args) throws SQLException {
    Properties login = new Properties();
    if (args.has("user")) {
      login.put("user", args.get("user").asText());
    }
    if (args.has("password_key")) {
      login.put("password", spark.conf().get(args.get("password_key").asText()));
    }
    DriverManager.getConnection(url, login).close();
  }

  private static void list(SparkSession spark, Path path) throws IOException {
    Configuration conf = spark.sessionState().newHadoopConf();
    // S3A would otherwise go on for minutes before it said that nobody answers.
    conf.set("fs.s3a.retry.limit", "1");
    conf.set("fs.s3a.attempts.maximum", "1");
    try (FileSystem files = FileSystem.newInstance(path.toUri(), conf)) {
      if (files.getScheme().equals("s3a")) {
        files.listStatusIterator(path).hasNext(); // unlike a HEAD, a listing says why it is refused
      } else {
        files.getFileStatus(path);
      }
    } catch (FileNotFoundException unwritten) {
      // The store has answered, and the first table makes the directory.
    }
  }
}
