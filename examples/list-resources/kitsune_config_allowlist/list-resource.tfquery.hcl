list "kitsune_config_allowlist" "all" {
  provider = kitsune
}
