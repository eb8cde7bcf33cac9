package kitsune.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import kitsune.agent.PartitionTask.Output;
import kitsune.agent.PartitionTask.Pace;
import kitsune.agent.PartitionTask.Piece;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.storage.BlockId;

/**
 * The output of a result's tasks that has not yet been sent. Tasks add to it and are paced by it,
 * and one reader takes from it in order.
 *
 * <p>A partition may be computed again after some of its frames were sent: Spark retries a failed
 * task, blocks are lost with their executor, and a task yields to a stalled reader. Reading goes on
 * only if the new attempt begins with the very frames already sent. So every row arrives once, or
 * the statement fails.
 */
final class Partitions {
  /** Past this much unread output on disk, only the partition being read goes on. */
  private static final long DISK_BUDGET = 1L << 30;

  /** The partition being read may always be this many frames ahead. */
  private static final int HEAD_FRAMES = 64;

  /** A task waits this long for a reader that has stopped, and then gives up its core. */
  private static final long STALL = TimeUnit.SECONDS.toNanos(10);

  private static final class Part {
    final PartitionTask task;
    final long oldest;
    long attempt;
    List<Piece> pieces = new ArrayList<>();
    boolean ended;
    boolean yielded;

    Part(PartitionTask task, long oldest) {
      this.task = task;
      this.oldest = oldest;
      this.attempt = oldest;
    }
  }

  /** A piece to send, or else whether the partition has more rows, which need a new attempt. */
  record Next(Piece piece, boolean unfinished) {}

  private final boolean mayYield;
  private final Map<Integer, Part> parts = new HashMap<>();
  private final Map<BlockId, Integer> blocks = new HashMap<>();
  private long unread;
  private boolean throttled;
  private int head;
  private final List<Piece> sent = new ArrayList<>();
  private long lastRead = System.nanoTime();
  private Throwable failure;
  private boolean closed;

  Partitions(boolean mayYield) {
    this.mayYield = mayYield;
  }

  synchronized void expect(PartitionTask task, int from, int to) {
    throttled = false;
    for (int partition = from; partition < to; partition++) {
      parts.put(partition, new Part(task, 0));
    }
  }

  /** Forgets the attempts at the partition being read, and returns the task that resumes it. */
  synchronized PartitionTask restart() {
    Part old = parts.get(head);
    old.pieces.forEach(this::drop);
    parts.put(head, new Part(old.task, old.attempt + 1));
    return old.task.skipping(sent.size());
  }

  synchronized Pace add(Piece piece) {
    Part part = parts.get(piece.partition());
    if (closed || part == null || piece.attempt() < part.attempt) {
      Blocks.remove(piece.block());
      return Pace.YIELD;
    }
    if (piece.stored() && blocks.put(piece.block(), piece.size()) == null) {
      unread += piece.size();
    }
    if (!part.ended && piece.attempt() > part.attempt) {
      replace(part, piece.attempt(), new ArrayList<>());
    }
    if (!part.ended && piece.index() == part.pieces.size()) {
      part.pieces.add(piece);
      notifyAll();
    }
    return pace(piece.partition(), piece.index());
  }

  synchronized Pace pace(int partition, int index) {
    throttled |= unread > DISK_BUDGET;
    if (closed || partition < head) {
      return Pace.YIELD;
    } else if (!mayYield) {
      return Pace.GO;
    } else if (partition > head) {
      return throttled ? Pace.YIELD : Pace.GO;
    } else if (unread <= DISK_BUDGET || index - sent.size() < HEAD_FRAMES) {
      return Pace.GO;
    }
    return System.nanoTime() - lastRead < STALL ? Pace.WAIT : Pace.YIELD;
  }

  synchronized void end(Output output) {
    Part part = parts.get(output.partition());
    if (part == null || part.ended || output.attempt() < part.oldest) {
      return;
    }
    if (output.attempt() != part.attempt) {
      replace(part, output.attempt(), output.pieces());
    }
    part.pieces = output.pieces();
    part.ended = true;
    part.yielded = output.yielded();
    if (part.yielded && output.partition() != head) {
      // With none of its rows sent, a fresh start need not repeat them.
      replace(part, output.attempt(), List.of());
    }
    notifyAll();
  }

  synchronized void fail(Throwable cause) {
    failure = failure == null ? cause : failure;
    notifyAll();
  }

  /** Waits for what follows the pieces sent from the partition being read. */
  synchronized Next await() {
    Part part = parts.get(head);
    while (failure == null && !part.ended && part.pieces.size() <= sent.size()) {
      try {
        wait();
      } catch (InterruptedException e) {
        throw Failures.cancelled();
      }
    }
    if (failure != null) {
      throw ExceptionUtils.asRuntimeException(failure);
    }
    if (!sent.isEmpty() && sent.get(sent.size() - 1).attempt() != part.attempt) {
      for (Piece old : sent) {
        if (old.index() >= part.pieces.size() || part.pieces.get(old.index()).sum() != old.sum()) {
          throw broken("computing it again gave different rows");
        }
      }
    }
    lastRead = System.nanoTime();
    return part.pieces.size() > sent.size()
        ? new Next(part.pieces.get(sent.size()), false)
        : new Next(null, part.yielded);
  }

  synchronized void taken(Piece piece) {
    drop(piece);
    sent.add(piece);
  }

  synchronized void advance() {
    parts.remove(head++).pieces.forEach(this::drop);
    sent.clear();
  }

  synchronized void close() {
    closed = true;
    blocks.keySet().forEach(Blocks::remove);
  }

  static Failures.Refused broken(String why) {
    return new Failures.Refused(
        "part of this result was lost with an executor, or dropped while the client was not"
            + " reading, and "
            + why
            + "; run the query again",
        "58030");
  }

  private void replace(Part part, long attempt, List<Piece> pieces) {
    part.pieces.forEach(this::drop);
    part.attempt = attempt;
    part.pieces = pieces;
  }

  private void drop(Piece piece) {
    if (blocks.remove(piece.block()) != null) {
      unread -= piece.size();
      Blocks.remove(piece.block());
    }
  }
}
