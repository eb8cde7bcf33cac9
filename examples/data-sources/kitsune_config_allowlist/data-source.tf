data "kitsune_config_allowlist" "tuning" {
  name = "tuning"
}

output "tuning_settings" {
  value = data.kitsune_config_allowlist.tuning.settings
}
