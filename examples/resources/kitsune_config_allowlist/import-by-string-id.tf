import {
  to = kitsune_config_allowlist.tuning
  id = "tuning"
}
