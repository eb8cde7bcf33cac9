data "kitsune_queue_mapping" "analysts" {
  name = "analysts"
}

output "analysts_queue" {
  value = data.kitsune_queue_mapping.analysts.queue
}
