package kitsune.agent;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkThrowable;

/** Says which layer a statement's failure came from, by the exceptions that caused it. */
final class Layers {
  /** The condition names the error, and unlike its message quotes no data. */
  record Blame(String layer, String condition) {}

  /** By name, since most of these classes come with a plugin or a connector. */
  private record Rule(String layer, Pattern type) {
    Rule(String layer, String type) {
      this(layer, Pattern.compile(type));
    }
  }

  private static final List<Rule> RULES =
      List.of(
          new Rule("sql authorization", "\\.authz\\.|\\.ranger\\.|HiveAccessControlException"),
          new Rule("kafka", "[.$]Kafka|\\.kafka\\."),
          new Rule("encryption keys", "\\.kms\\.|\\.authorize\\.AuthorizationException"),
          new Rule("metastore", "\\.metastore\\.|\\.thrift\\.|\\.metadata\\.HiveException"),
          new Rule(
              "object store", "amazonaws|awssdk|\\.s3a\\.|\\.azurebfs\\.|^com\\.google\\.(api|cloud)\\."),
          new Rule(
              "storage",
              "AccessControlException|AccessDeniedException|FileNotFoundException|\\.hdfs\\."
                  + "|\\.hadoop\\.fs\\.|\\.hadoop\\.ipc\\."),
          new Rule("engine", "OutOfMemoryError|FetchFailedException"));

  private static final Set<String> UNRESOLVED =
      Set.of("TABLE_OR_VIEW_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND");

  private Layers() {}

  /** Null for what the agent raised itself, whose SQLSTATE says enough. */
  static Blame blame(Throwable thrown) {
    if (ExceptionUtils.indexOfType(thrown, Failures.Refused.class) >= 0) {
      return null;
    }
    List<Throwable> causes = ExceptionUtils.getThrowableList(thrown);
    for (Throwable cause : causes) {
      if (Authorization.threw(cause)) {
        return new Blame("sql authorization", cause.getClass().getName());
      }
    }
    for (Rule rule : RULES) {
      for (Throwable cause : causes) {
        if (rule.type().matcher(cause.getClass().getName()).find()) {
          return new Blame(rule.layer(), cause.getClass().getName());
        }
      }
    }
    Throwable root = causes.get(causes.size() - 1);
    String condition =
        thrown instanceof SparkThrowable spark && spark.getCondition() != null
            ? spark.getCondition()
            : root.getClass().getName();
    if (root.getClass() == java.io.IOException.class || condition.equals("PATH_NOT_FOUND")) {
      return new Blame("storage", condition);
    }
    return new Blame(UNRESOLVED.contains(condition) ? "catalog" : "sql", condition);
  }
}
