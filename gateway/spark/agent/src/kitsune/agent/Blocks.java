package kitsune.agent;

import java.nio.ByteBuffer;
import java.util.concurrent.ExecutorService;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockData;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.util.ThreadUtils;
import org.apache.spark.util.io.ChunkedByteBuffer;
import org.slf4j.LoggerFactory;
import scala.Option;

/** Frames on executors' disks, which tasks write and the driver reads. */
final class Blocks {
  private static final ExecutorService REMOVER =
      ThreadUtils.newDaemonSingleThreadExecutor("kitsune-block-remover");

  private Blocks() {}

  static void write(BlockId id, byte[] frame) {
    ChunkedByteBuffer bytes = new ChunkedByteBuffer(ByteBuffer.wrap(frame));
    if (!Compat.putOnDisk(SparkEnv.get().blockManager(), id, bytes)) {
      throw new IllegalStateException("cannot write result rows to the executor's disk");
    }
  }

  /** Returns null if the block is gone, as it is once its executor is. */
  static byte[] read(BlockId id) {
    BlockManager blocks = SparkEnv.get().blockManager();
    try {
      Option<BlockData> local = blocks.getLocalBytes(id);
      if (local.isDefined()) {
        try {
          return local.get().toChunkedByteBuffer(n -> ByteBuffer.allocate((Integer) n)).toArray();
        } finally {
          blocks.releaseLockAndDispose(id, local.get(), Option.empty());
        }
      }
      Option<ChunkedByteBuffer> remote = blocks.getRemoteBytes(id);
      if (remote.isEmpty()) {
        return null;
      }
      try {
        return remote.get().toArray();
      } finally {
        remote.get().dispose();
      }
    } catch (Exception e) {
      LoggerFactory.getLogger(Blocks.class).warn("Cannot read result block {}", id, e);
      return null;
    }
  }

  static void remove(BlockId id) {
    REMOVER.execute(() -> SparkEnv.get().blockManager().master().removeBlock(id));
  }
}
