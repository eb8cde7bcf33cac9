package kitsune.agent;

import java.sql.Timestamp;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.GreaterThan;
import org.apache.spark.sql.sources.GreaterThanOrEqual;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** One topic, read by Spark's own connector with the cluster's settings. */
final class KafkaTopic implements SupportsRead {
  /** What a query may say. Other options could name another topic, broker, login or class. */
  private static final List<String> OPEN =
      List.of(
          "startingOffsets",
          "startingTimestamp",
          "startingOffsetsByTimestamp",
          "startingOffsetsByTimestampStrategy",
          "endingOffsets",
          "endingTimestamp",
          "endingOffsetsByTimestamp",
          "failOnDataLoss",
          "minPartitions",
          "maxRecordsPerPartition");

  private final String name;
  private final Map<String, String> fixed = new HashMap<>();
  private final SupportsRead table;

  KafkaTopic(String cluster, String topic, Map<String, String> client, TableProvider connector) {
    name = cluster + "." + topic;
    client.forEach((key, value) -> fixed.put("kafka." + key, value));
    fixed.put("subscribe", topic);
    fixed.put("includeHeaders", "true");
    table = (SupportsRead) connector.getTable(null, new Transform[0], fixed);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Column[] columns() {
    return table.columns();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap asked) {
    for (String key : asked.asCaseSensitiveMap().keySet()) {
      if (OPEN.stream().noneMatch(key::equalsIgnoreCase)) {
        throw Failures.forbidden(
            "a query of " + name + " cannot set " + key + ", only " + String.join(", ", OPEN));
      }
    }
    return new Builder(asked);
  }

  /** Starts at the first record that a filter on the timestamp can pass. Spark still applies it. */
  private final class Builder implements SupportsPushDownFilters {
    private final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<Filter, Long> bounds = new HashMap<>();

    /** A query that gives its own range is left to it: a later start could lie beyond its end. */
    private final boolean ranged;

    Builder(CaseInsensitiveStringMap asked) {
      ranged = asked.keySet().stream().anyMatch(key -> key.matches("(starting|ending).*"));
      options.put("startingOffsetsByTimestampStrategy", "latest"); // a quiet partition is no error
      options.putAll(asked);
      options.putAll(fixed);
    }

    @Override
    public Filter[] pushFilters(Filter[] filters) {
      if (ranged) {
        return filters;
      }
      for (Filter filter : filters) {
        if (filter instanceof GreaterThan after) {
          bound(filter, after.attribute(), after.value());
        } else if (filter instanceof GreaterThanOrEqual from) {
          bound(filter, from.attribute(), from.value());
        }
      }
      return filters;
    }

    private void bound(Filter filter, String column, Object value) {
      Object time = value instanceof Timestamp old ? old.toInstant() : value;
      if (column.equals("timestamp") && time instanceof Instant at && at.isAfter(Instant.EPOCH)) {
        bounds.put(filter, at.toEpochMilli());
      }
    }

    @Override
    public Filter[] pushedFilters() {
      return bounds.keySet().toArray(Filter[]::new);
    }

    @Override
    public Scan build() {
      if (!bounds.isEmpty()) {
        options.put("startingTimestamp", Collections.max(bounds.values()).toString());
      }
      return table.newScanBuilder(new CaseInsensitiveStringMap(options)).build();
    }
  }
}
