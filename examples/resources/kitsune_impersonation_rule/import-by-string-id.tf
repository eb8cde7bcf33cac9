import {
  to = kitsune_impersonation_rule.superset
  id = "superset"
}
