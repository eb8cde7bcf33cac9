import {
  to       = kitsune_kafka_cluster.events
  identity = { name = "events" }
}
