package kitsune.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * An engine's open sessions. Gateways share an engine without talking to each other, so this is
 * where its load is known and where "stop if unused" is decided.
 */
final class Sessions {
  /** A gateway that has been silent this long no longer adds to the engine's load. */
  private static final long SILENT = TimeUnit.SECONDS.toNanos(15);

  /** After this long its sessions are closed, unless they are still running statements. */
  private static final long GONE = TimeUnit.MINUTES.toNanos(2);

  /** The engine is stopping, and the gateway should use another. */
  static final class Shut extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private final Map<String, Session> open = new HashMap<>();
  private final Map<String, Long> heard = new HashMap<>();
  private long emptySince = System.nanoTime();
  private boolean shut;

  synchronized Session get(String id) {
    return shut ? null : open.get(id);
  }

  synchronized void add(String id, Session session) {
    if (shut) {
      throw new Shut();
    }
    heard.put(session.node, System.nanoTime());
    open.put(id, session);
  }

  void close(String id) {
    Session session;
    synchronized (this) {
      session = open.remove(id);
      if (session == null) {
        return;
      }
      emptySince = System.nanoTime();
    }
    session.close();
  }

  /** Notes that a gateway is alive, and tells it of the load that it does not know. */
  Protocol.Load heardFrom(String node) {
    List<String> abandoned = new ArrayList<>();
    int others = 0;
    long idle;
    synchronized (this) {
      long now = System.nanoTime();
      heard.put(node, now);
      for (Map.Entry<String, Session> entry : open.entrySet()) {
        Session session = entry.getValue();
        long silence = now - heard.get(session.node);
        if (silence > GONE && !Operation.anyIn(session)) {
          abandoned.add(entry.getKey());
        } else if (silence < SILENT && !session.node.equals(node)) {
          others++;
        }
      }
      idle = open.isEmpty() ? TimeUnit.NANOSECONDS.toMillis(now - emptySince) : 0;
    }
    abandoned.forEach(this::close);
    return new Protocol.Load(others, Operation.running(), idle);
  }

  /** Refuses all further work, unless the engine has "sessions" or "statements" as named. */
  synchronized boolean shutUnless(String busy) {
    boolean refused =
        "sessions".equals(busy) && !open.isEmpty()
            || "statements".equals(busy) && Operation.running() > 0;
    shut |= !refused;
    return shut;
  }
}
