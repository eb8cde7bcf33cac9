ephemeral "kitsune_token" "finance" {
  role  = "admin"
  ttl   = "30m"
  scope = { name_prefix = "finance-", groups = ["finance"], min_priority = 100 }
}

# Whatever uses this provider can change only what belongs to finance.
provider "kitsune" {
  alias = "finance"
  token = ephemeral.kitsune_token.finance.token
}

resource "kitsune_engine_pool" "finance" {
  provider = kitsune.finance
  name     = "finance-reports"
}
