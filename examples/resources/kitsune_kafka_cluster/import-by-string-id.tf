import {
  to = kitsune_kafka_cluster.events
  id = "events"
}
