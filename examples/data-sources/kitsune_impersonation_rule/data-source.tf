data "kitsune_impersonation_rule" "superset" {
  name = "superset"
}

output "superset_groups" {
  value = data.kitsune_impersonation_rule.superset.groups
}
