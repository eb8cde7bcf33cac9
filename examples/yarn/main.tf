# Engines on the YARN cluster "hadoop", which the server's file declares. `make stack` applies this.

terraform {
  required_providers {
    kitsune = { source = "kitsune-sql/kitsune" }
  }
}

variable "analyst_queue" {
  type    = string
  default = "analytics"
}

locals {
  # Sized for a laptop. A real pool needs none of these.
  small_jvm = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  small = {
    "spark.driver.extraJavaOptions"   = local.small_jvm
    "spark.executor.extraJavaOptions" = local.small_jvm
    "spark.sql.shuffle.partitions"    = "8"
  }
}

resource "kitsune_engine_pool" "personal" {
  name            = "personal"
  cluster         = "hadoop"
  executor_memory = "1g"
  max_executors   = 2
  spark_conf      = local.small
  labels          = { service = "sql" }
}

resource "kitsune_engine_pool" "shared" {
  name                = "shared"
  cluster             = "hadoop"
  max_executors       = 1
  engine_idle_timeout = "15s"
  spark_conf          = local.small
}

# Everyone gets an engine that runs under their own name.
resource "kitsune_share_policy" "everyone" {
  name   = "everyone"
  pool   = kitsune_engine_pool.personal.name
  labels = { cost_centre = "4711" }
}

# Analysts who ask for the profile "team" share one that runs as svc-analysts.
resource "kitsune_share_policy" "team" {
  name        = "team"
  priority    = 10
  match       = { groups = ["analysts"], profiles = ["team"] }
  pool        = kitsune_engine_pool.shared.name
  share_level = "GROUP"
  run_as      = "svc-{group}"
}

resource "kitsune_queue_mapping" "analysts" {
  name  = "analysts"
  match = { groups = ["analysts"] }
  queue = var.analyst_queue
}

resource "kitsune_queue_mapping" "etl" {
  name  = "etl"
  match = { users = ["bob"] }
  queue = "etl"
}
