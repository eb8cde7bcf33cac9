data "kitsune_engine_pool" "interactive" {
  name = "interactive"
}

output "interactive_driver_memory" {
  value = data.kitsune_engine_pool.interactive.driver_memory
}
