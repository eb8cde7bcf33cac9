import {
  to       = kitsune_catalog.lake
  identity = { name = "lake" }
}
