# Applies the configuration, asks the gateway what various clients would get, and destroys it again.
# Run it against a gateway of its own. It launches no engine.
run "apply" {}

run "finance_gets_an_engine_each" {
  module {
    source = "./tests/route"
  }
  variables {
    client = { user = "alice", groups = ["staff", "finance"] }
  }
  assert {
    condition     = data.kitsune_route.client.pool == "finance-engines" && data.kitsune_route.client.owner == "alice"
    error_message = "A member of finance must get their own engine in the team's pool."
  }
  assert {
    condition     = data.kitsune_route.client.settings["spark.sql.ansi.enabled"] == "true"
    error_message = "The platform's fixed settings must reach every team."
  }
}

run "growth_shares_one" {
  module {
    source = "./tests/route"
  }
  variables {
    client = { user = "bob", groups = ["growth"] }
  }
  assert {
    condition     = data.kitsune_route.client.share_level == "GROUP" && data.kitsune_route.client.owner == "growth"
    error_message = "Growth must share an engine."
  }
}

run "jobs_choose_their_size_and_queue" {
  module {
    source = "./tests/route"
  }
  variables {
    client = {
      user = "etl-finance"
      url  = { variables = { "spark.yarn.queue" = "root.finance.nightly", "spark.driver.memory" = "16g" } }
    }
  }
  assert {
    condition     = data.kitsune_route.client.share_level == "CONNECTION" && data.kitsune_route.client.queue == "root.finance.nightly"
    error_message = "A job must get an engine to itself, in the queue that it asks for."
  }
}

run "another_teams_queue_is_refused" {
  module {
    source = "./tests/route"
  }
  variables {
    client = { user = "bob", groups = ["growth"], url = { variables = { "spark.yarn.queue" = "root.finance.nightly" } } }
  }
  assert {
    condition     = !data.kitsune_route.client.allowed
    error_message = "Growth must not reach finance's queues."
  }
}

run "suspension_beats_membership" {
  module {
    source = "./tests/route"
  }
  variables {
    client = { user = "alice", groups = ["finance", "suspended"] }
  }
  assert {
    condition     = strcontains(data.kitsune_route.client.refusal, "suspended")
    error_message = "A suspended user must be refused, and told why."
  }
}

run "superset_acts_as_its_user" {
  module {
    source = "./tests/route"
  }
  variables {
    client = {
      user              = "superset"
      address           = "10.20.1.5"
      proxy_user_groups = ["finance"]
      url               = { parameters = { "hive.server2.proxy.user" = "alice" } }
    }
  }
  assert {
    condition     = data.kitsune_route.client.effective_user == "alice" && data.kitsune_route.client.pool == "finance-engines"
    error_message = "Superset must get its user's engine."
  }
}

run "outsiders_are_refused" {
  module {
    source = "./tests/route"
  }
  variables {
    client = { user = "guest" }
  }
  assert {
    condition     = !data.kitsune_route.client.allowed
    error_message = "Someone in no group must be refused."
  }
}
