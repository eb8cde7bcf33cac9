resource "kitsune_catalog" "lake" {
  name      = "lake"
  type      = "iceberg"
  metastore = { uris = ["thrift://metastore.example.com:9083"] }
  warehouse = "hdfs:///warehouse/lake"
  jars      = ["/opt/kitsune/jars/iceberg-spark-runtime-4.1_2.13-1.11.0.jar"]
}
