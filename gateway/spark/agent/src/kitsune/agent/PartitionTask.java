package kitsune.agent;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.storage.StreamBlockId;
import org.apache.spark.util.io.ChunkedByteBuffer;
import scala.Function1;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/**
 * Runs on an executor and turns one partition into frames. A partition that fits in inlineBytes
 * returns with the task. A larger one goes to the executor's disk frame by frame, each announced to
 * the driver at once, so that the first rows leave early and a slow reader holds no core.
 */
record PartitionTask(int stream, Layout layout, long limit, int inlineBytes)
    implements Function1<Iterator<InternalRow>, PartitionTask.Output>, Serializable {

  /** One frame of one attempt at a partition. Its bytes are inline, or else in its block. */
  record Piece(int stream, int partition, long attempt, int index, int size, long sum, byte[] inline)
      implements Serializable {
    StreamBlockId block() {
      return new StreamBlockId(stream, attempt << 24 | index);
    }
  }

  record Output(int partition, long attempt, List<Piece> pieces) implements Serializable {}

  @Override
  public Output apply(Iterator<InternalRow> rows) {
    TaskContext task = TaskContext.get();
    List<Piece> pieces = new ArrayList<>();
    try (FrameWriter frames = new FrameWriter(layout, rows, limit)) {
      while (frames.hasNext()) {
        task.killTaskIfInterrupted();
        byte[] frame = frames.next(pieces.isEmpty() ? inlineBytes : FrameWriter.FRAME_BYTES);
        boolean inline = pieces.isEmpty() && frame.length <= 2 * inlineBytes && !frames.hasNext();
        CRC32C sum = new CRC32C();
        sum.update(frame);
        Piece piece =
            new Piece(
                stream,
                task.partitionId(),
                task.taskAttemptId(),
                pieces.size(),
                frame.length,
                sum.getValue(),
                inline ? frame : null);
        if (!inline) {
          store(piece, frame);
          StreamPlugin.announce(piece);
        }
        pieces.add(piece);
      }
    }
    return new Output(task.partitionId(), task.taskAttemptId(), pieces);
  }

  private static void store(Piece piece, byte[] frame) {
    ChunkedByteBuffer bytes = new ChunkedByteBuffer(ByteBuffer.wrap(frame));
    if (!SparkEnv.get()
        .blockManager()
        .putBytes(piece.block(), bytes, StorageLevel.DISK_ONLY(), true, ClassTag.Any())) {
      throw new IllegalStateException("cannot write result rows to the executor's disk");
    }
  }
}
