import {
  to       = kitsune_impersonation_rule.superset
  identity = { name = "superset" }
}
