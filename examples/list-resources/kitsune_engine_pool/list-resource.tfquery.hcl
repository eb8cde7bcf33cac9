list "kitsune_engine_pool" "all" {
  provider = kitsune
}
