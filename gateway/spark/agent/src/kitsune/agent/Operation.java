package kitsune.agent;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.util.ThreadUtils;
import org.sparkproject.connect.grpc.stub.StreamObserver;

/**
 * One statement, which runs on a thread of its own.
 *
 * <p>Only a cancel message or the session's end stops it. If its stream just breaks, a write still
 * runs to its end, and a query goes on until it has rows that nobody can take. The thread is never
 * interrupted, since that could cut a commit in half.
 */
final class Operation {
  /** Not a "spark." name, which a session setting could overwrite. */
  static final String PROPERTY = "kitsune.operation";

  private static final Map<String, Operation> RUNNING = new ConcurrentHashMap<>();
  private static final ExecutorService THREADS =
      ThreadUtils.newDaemonCachedThreadPool("kitsune-operation");

  final Outlet outlet;
  final Report report = new Report();
  private final Protocol.Statement statement;
  private final Session session;
  private volatile boolean cancelled;

  Operation(Session session, Protocol.Statement statement, StreamObserver<byte[]> events) {
    this.session = session;
    this.statement = statement;
    outlet = new Outlet(events, statement.window(), statement.record() != null);
  }

  static Operation find(String id) {
    return id == null ? null : RUNNING.get(id);
  }

  /** The operation that the calling thread works for, or null. */
  static Operation current(SparkSession spark) {
    return find(spark.sparkContext().getLocalProperty(PROPERTY));
  }

  static int running() {
    return RUNNING.size();
  }

  Protocol.Statement statement() {
    return statement;
  }

  Session session() {
    return session;
  }

  boolean isRunning() {
    return RUNNING.containsKey(statement.operation());
  }

  void start() {
    RUNNING.put(statement.operation(), this);
    THREADS.execute(this::run);
  }

  void cancel() {
    cancelled = true;
    outlet.cancel();
    if (isRunning()) {
      session.spark.sparkContext().cancelJobGroupAndFutureJobs(statement.operation());
    }
  }

  void checkCancelled() {
    if (cancelled) {
      throw Failures.cancelled();
    }
  }

  private void run() {
    Protocol.Failure failure = null;
    try {
      session.enter();
      SparkContext context = session.spark.sparkContext();
      context.setLocalProperty(PROPERTY, statement.operation());
      context.setJobGroup(statement.operation(), statement.sql(), true);
      // Otherwise Spark walks the stack to name every RDD and job.
      context.setLocalProperty("callSite.short", statement.operation());
      context.setLocalProperty("callSite.long", statement.operation());
      if (statement.call() != null && statement.call().startsWith(Session.CONNECT)) {
        session.connect(statement.session()).run(this);
      } else {
        Query.run(this);
      }
    } catch (Throwable thrown) {
      failure = Failures.describe(cancelled ? Failures.cancelled() : thrown);
      report.failed(cancelled ? Failures.cancelled() : thrown);
    } finally {
      report.settle(session.spark.sparkContext());
      RUNNING.remove(statement.operation());
      SparkSession.clearActiveSession();
    }
    if (statement.record() == null) {
      session.operations.remove(statement.operation());
    }
    outlet.end(failure == null ? "done" : "error", failure == null ? true : failure, report);
  }
}
