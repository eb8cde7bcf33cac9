package kitsune.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import kitsune.agent.PartitionTask.Output;
import kitsune.agent.PartitionTask.Piece;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SimpleFutureAction;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.storage.BlockId;
import org.apache.spark.util.ThreadUtils;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * Sends an RDD's rows in order while it is computed, running only a bounded way ahead of the
 * reader, so that the driver's memory does not depend on the result's size.
 *
 * <p>A partition may be computed again after some of its frames were sent: Spark retries a failed
 * task, and this class reruns one whose blocks were lost. Sending goes on only if the new attempt
 * begins with the very frames already sent. So every row arrives once, or the statement fails.
 */
final class PartitionStream {
  /** How much unread output to aim for on executors' disks. */
  private static final long AHEAD_BYTES = 512L << 20;

  /** How much unread output the driver may hold, shared among the partitions ahead. */
  private static final int INLINE_BUDGET = 16 << 20;

  private static final int MAX_INLINE = 256 << 10;
  private static final int MAX_AHEAD = 4096;
  private static final int GROWTH = 4;
  private static final int MAX_RERUNS = 3;

  private static final AtomicInteger IDS = new AtomicInteger(Integer.MAX_VALUE / 2);
  private static final Map<Integer, PartitionStream> OPEN = new ConcurrentHashMap<>();

  /** A partition that is submitted and not yet fully sent. */
  private static final class Part {
    final PartitionTask task;
    final long oldest;
    long attempt;
    List<Piece> pieces = new ArrayList<>();
    boolean complete;

    Part(PartitionTask task, long oldest) {
      this.task = task;
      this.oldest = oldest;
      this.attempt = oldest;
    }
  }

  private final int id = IDS.incrementAndGet();
  private final Operation operation;
  private final RDD<InternalRow> rdd;
  private final Layout layout;
  private final int partitions;
  private final boolean limited;

  /** If false, two jobs over the RDD need not agree on which partition holds a row. */
  private final boolean repeatable;

  private final List<SimpleFutureAction<Object>> jobs = new ArrayList<>();
  private long remaining;
  private int submitted;
  private int ahead;
  private long sentBytes;

  // Guarded by this.
  private final Map<Integer, Part> parts = new HashMap<>();
  private final Set<BlockId> blocks = new HashSet<>();
  private Throwable failure;
  private boolean closed;

  private PartitionStream(Operation operation, RDD<InternalRow> rdd, Layout layout, long limit) {
    this.operation = operation;
    this.rdd = rdd;
    this.layout = layout;
    partitions = rdd.getNumPartitions();
    remaining = limit;
    limited = limit != Long.MAX_VALUE;
    repeatable = rdd.outputDeterministicLevel() != DeterministicLevel.INDETERMINATE();
  }

  static void send(Operation operation, RDD<InternalRow> rdd, Layout layout, long limit) {
    PartitionStream stream = new PartitionStream(operation, rdd, layout, limit);
    OPEN.put(stream.id, stream);
    try {
      for (int next = 0; next < stream.partitions && stream.remaining > 0; next++) {
        stream.runAhead(next);
        stream.sendPartition(next);
      }
    } finally {
      OPEN.remove(stream.id);
      stream.close();
    }
  }

  static void announced(Piece piece) {
    PartitionStream stream = OPEN.get(piece.stream());
    if (stream == null) {
      Blocks.remove(piece.block());
    } else {
      stream.add(piece);
    }
  }

  /** Submits more partitions when half of those ahead are sent, in larger jobs if they are small. */
  private void runAhead(int next) {
    int waiting = submitted - next;
    if (submitted == partitions || waiting > (limited ? 0 : ahead / 2)) {
      return;
    }
    int cores = rdd.context().defaultParallelism();
    if (!repeatable) {
      ahead = partitions;
    } else if (next == 0) {
      ahead = limited ? 1 : Math.max(2 * cores, 32);
    } else {
      long fitting = Math.max(cores, AHEAD_BYTES / Math.max(1, sentBytes / next));
      ahead = (int) Math.min(Math.min(fitting, MAX_AHEAD), (long) ahead * GROWTH);
    }
    int end = Math.min(partitions, next + ahead);
    if (end <= submitted) {
      return;
    }
    int inline = Math.max(1, Math.min(MAX_INLINE, INLINE_BUDGET / (end - next)));
    submit(new PartitionTask(id, layout, remaining, inline), submitted, end, 0);
    submitted = end;
  }

