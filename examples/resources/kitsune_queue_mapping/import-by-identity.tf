import {
  to       = kitsune_queue_mapping.analysts
  identity = { name = "analysts" }
}
