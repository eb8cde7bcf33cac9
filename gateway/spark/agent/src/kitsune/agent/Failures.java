package kitsune.agent;

import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkThrowable;

/** Turns what Spark throws into the message and SQLSTATE that a client sees. */
final class Failures {
  private static final int MAX_MESSAGE = 32 << 10;

  private Failures() {}

  /** An error that the agent itself raises. */
  static final class Refused extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String sqlState;

    Refused(String message, String sqlState) {
      super(message);
      this.sqlState = sqlState;
    }
  }

  static Refused cancelled() {
    return new Refused("the statement was cancelled", "HY008");
  }

  static Refused moved() {
    return new Refused(
        "another gateway has taken this session over, and the statement's outcome is not known here",
        "08003");
  }

  static Refused forbidden(String message) {
    return new Refused(message, "42501");
  }

  static Protocol.Failure describe(Throwable thrown) {
    Refused refused = ExceptionUtils.throwableOfType(thrown, Refused.class);
    if (refused != null) {
      return new Protocol.Failure(refused.getMessage(), refused.sqlState);
    }
    String message = thrown.toString();
    String state = null;
    if (thrown instanceof SparkThrowable spark) {
      message = thrown.getMessage();
      state = spark.getSqlState();
    }
    Throwable root = ExceptionUtils.getRootCause(thrown);
    if (root.getMessage() != null && !message.contains(root.getMessage())) {
      message += "\nCaused by: " + root;
    }
    message = Output.hide(message);
    return new Protocol.Failure(
        message.substring(0, Math.min(message.length(), MAX_MESSAGE)), state);
  }
}
