terraform {
  required_providers {
    kitsune = { source = "kitsune-sql/kitsune" }
  }
}

variable "broker" { type = string }
variable "kdc" { type = string }
variable "principal" { type = string }
variable "keytab" { type = string }
variable "ca" { type = string }

resource "kitsune_kafka_cluster" "events" {
  name           = "events"
  brokers        = [var.broker]
  jars           = ["/stack/jars/*.jar"]
  ca_certificate = file(var.ca)
  kerberos       = { principal = var.principal, kdcs = [var.kdc] }
  keytab         = filebase64(var.keytab)
  keytab_version = 1
}

resource "kitsune_engine_pool" "main" {
  name           = "main"
  cluster        = "hadoop"
  kafka_clusters = [kitsune_kafka_cluster.events.name]
  max_executors  = 1
  launch_timeout = "5m"
  wait_for_ready = true
  spark_conf = {
    "spark.driver.extraJavaOptions"   = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    "spark.executor.extraJavaOptions" = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    "spark.sql.shuffle.partitions"    = "2"
  }
  secret_spark_conf         = { "spark.vendor.licence" = "marker-licence" }
  secret_spark_conf_version = 1
}

resource "kitsune_share_policy" "everyone" {
  name = "everyone"
  pool = kitsune_engine_pool.main.name
}
