data "kitsune_engines" "interactive" {
  pool = "interactive"
}

output "sessions_by_engine" {
  value = { for engine in data.kitsune_engines.interactive.engines : engine.id => engine.sessions }
}
