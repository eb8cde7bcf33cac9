variable "s3_secret_key" {
  type      = string
  sensitive = true
  ephemeral = true
}

# The secret reaches neither the plan nor the state. Raise the version to send a new one.
resource "kitsune_engine_pool" "lake" {
  name                      = "lake"
  secret_spark_conf         = { "spark.hadoop.fs.s3a.secret.key" = var.s3_secret_key }
  secret_spark_conf_version = 1
}
