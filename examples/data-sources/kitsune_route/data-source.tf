check "analysts_may_use_the_large_queue" {
  data "kitsune_route" "analyst" {
    user   = "alice"
    groups = ["analysts"]
    url    = "jdbc:hive2://kitsune.example.com:10009/sales#spark.yarn.queue=analytics-high-memory"
  }

  assert {
    condition     = data.kitsune_route.analyst.queue == "analytics-high-memory"
    error_message = coalesce(data.kitsune_route.analyst.refusal, "The analyst got another queue.")
  }
}
