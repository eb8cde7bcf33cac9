package kitsune.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.impl.LogEventFactory;
import org.apache.logging.log4j.message.SimpleMessage;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.package$;
import scala.Tuple2;

/**
 * Keeps an engine's secrets out of all that its JVMs write. It is done at the source, since logs are
 * copied to places that the gateway never sees.
 */
final class Output {
  /** Names the secret settings, from which executors learn what to hide. */
  private static final String KEYS = "spark.kitsune.secretKeys";

  /** A shorter secret may be a plain word, which hiding in a user's own text would give away. */
  private static final int SHORTEST_IN_ERRORS = 8;

  private static volatile Secrets inErrors;

  private Output() {}

  /** Must run before Spark starts. */
  static void guardDriver(List<String> secrets) {
    SparkConf conf = new SparkConf();
    List<String> keys =
        Arrays.stream(conf.getAll()).filter(s -> secrets.contains(s._2())).map(Tuple2::_1).toList();
    if (!keys.isEmpty()) {
      System.setProperty(KEYS, String.join(",", keys));
      // Spark's own redaction covers the event log and SET.
      var redaction = package$.MODULE$.SECRET_REDACTION_PATTERN();
      String exact = String.join("|", keys.stream().map(Pattern::quote).toList());
      System.setProperty(redaction.key(), "^(" + exact + ")$|" + conf.get(redaction).regex());
    }
    guard(secrets);
  }

  static void guardExecutor(SparkConf conf) {
    guard(
        Arrays.stream(conf.get(KEYS, "").split(","))
            .filter(conf::contains)
            .map(conf::get)
            .sorted(Comparator.comparing(String::length).reversed())
            .toList());
  }

  /** For the text of an error that goes to a client. */
  static String hide(String text) {
    return inErrors == null ? text : inErrors.hide(text);
  }

  private static synchronized void guard(List<String> values) {
    if (values.isEmpty() || inErrors != null) {
      return; // a local engine's executor is its driver
    }
    inErrors = new Secrets(values.stream().filter(v -> v.length() >= SHORTEST_IN_ERRORS).toList());
    Secrets secrets = new Secrets(values);
    System.setOut(new PrintStream(new Lines(System.out, secrets), true, UTF_8));
    System.setErr(new PrintStream(new Lines(System.err, secrets), true, UTF_8));
    var logging = LoggerContext.getContext(false).getConfiguration();
    Stream.concat(Stream.of(logging.getRootLogger()), logging.getLoggers().values().stream())
        .distinct()
        .forEach(logger -> guard(logger, secrets));
  }

  private static void guard(LoggerConfig logger, Secrets secrets) {
    LogEventFactory events = logger.getLogEventFactory();
    logger.setLogEventFactory(
        (name, marker, caller, level, message, properties, thrown) -> {
          String trace = thrown == null ? "" : "\n" + ExceptionUtils.getStackTrace(thrown).strip();
          String text = message.getFormattedMessage() + trace;
          String clean = secrets.hide(text);
          return clean.equals(text)
              ? events.createEvent(name, marker, caller, level, message, properties, thrown)
              : events.createEvent(
                  name, marker, caller, level, new SimpleMessage(clean), properties, null);
        });
  }

  /** Holds each line back until it is whole, since a secret may come in pieces. */
  private static final class Lines extends OutputStream {
    private static final int LONGEST = 1 << 20;

    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final PrintStream out;
    private final Secrets secrets;

    Lines(PrintStream out, Secrets secrets) {
      this.out = out;
      this.secrets = secrets;
    }

    @Override
    public void write(int b) {
      line.write(b);
      if (b == '\n' || line.size() == LONGEST) {
        out.writeBytes(secrets.hide(line.toString(UTF_8)).getBytes(UTF_8));
        out.flush();
        line.reset();
      }
    }
  }
}
