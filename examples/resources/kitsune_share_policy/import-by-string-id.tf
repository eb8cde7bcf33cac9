import {
  to = kitsune_share_policy.analysts
  id = "analysts"
}
