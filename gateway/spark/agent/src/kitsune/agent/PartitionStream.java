package kitsune.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import kitsune.agent.PartitionTask.Piece;
import org.apache.spark.SimpleFutureAction;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.util.ThreadUtils;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * Sends an RDD's rows in order while it is computed, running only a bounded way ahead of the
 * reader, so that neither the driver's memory nor the disk depends on the result's size.
 */
final class PartitionStream {
  /** How much unread output to aim for when choosing how many partitions to run. */
  private static final long AHEAD_BYTES = 512L << 20;

  /** How much unread output the driver may hold, shared among the partitions ahead. */
  private static final int INLINE_BUDGET = 16 << 20;

  private static final int MAX_INLINE = 256 << 10;
  private static final int FIRST_AHEAD = 32;
  private static final int MAX_AHEAD = 4096;
  private static final int GROWTH = 4;
  private static final int MAX_LOSSES = 3;

  /** Starts far above the ids of Spark Streaming, whose kind of block id this borrows. */
  private static final AtomicInteger IDS = new AtomicInteger(1 << 20);

  private static final Map<Integer, Partitions> OPEN = new ConcurrentHashMap<>();

  private final int id = IDS.incrementAndGet();
  private final Operation operation;
  private final RDD<InternalRow> rdd;
  private final Layout layout;
  private final int count;
  private final boolean limited;

  /** If false, two jobs over the RDD need not agree on which partition holds a row. */
  private final boolean repeatable;

  private final Partitions partitions;
  private final List<SimpleFutureAction<Object>> jobs = new ArrayList<>();
  private long remaining;
  private int submitted;
  private int ahead;
  private long sentBytes;

  private PartitionStream(Operation operation, RDD<InternalRow> rdd, Layout layout, long limit) {
    this.operation = operation;
    this.rdd = rdd;
    this.layout = layout;
    count = rdd.getNumPartitions();
    remaining = limit;
    limited = limit != Long.MAX_VALUE;
    repeatable = rdd.outputDeterministicLevel() != DeterministicLevel.INDETERMINATE();
    partitions = new Partitions(repeatable);
  }

  static void send(Operation operation, RDD<InternalRow> rdd, Layout layout, long limit) {
    PartitionStream stream = new PartitionStream(operation, rdd, layout, limit);
    OPEN.put(stream.id, stream.partitions);
    try {
      for (int next = 0; next < stream.count && stream.remaining > 0; next++) {
        stream.runAhead(next);
        stream.sendPartition(next);
      }
    } finally {
      OPEN.remove(stream.id);
      stream.jobs.stream().filter(job -> !job.isCompleted()).forEach(SimpleFutureAction::cancel);
      stream.partitions.close();
    }
  }

  /** Returns null once the stream has ended. */
  static Partitions find(int id) {
    return OPEN.get(id);
  }

  /** Submits more partitions when half of those ahead are sent, in larger jobs if they are small. */
  private void runAhead(int next) {
    if (submitted == count || submitted - next > (limited ? 0 : ahead / 2)) {
      return;
    }
    int cores = rdd.context().defaultParallelism();
    if (!repeatable) {
      ahead = count;
    } else if (next == 0) {
      ahead = limited ? 1 : Math.max(2 * cores, FIRST_AHEAD);
    } else {
      long fitting = Math.max(2, AHEAD_BYTES / Math.max(1, sentBytes / next));
      ahead = (int) Math.min(Math.min(fitting, MAX_AHEAD), (long) ahead * GROWTH);
    }
    int end = Math.min(count, next + ahead);
    if (end > submitted) {
      int inline = Math.max(1, Math.min(MAX_INLINE, INLINE_BUDGET / (end - next)));
      PartitionTask task = new PartitionTask(id, layout, remaining, inline, 0);
      partitions.expect(task, submitted, end);
      submit(task, submitted, end);
      submitted = end;
    }
  }

  private void submit(PartitionTask task, int from, int to) {
    List<Object> range = IntStream.range(from, to).<Object>mapToObj(i -> i).toList();
    SimpleFutureAction<Object> job =
        rdd.context()
            .submitJob(
                rdd,
                task,
                CollectionConverters.asScala(range).toSeq(),
                (index, output) -> {
                  partitions.end(output);
                  return BoxedUnit.UNIT;
                },
                () -> null);
    jobs.removeIf(SimpleFutureAction::isCompleted);
    jobs.add(job);
    job.onComplete(
        outcome -> {
          if (outcome.isFailure()) {
            partitions.fail(outcome.failed().get());
          }
          return null;
        },
        ThreadUtils.sameThread());
  }

  private void sendPartition(int partition) {
    int losses = 0;
    while (remaining > 0) {
      Partitions.Next next = partitions.await();
      Piece piece = next.piece();
      if (piece == null && !next.unfinished()) {
        break;
      }
      byte[] frame = piece == null ? null : piece.read();
      if (frame == null) {
        if (!repeatable || piece != null && ++losses > MAX_LOSSES) {
          throw Partitions.broken("it cannot be computed again");
        }
        submit(partitions.restart(), partition, partition + 1);
        continue;
      }
      partitions.taken(piece);
      int rows = (int) Math.min(FrameWriter.rowsIn(frame), remaining);
      FrameWriter.cut(frame, rows);
      operation.outlet.sendRows(frame);
      remaining -= rows;
      sentBytes += frame.length;
    }
    partitions.advance();
  }
}
