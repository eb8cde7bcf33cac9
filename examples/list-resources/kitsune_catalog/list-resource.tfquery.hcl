list "kitsune_catalog" "all" {
  provider = kitsune
}
