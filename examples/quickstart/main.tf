terraform {
  required_providers {
    kitsune = {
      source = "registry.terraform.io/kitsune-sql/kitsune"
    }
  }
}

# Reads KITSUNE_ENDPOINT and KITSUNE_TOKEN.
provider "kitsune" {}

resource "kitsune_engine_pool" "interactive" {
  name                = "interactive"
  max_engines         = 4
  driver_memory       = "1g"
  engine_idle_timeout = "30m"
  spark_conf          = { "spark.sql.session.timeZone" = "UTC" }
}

# With no match block, a rule applies to everyone.
resource "kitsune_share_policy" "everyone" {
  name        = "everyone"
  pool        = kitsune_engine_pool.interactive.name
  share_level = "USER"
  limits      = { statement_timeout = "10m", max_engines_per_user = 2 }
}

resource "kitsune_queue_mapping" "personal" {
  name           = "personal"
  queue          = "users.{user}"
  allowed_queues = ["analytics-high-memory"]
}

resource "kitsune_config_allowlist" "tuning" {
  name    = "tuning"
  presets = ["sql-tuning"]
  settings = {
    "spark.sql.shuffle.partitions" = { min = "1", max = "2000" }
    "spark.driver.memory"          = { max = "4g" }
  }
}
