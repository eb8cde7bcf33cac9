# In pools that attach it, SQL reads a topic as events.<topic>.
resource "kitsune_kafka_cluster" "events" {
  name    = "events"
  brokers = ["kafka-1.example.com:9093", "kafka-2.example.com:9093"]
}
