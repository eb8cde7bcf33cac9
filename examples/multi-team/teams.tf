# Each team's module runs under a token that reaches only the team's own names, users and queues.
# A team with a workspace of its own gets a named token with the same scope.
locals {
  scopes = {
    for team in ["finance", "growth"] : team => {
      kinds        = ["engine_pool", "share_policy", "queue_mapping", "config_allowlist"]
      name_prefix  = "${team}-"
      groups       = [team]
      users        = ["etl-${team}"]
      queues       = ["root.${team}.*"]
      pools        = ["shared"]
      min_priority = 100
    }
  }
}

ephemeral "kitsune_token" "finance" {
  role  = "admin"
  scope = local.scopes.finance
}

provider "kitsune" {
  alias = "finance"
  token = ephemeral.kitsune_token.finance.token
}

module "finance" {
  source    = "./team"
  providers = { kitsune = kitsune.finance }

  name              = "finance"
  priority          = 100
  overflow_pool     = kitsune_engine_pool.shared.name
  max_driver_memory = "16g"
}

ephemeral "kitsune_token" "growth" {
  role  = "admin"
  scope = local.scopes.growth
}

provider "kitsune" {
  alias = "growth"
  token = ephemeral.kitsune_token.growth.token
}

module "growth" {
  source    = "./team"
  providers = { kitsune = kitsune.growth }

  name          = "growth"
  priority      = 200
  overflow_pool = kitsune_engine_pool.shared.name
  share_level   = "GROUP"
}
