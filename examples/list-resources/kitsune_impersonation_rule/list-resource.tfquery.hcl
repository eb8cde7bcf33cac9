list "kitsune_impersonation_rule" "all" {
  provider = kitsune
}
