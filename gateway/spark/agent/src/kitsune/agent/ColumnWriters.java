package kitsune.agent;

import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.execution.arrow.ArrowFieldWriter;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.execution.arrow.ArrowWriter$;
import org.apache.spark.sql.execution.arrow.DecimalWriter;
import org.apache.spark.sql.execution.arrow.StringWriter;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/** Spark's Arrow writers, with shorter ways for the two common types that it is slow at. */
final class ColumnWriters {
  /** Vectors grow as needed. Arrow's own first size costs a small result more than its rows do. */
  private static final int FIRST_ROWS = 64;

  private ColumnWriters() {}

  static ArrowWriter create(VectorSchemaRoot root) {
    return new ArrowWriter(
        root, root.getFieldVectors().stream().map(ColumnWriters::of).toArray(ArrowFieldWriter[]::new));
  }

  private static ArrowFieldWriter of(FieldVector vector) {
    vector.setInitialCapacity(FIRST_ROWS);
    vector.allocateNew();
    if (vector instanceof DecimalVector d && d.getPrecision() <= Decimal.MAX_LONG_DIGITS()) {
      return new SmallDecimals(d);
    }
    return vector instanceof VarCharVector strings
        ? new Strings(strings)
        : ArrowWriter$.MODULE$.createFieldWriter(vector);
  }

  /** Spark's writer goes by way of a BigDecimal and a byte array. */
  private static final class SmallDecimals extends DecimalWriter {
    SmallDecimals(DecimalVector vector) {
      super(vector, vector.getPrecision(), vector.getScale());
    }

    @Override
    public void setValue(SpecializedGetters row, int column) {
      DecimalVector vector = valueVector();
      Decimal value = row.getDecimal(column, vector.getPrecision(), vector.getScale());
      if (value.precision() == vector.getPrecision() && value.scale() == vector.getScale()) {
        vector.setSafe(count(), value.toUnscaledLong());
      } else {
        super.setValue(row, column);
      }
    }
  }

  /** Spark's writer goes by way of a ByteBuffer, which Arrow copies a word at a time. */
  private static final class Strings extends StringWriter {
    Strings(VarCharVector vector) {
      super(vector);
    }

    @Override
    public void setValue(SpecializedGetters row, int column) {
      UTF8String value = row.getUTF8String(column);
      if (value.getBaseObject() instanceof byte[] bytes) {
        int start = (int) (value.getBaseOffset() - Platform.BYTE_ARRAY_OFFSET);
        valueVector().setSafe(count(), bytes, start, value.numBytes());
      } else {
        super.setValue(row, column);
      }
    }
  }
}
