resource "kitsune_share_policy" "analysts" {
  name        = "analysts"
  match       = { groups = ["analysts"], users = ["etl-*"] }
  pool        = kitsune_engine_pool.interactive.name
  share_level = "USER"
  limits      = { statement_timeout = "10m", max_engines_per_user = 2 }
}

resource "kitsune_share_policy" "suspended" {
  name     = "suspended"
  priority = 0
  match    = { groups = ["suspended"] }
  effect   = "deny"
  message  = "Your access is suspended. Ask the data platform team."
}
