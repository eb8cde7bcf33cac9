import {
  to       = kitsune_config_allowlist.tuning
  identity = { name = "tuning" }
}
