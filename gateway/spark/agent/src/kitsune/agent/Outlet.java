package kitsune.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.sparkproject.connect.grpc.stub.StreamObserver;

/**
 * An operation's way to the gateway. It makes the operation wait while the gateway has a window's
 * worth of rows that it has not delivered.
 *
 * <p>For a durable operation it keeps what it has sent until the client begins to fetch, so that
 * the stream of another gateway can take the place of one that broke.
 */
final class Outlet {
  private final long window;
  private StreamObserver<byte[]> stream;
  private List<byte[]> kept;
  private long unacknowledged;
  private byte[] question;
  private Protocol.Answer answer;
  private boolean cancelled;
  private boolean waiting;
  private boolean ended;

  Outlet(StreamObserver<byte[]> stream, long window, boolean durable) {
    this.stream = stream;
    this.window = window;
    this.kept = durable ? new ArrayList<>() : null;
  }

  static void refuse(StreamObserver<byte[]> stream, Failures.Refused why) {
    stream.onNext(Protocol.write(Map.of("error", Failures.describe(why))));
    stream.onCompleted();
  }

  synchronized boolean resumable() {
    return kept != null;
  }

  synchronized boolean isWaiting() {
    return waiting;
  }

  synchronized void forget() {
    kept = null;
  }

  synchronized void attach(StreamObserver<byte[]> next) {
    if (kept == null || stream != null) {
      refuse(next, Failures.moved());
      return;
    }
    stream = next;
    kept.forEach(stream::onNext);
    if (question != null) {
      stream.onNext(question);
    }
    if (ended) {
      complete();
    }
  }

  synchronized boolean isOn(StreamObserver<byte[]> candidate) {
    return stream == candidate;
  }

  synchronized void detach(StreamObserver<byte[]> broken) {
    if (stream == broken) {
      stream = null;
      notifyAll();
    }
  }

  /** Cuts off the gateway that has lost the session. */
  synchronized void evict() {
    if (stream != null) {
      refuse(stream, Failures.moved());
      detach(stream);
    }
  }

  synchronized void cancel() {
    cancelled = true;
    notifyAll();
  }

  synchronized void received(long acknowledged, Protocol.Answer reply) {
    unacknowledged -= acknowledged;
    if (reply != null) {
      answer = reply;
      question = null;
    }
    notifyAll();
  }

  /** Sends what a later stream can do without. */
  synchronized void mention(String name, Object event) {
    if (stream != null) {
      stream.onNext(Protocol.write(Map.of(name, event)));
    }
  }

  void send(String name, Object event) {
    send(Protocol.write(Map.of(name, event)));
  }

  synchronized void send(byte[] message) {
    if (kept != null) {
      kept.add(message);
    }
    if (stream != null) {
      stream.onNext(message);
    }
  }

  synchronized void sendRows(byte[] frame) {
    checkWanted();
    while (unacknowledged >= window) {
      awaitGateway();
    }
    unacknowledged += frame.length;
    send(frame);
  }

  synchronized Protocol.Answer ask(Protocol.Question asked) {
    answer = null;
    question = Protocol.write(Map.of("question", asked));
    mention("question", asked);
    while (answer == null) {
      awaitGateway();
    }
    return answer;
  }

  synchronized void end(String name, Object outcome, Report report) {
    question = null;
    send(Protocol.write(Map.of(name, outcome, "report", report)));
    ended = true;
    if (stream != null) {
      complete();
    }
  }

  private void complete() {
    stream.onCompleted();
    stream = null;
  }

  private void checkWanted() {
    if (cancelled || stream == null && kept == null) {
      throw Failures.cancelled();
    }
  }

  private void awaitGateway() {
    checkWanted();
    waiting = true;
    try {
      wait();
    } catch (InterruptedException e) {
      throw Failures.cancelled();
    } finally {
      waiting = false;
    }
  }
}
