package kitsune.agent;

import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VarcharType;
import org.apache.spark.sql.types.YearMonthIntervalType;
import scala.Option;

/** How a result's columns travel: their types, their time zone, and which go as finished text. */
class Layout implements Serializable {
  private static final long serialVersionUID = 1;

  /** The gateway extends a zone's rules past this point by their 400-year cycle. */
  private static final Instant HORIZON = Instant.parse("2500-01-01T00:00:00Z");

  private static final Map<ZoneId, Protocol.Zone> ZONES = new ConcurrentHashMap<>();

  private static final List<DataType> PLAIN =
      List.of(
          DataTypes.NullType,
          DataTypes.BooleanType,
          DataTypes.ByteType,
          DataTypes.ShortType,
          DataTypes.IntegerType,
          DataTypes.LongType,
          DataTypes.FloatType,
          DataTypes.DoubleType,
          DataTypes.BinaryType,
          DataTypes.DateType,
          DataTypes.TimestampType,
          DataTypes.TimestampNTZType);

  final StructType schema;

  /** For each column, whether only Spark's classes can print it. */
  final boolean[] asText;

  private final String zone;

  Layout(StructType schema, SQLConf conf) {
    this.schema = schema;
    this.zone = conf.sessionLocalTimeZone();
    boolean styledBinary = conf.contains(SQLConf.BINARY_OUTPUT_STYLE().key());
    asText = new boolean[schema.length()];
    for (int i = 0; i < asText.length; i++) {
      DataType type = schema.fields()[i].dataType();
      boolean nestedBinary = !isBinary(type) && type.existsRecursively(Layout::isBinary);
      asText[i] = type.existsRecursively(Layout::needsSpark) || (styledBinary && nestedBinary);
    }
  }

  boolean isEmpty() {
    return asText.length == 0;
  }

  /** Columns are numbered, since a result may repeat a name and Arrow's writer may not. */
  Schema arrow() {
    StructField[] fields = new StructField[asText.length];
    for (int i = 0; i < fields.length; i++) {
      DataType type = asText[i] ? DataTypes.StringType : schema.fields()[i].dataType().asNullable();
      fields[i] = DataTypes.createStructField(Integer.toString(i), type, true);
    }
    return Compat.arrowSchema(new StructType(fields), "UTC", false, false);
  }

  Protocol.Schema describe() {
    boolean zoned = schema.existsRecursively(DataTypes.TimestampType::equals);
    return new Protocol.Schema(
        columns(schema),
        zoned ? ZONES.computeIfAbsent(DateTimeUtils.getZoneId(zone), Layout::rules) : null);
  }

  private static boolean isBinary(DataType type) {
    return type.equals(DataTypes.BinaryType);
  }

  private static boolean needsSpark(DataType type) {
    return !(PLAIN.contains(type)
        || type instanceof StringType
        || type instanceof DecimalType
        || type instanceof ArrayType
        || type instanceof MapType
        || type instanceof StructType);
  }

  private static List<Protocol.Column> columns(StructType struct) {
    return Arrays.stream(struct.fields()).map(Layout::column).toList();
  }

  static Protocol.Column column(StructField field) {
    Option<DataType> declared = CharVarcharUtils.getRawType(field.metadata());
    Option<String> comment = field.getComment();
    return new Protocol.Column(
        field.name(),
        type(declared.isDefined() ? declared.get() : field.dataType()),
        comment.isDefined() ? comment.get() : null);
  }

  private static Protocol.Type type(DataType type) {
    if (type instanceof DecimalType decimal) {
      return new Protocol.Type("decimal", decimal.precision(), decimal.scale(), null);
    } else if (type instanceof CharType fixed) {
      return new Protocol.Type("char", fixed.length(), null, null);
    } else if (type instanceof VarcharType bounded) {
      return new Protocol.Type("varchar", bounded.length(), null, null);
    } else if (type instanceof ArrayType array) {
      return nested("array", List.of(part("element", array.elementType())));
    } else if (type instanceof MapType map) {
      return nested("map", List.of(part("key", map.keyType()), part("value", map.valueType())));
    } else if (type instanceof StructType struct) {
      return nested("struct", columns(struct));
    } else if (type instanceof StringType) {
      return nested("string", null);
    } else if (type instanceof YearMonthIntervalType) {
      return nested("interval_year_month", null);
    } else if (type instanceof DayTimeIntervalType) {
      return nested("interval_day_time", null);
    }
    return nested(PLAIN.contains(type) ? type.typeName() : "other", null);
  }

  private static Protocol.Type nested(String kind, List<Protocol.Column> fields) {
    return new Protocol.Type(kind, null, null, fields);
  }

  private static Protocol.Column part(String name, DataType type) {
    return new Protocol.Column(name, type(type), null);
  }

  private static Protocol.Zone rules(ZoneId id) {
    ZoneRules rules = id.getRules();
    Instant start = Instant.parse("0001-01-01T00:00:00Z");
    List<Long> times = new ArrayList<>();
    List<Integer> offsets = new ArrayList<>();
    for (ZoneOffsetTransition next = rules.nextTransition(start);
        next != null && next.getInstant().isBefore(HORIZON);
        next = rules.nextTransition(next.getInstant())) {
      times.add(next.toEpochSecond());
      offsets.add(next.getOffsetAfter().getTotalSeconds());
    }
    return new Protocol.Zone(id.getId(), rules.getOffset(start).getTotalSeconds(), times, offsets);
  }
}
