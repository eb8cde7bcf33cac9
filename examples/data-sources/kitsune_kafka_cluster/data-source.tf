data "kitsune_kafka_cluster" "events" {
  name = "events"
}

output "events_labels" {
  value = data.kitsune_kafka_cluster.events.labels
}
