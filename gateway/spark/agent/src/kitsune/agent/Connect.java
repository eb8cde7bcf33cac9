package kitsune.agent;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.api.python.PythonException;
import org.apache.spark.connect.proto.AnalyzePlanRequest;
import org.apache.spark.connect.proto.ArtifactStatusesRequest;
import org.apache.spark.connect.proto.ConfigRequest;
import org.apache.spark.connect.proto.ExecutePlanRequest;
import org.apache.spark.connect.proto.FetchErrorDetailsResponse;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.sql.connect.service.SessionHolder;
import org.apache.spark.sql.connect.service.SparkConnectService$;
import org.apache.spark.sql.connect.utils.ErrorUtils$;
import org.sparkproject.connect.protobuf.CodedInputStream;
import org.sparkproject.connect.protobuf.Message;
import org.sparkproject.connect.protobuf.Parser;

/**
 * The Spark Connect side of a session. Each of a client's requests comes as a statement, and runs
 * through Spark Connect's planner on that statement's thread. So it has the session's user, guard,
 * scheduler pool and report, and the engine needs no second port. Spark's own server is not
 * started: it would run requests on other threads and hold whole results in the driver.
 */
final class Connect {
  /** As deep as Spark's own server reads a plan. */
  private static final int MAX_DEPTH = 1024;

  /** A client sends a command's rows back to read them, in a request that has a limit too. */
  private static final int MAX_REPLY_BYTES = 16 << 20;

  private static final AtomicBoolean WATCHING = new AtomicBoolean();

  private final SessionHolder holder;
  private final ConnectPlans plans;
  private final ConnectUploads uploads;

  Connect(Session session, String id) {
    holder = new SessionHolder(session.user, id, session.spark);
    holder.initializeSession();
    plans = new ConnectPlans(holder);
    uploads = new ConnectUploads(holder);
    if (!WATCHING.getAndSet(true)) {
      session.spark.sparkContext().addSparkListener(new Stopper());
    }
  }

  void run(Operation operation) {
    operation.session().configure(operation.statement());
    try {
      holder.withSession(
          spark -> {
            dispatch(operation);
            return null;
          });
    } catch (Throwable thrown) {
      explain(operation, thrown);
      throw thrown;
    }
    // Only a query has sent one, and the gateway takes no statement for complete without.
    operation.outlet.send("schema", new Protocol.Schema(List.of(), null));
  }

  private void dispatch(Operation operation) {
    Protocol.Statement statement = operation.statement();
    String call = statement.call().substring(Session.CONNECT.length());
    operation.report.jobless = !call.endsWith("Plan");
    switch (call) {
      case "ExecutePlan" -> plans.execute(operation, parse(statement, ExecutePlanRequest.parser()));
      case "AnalyzePlan" -> plans.analyze(operation, parse(statement, AnalyzePlanRequest.parser()));
      case "Config" -> ConnectConfig.read(operation, parse(statement, ConfigRequest.parser()));
      case "Set", "Unset" -> ConnectConfig.change(operation, statement.args());
      case "ArtifactStatus" ->
          uploads.status(operation, parse(statement, ArtifactStatusesRequest.parser()));
      case "Stage" -> uploads.stage(statement.args(), statement.request());
      case "AddArtifacts" -> uploads.add(operation, statement.args());
      case "Discard" -> uploads.discard(statement.args());
      default -> throw new Failures.Refused("this engine's agent has no call " + call, "0A000");
    }
  }

  void close() {
    uploads.close();
    plans.close();
    holder.close();
  }

  /** Sends a response, to which the gateway adds the ids that its client knows. */
  static void reply(Operation operation, Message response) {
    if (response.getSerializedSize() > MAX_REPLY_BYTES) {
      throw new Failures.Refused(
          "the request has run, but its answer is past the 16 MiB that a command's or a script's may"
              + " be: write the rows to a table, or select them with a query of their own",
          "54000");
    }
    operation.outlet.send("connect", Map.of("reply", response.toByteArray()));
  }

  /** Says what a request does. The outline holds no literal, and the gateway redacts the SQL. */
  static void describe(Operation operation, String outline, List<String> sql) {
    operation.outlet.send("connect", Map.of("outline", outline, "sql", sql));
  }

  /** Clients pick the exception that they raise by these details. */
  private static void explain(Operation operation, Throwable thrown) {
    if (ExceptionUtils.indexOfType(thrown, Failures.Refused.class) >= 0) {
      return;
    }
    Throwable python = ExceptionUtils.throwableOfType(thrown, PythonException.class);
    try {
      FetchErrorDetailsResponse.Builder details =
          ErrorUtils$.MODULE$
              .throwableToFetchErrorDetailsResponse(python == null ? thrown : python, false)
              .toBuilder();
      details.getErrorsBuilderList().forEach(Connect::hideSecrets);
      operation.outlet.send("connect", Map.of("failure", details.build().toByteArray()));
    } catch (NullPointerException withoutMessage) {
      thrown.addSuppressed(withoutMessage);
    }
  }

  private static void hideSecrets(FetchErrorDetailsResponse.Error.Builder error) {
    error.setMessage(Output.hide(error.getMessage()));
    if (error.hasSparkThrowable()) {
      var throwable = error.getSparkThrowableBuilder();
      Map.copyOf(throwable.getMessageParametersMap())
          .forEach((name, value) -> throwable.putMessageParameters(name, Output.hide(value)));
    }
  }

  private static <T> T parse(Protocol.Statement statement, Parser<T> parser) {
    CodedInputStream in = CodedInputStream.newInstance(statement.request());
    in.setRecursionLimit(MAX_DEPTH);
    try {
      return parser.parseFrom(in);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read the request", e);
    }
  }

  /** Ends the thread that a streaming query starts, which would keep the JVM from exiting. */
  private static final class Stopper extends SparkListener {
    @Override
    public void onApplicationEnd(SparkListenerApplicationEnd event) {
      SparkConnectService$.MODULE$.streamingSessionManager().shutdown();
    }
  }
}
