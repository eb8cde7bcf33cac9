terraform {
  required_providers {
    kitsune = { source = "registry.terraform.io/kitsune-sql/kitsune" }
  }
}

variable "at" { type = map(string) }
variable "jars" { type = map(string) }
variable "confinement" { type = map(string) }
variable "crm_password_version" { default = 1 }

variable "secrets" {
  type      = map(string)
  ephemeral = true
}

locals {
  metastore = { uris = [var.at.metastore] }
  lake      = { endpoint = "http://${var.at.s3}", access_key = "lake-key" }
}

resource "kitsune_catalog" "delta" {
  name                  = "delta"
  type                  = "delta"
  metastore             = local.metastore
  warehouse             = "s3a://delta/warehouse"
  jars                  = [var.jars.delta, var.jars.s3]
  s3                    = { endpoint = "http://${var.at.s3}", access_key = "delta-key" }
  s3_secret_key         = var.secrets.delta
  s3_secret_key_version = 1
}

resource "kitsune_catalog" "lake" {
  name                  = "lake-production"
  type                  = "iceberg"
  sql_name              = "lake"
  metastore             = local.metastore
  warehouse             = "s3a://lake/hive"
  jars                  = [var.jars.iceberg, var.jars.s3]
  s3                    = local.lake
  s3_secret_key         = var.secrets.lake
  s3_secret_key_version = 1
}

resource "kitsune_catalog" "ice_jdbc" {
  name                      = "ice-jdbc"
  type                      = "iceberg"
  database                  = { url = "jdbc:postgresql://${var.at.postgres}/iceberg", user = "app" }
  database_password         = var.secrets.database
  database_password_version = 1
  warehouse                 = "s3a://lake/jdbc"
  jars                      = [var.jars.iceberg, var.jars.s3, var.jars.postgres]
  s3                        = local.lake
  s3_secret_key             = var.secrets.lake
  s3_secret_key_version     = 1
}

resource "kitsune_catalog" "ice_rest" {
  name                  = "ice-rest"
  type                  = "iceberg"
  rest                  = { uri = "http://${var.at.rest}", client_id = "kitsune" }
  rest_secret           = var.secrets.rest
  rest_secret_version   = 1
  jars                  = [var.jars.iceberg, var.jars.s3]
  s3                    = merge(local.lake, { buckets = ["lake"] })
  s3_secret_key         = var.secrets.lake
  s3_secret_key_version = 1
}

resource "kitsune_catalog" "crm" {
  name                      = "crm"
  type                      = "jdbc"
  database                  = { url = "jdbc:postgresql://${var.at.postgres}/crm", user = "app" }
  database_password         = var.secrets.database
  database_password_version = var.crm_password_version
  jars                      = [var.jars.postgres]
  wait_for_ready            = true
}

resource "kitsune_engine_pool" "lake" {
  name           = "lake"
  driver_cores   = 2
  launch_timeout = "5m"
  wait_for_ready = true
  catalogs = [for catalog in [
    kitsune_catalog.delta, kitsune_catalog.lake, kitsune_catalog.ice_jdbc, kitsune_catalog.ice_rest, kitsune_catalog.crm,
  ] : catalog.name]
  spark_conf = merge(var.confinement, {
    "spark.sql.shuffle.partitions"              = "2"
    "spark.databricks.delta.snapshotPartitions" = "1"
  })
}

resource "kitsune_share_policy" "lake" {
  name  = "lake"
  match = { users = ["alice", "bob"] }
  pool  = kitsune_engine_pool.lake.name
}
