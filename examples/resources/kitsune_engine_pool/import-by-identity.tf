import {
  to       = kitsune_engine_pool.interactive
  identity = { name = "interactive" }
}
