# jdbc:hive2://kitsune.example.com:10009/sales;ssl=true?kyuubi.session.cluster=eu#spark.yarn.queue=etl
output "sales_url" {
  value = provider::kitsune::jdbc_url("kitsune.example.com:10009", {
    database   = "sales"
    parameters = { ssl = true }
    settings   = { "kyuubi.session.cluster" = "eu" }
    variables  = { "spark.yarn.queue" = "etl" }
  })
}
