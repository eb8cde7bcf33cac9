import {
  to = kitsune_queue_mapping.analysts
  id = "analysts"
}
