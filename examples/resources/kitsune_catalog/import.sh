terraform import kitsune_catalog.lake lake
