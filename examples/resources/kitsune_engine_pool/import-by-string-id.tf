import {
  to = kitsune_engine_pool.interactive
  id = "interactive"
}
