resource "kitsune_impersonation_rule" "superset" {
  name                = "superset"
  authenticated_users = ["superset"]
  groups              = ["analysts"]
  except_users        = ["root", "hdfs"]
  client_cidrs        = ["10.20.0.0/16"]
}
