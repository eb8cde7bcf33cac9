data "kitsune_share_policy" "analysts" {
  name = "analysts"
}

output "analysts_pool" {
  value = data.kitsune_share_policy.analysts.pool
}
