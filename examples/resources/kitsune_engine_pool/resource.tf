resource "kitsune_engine_pool" "interactive" {
  name                = "interactive"
  max_engines         = 50
  max_replicas        = 4
  driver_memory       = "2g"
  engine_idle_timeout = "30m"
  spark_conf          = { "spark.sql.session.timeZone" = "UTC" }
}