  /** Attempts below oldest have lost blocks, and are ignored if they are still running. */
  private void submit(PartitionTask task, int from, int to, long oldest) {
    List<Object> range = IntStream.range(from, to).<Object>mapToObj(i -> i).toList();
    synchronized (this) {
      range.forEach(i -> parts.put((Integer) i, new Part(task, oldest)));
    }
    SimpleFutureAction<Object> job =
        rdd.context()
            .submitJob(
                rdd,
                task,
                CollectionConverters.asScala(range).toSeq(),
                (index, output) -> complete(output),
                () -> null);
    jobs.removeIf(SimpleFutureAction::isCompleted);
    jobs.add(job);
    job.onComplete(end -> end.isFailure() ? fail(end.failed().get()) : null, ThreadUtils.sameThread());
  }

  private void sendPartition(int partition) {
    List<Piece> sent = new ArrayList<>();
    int reruns = 0;
    Piece piece;
    while (remaining > 0 && (piece = await(partition, sent)) != null) {
      byte[] frame = piece.inline() != null ? piece.inline() : Blocks.read(piece.block());
      if (frame == null || frame.length != piece.size()) {
        rerun(piece, ++reruns);
        continue;
      }
      release(piece);
      int rows = (int) Math.min(FrameWriter.rowsIn(frame), remaining);
      FrameWriter.cut(frame, rows);
      operation.sendRows(frame);
      remaining -= rows;
      sentBytes += frame.length;
      sent.add(piece);
    }
    synchronized (this) {
      parts.remove(partition);
    }
  }

  /** Waits for the piece after those sent, or returns null at the partition's end. */
  private synchronized Piece await(int partition, List<Piece> sent) {
    Part part = parts.get(partition);
    while (failure == null && !part.complete && part.pieces.size() <= sent.size()) {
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
          throw lost("computing them again gave different rows");
        }
      }
    }
    return part.pieces.size() > sent.size() ? part.pieces.get(sent.size()) : null;
  }

  private void rerun(Piece missing, int count) {
    if (!repeatable || count > MAX_RERUNS) {
      throw lost("they cannot be computed again");
    }
    PartitionTask task;
    synchronized (this) {
      task = parts.get(missing.partition()).task;
    }
    submit(task, missing.partition(), missing.partition() + 1, missing.attempt() + 1);
  }

  private static Failures.Refused lost(String why) {
    return new Failures.Refused(
        "an executor was lost with rows of this result, and " + why + "; run the query again",
        "58030");
  }

  private synchronized void add(Piece piece) {
    track(piece);
    Part part = parts.get(piece.partition());
    if (part == null || part.complete || piece.attempt() < part.attempt) {
      return;
    }
    if (piece.attempt() > part.attempt) {
      part.attempt = piece.attempt();
      part.pieces = new ArrayList<>();
    }
    if (piece.index() == part.pieces.size()) {
      part.pieces.add(piece);
      notifyAll();
    }
  }

  private synchronized BoxedUnit complete(Output output) {
    Part part = parts.get(output.partition());
    if (part != null && !part.complete && output.attempt() >= part.oldest) {
      part.attempt = output.attempt();
      part.pieces = output.pieces();
      part.complete = true;
      notifyAll();
    }
    return BoxedUnit.UNIT;
  }

  private synchronized Object fail(Throwable cause) {
    failure = failure == null ? cause : failure;
    notifyAll();
    return null;
  }

  private void track(Piece piece) {
    if (closed) {
      Blocks.remove(piece.block());
    } else {
      blocks.add(piece.block());
    }
  }

  private synchronized void release(Piece piece) {
    if (piece.inline() == null) {
      blocks.remove(piece.block());
      Blocks.remove(piece.block());
    }
  }

  private void close() {
    jobs.stream().filter(job -> !job.isCompleted()).forEach(SimpleFutureAction::cancel);
    synchronized (this) {
      closed = true;
      blocks.forEach(Blocks::remove);
    }
  }
}
