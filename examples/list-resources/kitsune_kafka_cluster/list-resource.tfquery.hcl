list "kitsune_kafka_cluster" "all" {
  provider = kitsune
}
