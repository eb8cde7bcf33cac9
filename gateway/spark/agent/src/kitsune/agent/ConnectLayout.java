package kitsune.agent;

import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** Columns as a Spark Connect client reads them: by name, each in Spark's own Arrow type. */
final class ConnectLayout extends Layout {
  private static final long serialVersionUID = 1;

  private final String sessionZone;
  private final boolean largeTypes;

  ConnectLayout(StructType schema, SQLConf conf) {
    super(schema, conf);
    Arrays.fill(asText, false);
    sessionZone = conf.sessionLocalTimeZone();
    largeTypes = conf.arrowUseLargeVarTypes();
  }

  /** A DataFrame may have rows and no columns. */
  @Override
  boolean isEmpty() {
    return false;
  }

  @Override
  Schema arrow() {
    return Compat.arrowSchema(schema, sessionZone, false, largeTypes);
  }

  /** The gateway passes the rows on without reading them. */
  @Override
  Protocol.Schema describe() {
    return new Protocol.Schema(List.of(), null);
  }
}
