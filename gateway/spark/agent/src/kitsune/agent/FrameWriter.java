package kitsune.agent;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.WritableByteChannel;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.HiveResult;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Function1;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * Packs rows into frames. A frame is a 16-byte header (the letter A, at byte 4 the number of rows
 * to use, at byte 8 the length of the Arrow metadata), an Arrow message's metadata padded to eight
 * bytes, and its body.
 */
final class FrameWriter implements AutoCloseable {
  static final int FRAME_BYTES = 1 << 20;

  private static final int HEADER = 16;
  private static final int MAX_FRAME_BYTES = 255 << 20;
  private static final int MAX_FRAME_ROWS = 1 << 16;

  private final Iterator<InternalRow> rows;
  private final UnaryOperator<InternalRow> prepare;
  private final BufferAllocator allocator;
  private final VectorSchemaRoot root;
  private final ArrowWriter writer;
  private long remaining;

  FrameWriter(Layout layout, Iterator<InternalRow> rows, long limit) {
    this.rows = rows;
    this.remaining = layout.isEmpty() ? 0 : limit;
    this.prepare = printer(layout);
    allocator = ArrowUtils.rootAllocator().newChildAllocator("kitsune", 0, Long.MAX_VALUE);
    root = VectorSchemaRoot.create(layout.arrow(), allocator);
    writer = ColumnWriters.create(root);
  }

  static byte[] schemaFrame(Layout layout) {
    return start(0, MessageSerializer.serializeMetadata(layout.arrow(), IpcOption.DEFAULT), 0)
        .array();
  }

  static int rowsIn(byte[] frame) {
    return header(frame).getInt(4);
  }

  /** Tells the gateway to use only the frame's first rows. */
  static void cut(byte[] frame, int rows) {
    header(frame).putInt(4, rows);
  }

  boolean hasNext() {
    return remaining > 0 && rows.hasNext();
  }

  /** Takes at least one row, and more until they fill about the given size. */
  byte[] next(int bytes) {
    int count = 0;
    long size = 0;
    do {
      InternalRow row = rows.next();
      writer.write(prepare.apply(row));
      count++;
      remaining--;
      if (row instanceof UnsafeRow unsafe) {
        size += unsafe.getSizeInBytes();
      } else if (Integer.bitCount(count) == 1 || count % 64 == 0) {
        size = Compat.sizeInBytes(writer);
      }
    } while (size < bytes && count < MAX_FRAME_ROWS && hasNext());
    writer.finish();
    try (ArrowRecordBatch batch = new VectorUnloader(root).getRecordBatch()) {
      long body = batch.computeBodyLength();
      if (body > MAX_FRAME_BYTES) {
        throw new Failures.Refused(
            "a row of about " + (body >> 20) + " MiB is past the limit of 255 MiB", "54000");
      }
      ByteBuffer frame =
          start(count, MessageSerializer.serializeMetadata(batch, IpcOption.DEFAULT), (int) body);
      MessageSerializer.writeBatchBuffers(new WriteChannel(into(frame)), batch);
      return frame.array();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      writer.reset();
    }
  }

  @Override
  public void close() {
    root.close();
    allocator.close();
  }

  private static ByteBuffer header(byte[] frame) {
    return ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static ByteBuffer start(int rows, ByteBuffer metadata, int body) {
    int padded = (metadata.remaining() + 7) & ~7;
    ByteBuffer frame = header(new byte[HEADER + padded + body]);
    frame.put(0, (byte) 'A').putInt(4, rows).putInt(8, padded);
    return frame.position(HEADER).put(metadata).position(HEADER + padded);
  }

  private static WritableByteChannel into(ByteBuffer target) {
    return new WritableByteChannel() {
      @Override
      public int write(ByteBuffer source) {
        int length = source.remaining();
        target.put(source);
        return length;
      }

      @Override
      public boolean isOpen() {
        return true;
      }

      @Override
      public void close() {}
    };
  }

  /** Replaces the values that only Spark can print with their text. */
  private static UnaryOperator<InternalRow> printer(Layout layout) {
    boolean any = false;
    for (boolean text : layout.asText) {
      any |= text;
    }
    if (!any) {
      return UnaryOperator.identity();
    }
    DataType[] types =
        Arrays.stream(layout.schema.fields()).map(StructField::dataType).toArray(DataType[]::new);
    var converters =
        Arrays.stream(types).map(CatalystTypeConverters::createToScalaConverter).toList();
    HiveResult.TimeFormatters times = HiveResult.getTimeFormatters();
    // With no style set, Spark's formatter would write UTF-8 into the settings, which a task cannot.
    Function1<byte[], String> binary =
        SQLConf.get().contains(SQLConf.BINARY_OUTPUT_STYLE().key())
            ? HiveResult.getBinaryFormatter()
            : bytes -> new String(bytes, StandardCharsets.UTF_8);
    return row -> {
      Object[] values = new Object[types.length];
      for (int i = 0; i < values.length; i++) {
        values[i] = row.isNullAt(i) ? null : row.get(i, types[i]);
        if (layout.asText[i] && values[i] != null) {
          var value = new Tuple2<Object, DataType>(converters.get(i).apply(values[i]), types[i]);
          values[i] = UTF8String.fromString(HiveResult.toHiveString(value, false, times, binary));
        }
      }
      return new GenericInternalRow(values);
    };
  }
}
