list "kitsune_share_policy" "all" {
  provider = kitsune
}
