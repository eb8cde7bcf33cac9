package kitsune.agent;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.CRC32C;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.storage.StreamBlockId;
import scala.Function1;
import scala.collection.Iterator;

/**
 * Runs on an executor and turns one partition into frames. A partition that fits in inlineBytes
 * returns with the task. A larger one goes to the executor's disk frame by frame, each announced to
 * the driver at once, so that the first rows leave early and a slow reader holds no core. The first
 * skip frames have been sent before, and only their checksums are wanted.
 */
record PartitionTask(int stream, Layout layout, long limit, int inlineBytes, int skip)
    implements Function1<Iterator<InternalRow>, PartitionTask.Output>, Serializable {

  private static final long POLL = TimeUnit.MILLISECONDS.toNanos(50);

  /** One frame of one attempt at a partition. Its bytes are inline, stored in a block, or skipped. */
  record Piece(
      int stream,
      int partition,
      long attempt,
      int index,
      int size,
      long sum,
      boolean stored,
      byte[] inline)
      implements Serializable {
    StreamBlockId block() {
      return new StreamBlockId(stream, attempt << 28 | index);
    }

    /** Returns null if the bytes are gone. */
    byte[] read() {
      byte[] frame = stored ? Blocks.read(block()) : inline;
      return frame != null && frame.length == size ? frame : null;
    }
  }

  /** Asks again, after WAIT, whether the task may go on past a piece. */
  record Poll(Piece last) implements Serializable {}

  /** The driver's answer to a Piece or a Poll. A task that yields is run again when needed. */
  enum Pace {
    GO,
    WAIT,
    YIELD
  }

  record Output(int partition, long attempt, List<Piece> pieces, boolean yielded)
      implements Serializable {}

  PartitionTask skipping(int frames) {
    return new PartitionTask(stream, layout, limit, inlineBytes, frames);
  }

  @Override
  public Output apply(Iterator<InternalRow> rows) {
    TaskContext task = TaskContext.get();
    List<Piece> pieces = new ArrayList<>();
    try (FrameWriter frames = new FrameWriter(layout, rows, limit)) {
      Pace pace = Pace.GO;
      while (pace == Pace.GO && frames.hasNext()) {
        task.killTaskIfInterrupted();
        int index = pieces.size();
        byte[] frame = frames.next(index == 0 ? inlineBytes : FrameWriter.FRAME_BYTES);
        boolean inline = index == 0 && frame.length <= 2 * inlineBytes && !frames.hasNext();
        CRC32C sum = new CRC32C();
        sum.update(frame);
        Piece piece =
            new Piece(
                stream,
                task.partitionId(),
                task.taskAttemptId(),
                index,
                frame.length,
                sum.getValue(),
                !inline && index >= skip,
                inline ? frame : null);
        pieces.add(piece);
        if (piece.stored()) {
          Blocks.write(piece.block(), frame);
        }
        pace = inline ? Pace.GO : announce(task, piece);
      }
      return new Output(task.partitionId(), task.taskAttemptId(), pieces, frames.hasNext());
    }
  }

  private static Pace announce(TaskContext task, Piece piece) {
    Pace pace = StreamPlugin.ask(piece);
    while (pace == Pace.WAIT) {
      task.killTaskIfInterrupted();
      LockSupport.parkNanos(POLL);
      pace = StreamPlugin.ask(new Poll(piece));
    }
    return pace;
  }
}
