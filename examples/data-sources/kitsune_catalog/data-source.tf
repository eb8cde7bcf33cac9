data "kitsune_catalog" "lake" {
  name = "lake"
}

output "lake_warehouse" {
  value = data.kitsune_catalog.lake.warehouse
}
