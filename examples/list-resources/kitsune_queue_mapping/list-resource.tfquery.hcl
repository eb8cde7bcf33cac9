list "kitsune_queue_mapping" "all" {
  provider = kitsune
}
