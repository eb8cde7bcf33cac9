import {
  to       = kitsune_share_policy.analysts
  identity = { name = "analysts" }
}
