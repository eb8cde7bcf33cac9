terraform {
  required_providers {
    kitsune = {
      source = "registry.terraform.io/kitsune-sql/kitsune"
    }
  }
}

provider "kitsune" {}

# Priorities below 100 belong to the platform, so no team can get around these rules.
resource "kitsune_share_policy" "suspended" {
  name     = "suspended"
  priority = 0
  match    = { groups = ["suspended"] }
  effect   = "deny"
  message  = "Your access is suspended. Ask the data platform team."
}

resource "kitsune_config_allowlist" "baseline" {
  name     = "baseline"
  priority = 10
  presets  = ["sql-tuning"]
  settings = { "spark.sql.ansi.enabled" = { fixed = "true" } }
}

resource "kitsune_impersonation_rule" "superset" {
  name                = "superset"
  authenticated_users = ["superset"]
  groups              = ["finance", "growth"]
  client_cidrs        = ["10.20.0.0/16"]
}

# Staff who are in no team get a small engine. Teams overflow into the same pool.
resource "kitsune_engine_pool" "shared" {
  name                = "shared"
  max_engines         = 10
  engine_idle_timeout = "10m"
}

resource "kitsune_share_policy" "staff" {
  name     = "staff"
  priority = 1000
  match    = { groups = ["staff"] }
  pool     = kitsune_engine_pool.shared.name
  limits   = { statement_timeout = "5m", max_engines_per_user = 1 }
}

resource "kitsune_queue_mapping" "staff" {
  name     = "staff"
  priority = 1000
  queue    = "root.adhoc"
}
