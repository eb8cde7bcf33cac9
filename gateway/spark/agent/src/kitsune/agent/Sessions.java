package kitsune.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.sparkproject.connect.grpc.stub.StreamObserver;

/**
 * An engine's open sessions, and which gateway node owns each. Gateways share an engine without
 * talking to each other, so this is where its load is known, where "stop if unused" is decided, and
 * where a node that has lost a session is fenced off. A node's name is new each time it starts, so
 * it serves as the epoch.
 */
final class Sessions {
  /** A gateway that has been silent this long no longer adds to the engine's load. */
  private static final long SILENT = TimeUnit.SECONDS.toNanos(15);

  /** After at least this long its sessions are closed. */
  private static final long GONE = TimeUnit.MINUTES.toNanos(2);

  /** The engine is stopping, and the gateway should use another. */
  static final class Shut extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private final Map<String, Session> open = new HashMap<>();
  private long emptySince = System.nanoTime();
  private boolean shut;

  synchronized void add(String id, Session session) {
    if (shut) {
      throw new Shut();
    }
    open.put(id, session);
  }

  synchronized Operation execute(Protocol.Statement statement, StreamObserver<byte[]> events) {
    Session session = owned(statement.session(), statement.node());
    if (statement.resume()) {
      Operation operation = operation(session, statement.operation());
      operation.outlet.attach(events);
      return operation;
    }
    Operation operation = new Operation(session, statement, events);
    session.operations.put(statement.operation(), operation);
    operation.start();
    return operation;
  }

  /** From here on a client may have seen rows, so no other node can know where it has got to. */
  synchronized void begin(Protocol.Ref ref) {
    operation(owned(ref.session(), ref.node()), ref.operation()).outlet.forget();
  }

  synchronized void release(Protocol.Ref ref) {
    Operation operation = owned(ref.session(), ref.node()).operations.remove(ref.operation());
    if (operation != null) {
      operation.cancel();
    }
  }

  /** Finds a durable session by its own id or that of one of its operations. */
  synchronized Protocol.Found locate(String id) {
    for (Map.Entry<String, Session> entry : open.entrySet()) {
      Session session = entry.getValue();
      if (session.record != null
          && (entry.getKey().equals(id) || session.operations.containsKey(id))) {
        return session.describe(entry.getKey());
      }
    }
    return new Protocol.Found(null, null, null, null);
  }

  synchronized Protocol.Found transfer(Protocol.Transfer transfer) {
    Session session = owned(transfer.session(), transfer.from());
    session.node = transfer.to();
    session.heard = System.nanoTime();
    session.operations.values().forEach(operation -> operation.outlet.evict());
    return session.describe(transfer.session());
  }

  void close(Protocol.Ref ref) {
    Session session;
    synchronized (this) {
      session = open.get(ref.session());
      if (session == null || !session.node.equals(ref.node())) {
        return;
      }
      open.remove(ref.session());
      emptySince = System.nanoTime();
    }
    session.close();
  }

  /** Notes that a gateway is alive, and tells it of the load that it does not know. */
  Protocol.Load heardFrom(String node) {
    List<Protocol.Ref> abandoned = new ArrayList<>();
    int others = 0;
    long idle;
    synchronized (this) {
      long now = System.nanoTime();
      for (Map.Entry<String, Session> entry : open.entrySet()) {
        Session session = entry.getValue();
        if (session.node.equals(node)) {
          session.heard = now;
        } else if (now - session.heard < SILENT) {
          others++;
        } else if (now - session.heard > Math.max(GONE, session.keep) && !session.isWorking()) {
          abandoned.add(new Protocol.Ref(entry.getKey(), session.node, null));
        }
      }
      idle = open.isEmpty() ? TimeUnit.NANOSECONDS.toMillis(now - emptySince) : 0;
    }
    abandoned.forEach(this::close);
    return new Protocol.Load(others, Operation.running(), idle, false);
  }

  /** Refuses all further work, unless the engine has "sessions" or "statements" as named. */
  synchronized boolean shutUnless(String busy) {
    boolean refused =
        "sessions".equals(busy) && !open.isEmpty()
            || "statements".equals(busy) && Operation.running() > 0;
    shut |= !refused;
    return shut;
  }

  private Session owned(String id, String node) {
    Session session = open.get(id);
    if (shut || session == null) {
      throw new Failures.Refused("the engine no longer has this session", "08003");
    }
    if (!session.node.equals(node)) {
      throw Failures.moved();
    }
    return session;
  }

  private static Operation operation(Session session, String id) {
    Operation operation = session.operations.get(id);
    if (operation == null) {
      throw new Failures.Refused("the engine no longer has this statement", "24000");
    }
    return operation;
  }
}
