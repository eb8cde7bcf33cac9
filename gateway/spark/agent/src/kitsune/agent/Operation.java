package kitsune.agent;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.util.ThreadUtils;
import org.sparkproject.connect.grpc.stub.ServerCallStreamObserver;
import org.sparkproject.connect.grpc.stub.StreamObserver;

/**
 * One statement and its Execute stream. The statement runs on a thread of its own, which waits
 * whenever the gateway has a window's worth of rows that it has not yet delivered.
 *
 * <p>Only a cancel message or the session's end stops a statement. If the stream just breaks, a
 * write still runs to its end, and a query stops when it next has rows to send. The thread is never
 * interrupted, since that could cut a commit in half.
 */
final class Operation implements StreamObserver<byte[]> {
  /** Not a "spark." name, which a session setting could overwrite. */
  static final String PROPERTY = "kitsune.operation";

  private static final Map<String, Operation> RUNNING = new ConcurrentHashMap<>();
  private static final ExecutorService THREADS =
      ThreadUtils.newDaemonCachedThreadPool("kitsune-operation");

  private final Sessions sessions;
  private final StreamObserver<byte[]> events;
  private volatile Protocol.Statement statement;
  private volatile Session session;
  private volatile boolean cancelled;

  // Guarded by this, as is writing to events.
  private long unacknowledged;
  private Protocol.Answer answer;
  private boolean closed;

  Operation(Sessions sessions, StreamObserver<byte[]> events) {
    this.sessions = sessions;
    this.events = events;
    ((ServerCallStreamObserver<byte[]>) events).setOnCancelHandler(this::detach);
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

  static boolean anyIn(Session session) {
    return RUNNING.values().stream().anyMatch(op -> op.session == session);
  }

  static void cancelAll(Session session) {
    RUNNING.values().stream().filter(op -> op.session == session).forEach(Operation::cancel);
  }

  Protocol.Statement statement() {
    return statement;
  }

  Session session() {
    return session;
  }

  @Override
  public void onNext(byte[] message) {
    Protocol.Control control = Protocol.read(message, Protocol.Control.class);
    if (control.statement() != null) {
      statement = control.statement();
      // In this order, an engine that is told to stop unless busy either sees this or refuses it.
      RUNNING.put(statement.operation(), this);
      session = sessions.get(statement.session());
      THREADS.execute(this::run);
    } else if (control.cancel()) {
      cancel();
    } else {
      synchronized (this) {
        unacknowledged -= control.ack();
        answer = control.answer() == null ? answer : control.answer();
        notifyAll();
      }
    }
  }

  @Override
  public void onError(Throwable cause) {
    detach();
  }

  @Override
  public void onCompleted() {}

  private synchronized void detach() {
    closed = true;
    notifyAll();
  }

  private void cancel() {
    synchronized (this) {
      cancelled = true;
      notifyAll();
    }
    if (session != null) {
      session.spark.sparkContext().cancelJobGroupAndFutureJobs(statement.operation());
    }
  }

  private void run() {
    Map<String, ?> last = Map.of("done", true);
    try {
      if (session == null) {
        throw new Failures.Refused("the engine no longer has this session", "08003");
      }
      session.enter();
      SparkContext context = session.spark.sparkContext();
      context.setLocalProperty(PROPERTY, statement.operation());
      context.setJobGroup(statement.operation(), statement.sql(), true);
      // Otherwise Spark walks the stack to name every RDD and job.
      context.setLocalProperty("callSite.short", statement.operation());
      context.setLocalProperty("callSite.long", statement.operation());
      Query.run(this);
    } catch (Throwable thrown) {
      last = Map.of("error", Failures.describe(cancelled ? Failures.cancelled() : thrown));
    } finally {
      RUNNING.remove(statement.operation());
      SparkSession.clearActiveSession();
    }
    synchronized (this) {
      emit(Protocol.write(last));
      if (!closed) {
        closed = true;
        events.onCompleted();
      }
    }
  }

  void checkCancelled() {
    if (cancelled) {
      throw Failures.cancelled();
    }
  }

  void emit(String name, Object event) {
    emit(Protocol.write(Map.of(name, event)));
  }

  synchronized void emit(byte[] message) {
    if (!closed) {
      events.onNext(message);
    }
  }

  /** Sends a frame of rows, first waiting for room in the window. */
  synchronized void sendRows(byte[] frame) {
    checkAttached();
    while (unacknowledged >= statement.window()) {
      awaitGateway();
    }
    unacknowledged += frame.length;
    emit(frame);
  }

  synchronized Protocol.Answer ask(Protocol.Question question) {
    answer = null;
    emit("question", question);
    while (answer == null) {
      awaitGateway();
    }
    return answer;
  }

  private void checkAttached() {
    if (cancelled || closed) {
      throw Failures.cancelled();
    }
  }

  private void awaitGateway() {
    checkAttached();
    try {
      wait();
    } catch (InterruptedException e) {
      throw Failures.cancelled();
    }
  }
}
