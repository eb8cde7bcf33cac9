resource "kitsune_queue_mapping" "analysts" {
  name           = "analysts"
  match          = { groups = ["analysts"] }
  queue          = "analytics-interactive"
  allowed_queues = ["analytics-high-memory", "users.{user}"]
}
