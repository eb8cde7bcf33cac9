package kitsune.agent;

import com.fasterxml.jackson.databind.JsonNode;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;

/** Catalog listings that SQL cannot give in one statement. */
final class Metadata {
  private Metadata() {}

  static Dataset<Row> call(SparkSession spark, String name, JsonNode args) {
    throw new Failures.Refused("this engine has no call named " + name, "0A000");
  }
}
