import {
  to = kitsune_catalog.lake
  id = "lake"
}
