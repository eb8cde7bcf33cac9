resource "kitsune_kafka_cluster" "events" {
  name = "events"
}
