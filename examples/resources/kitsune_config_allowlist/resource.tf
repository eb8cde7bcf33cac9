resource "kitsune_config_allowlist" "tuning" {
  name    = "tuning"
  presets = ["sql-tuning"]
  settings = {
    "spark.sql.shuffle.partitions" = { min = "1", max = "2000" }
    "spark.executor.memory"        = { max = "16g" }
    "spark.sql.session.timeZone"   = {}
    "spark.sql.ansi.enabled"       = { fixed = "true" }
  }
}
