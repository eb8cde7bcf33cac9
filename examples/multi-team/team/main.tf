terraform {
  required_providers {
    kitsune = {
      source = "registry.terraform.io/kitsune-sql/kitsune"
    }
  }
}

variable "name" {
  description = "The team, which is also the name of its group."
  type        = string
}

variable "priority" {
  description = "Someone in two teams gets the one with the lower priority."
  type        = number
}

variable "overflow_pool" {
  description = "Pool for the team's people when its own is full."
  type        = string
}

variable "share_level" {
  description = "USER for an engine each, GROUP for one between them."
  type        = string
  default     = "USER"
}

variable "max_driver_memory" {
  description = "Largest driver that a member may ask for."
  type        = string
  default     = "4g"
}

locals {
  everyone = { groups = [var.name], users = ["etl-${var.name}"] }
}

resource "kitsune_engine_pool" "this" {
  name          = "${var.name}-engines"
  driver_memory = "2g"
  max_replicas  = 2
  labels        = { team = var.name }
}

resource "kitsune_share_policy" "people" {
  name          = "${var.name}-people"
  priority      = var.priority + 1
  match         = { groups = [var.name] }
  pool          = kitsune_engine_pool.this.name
  fallback_pool = var.overflow_pool
  share_level   = var.share_level
  limits        = { statement_timeout = "15m", max_result_rows = 1000000 }
}

# Each nightly job gets an engine to itself.
resource "kitsune_share_policy" "etl" {
  name        = "${var.name}-etl"
  priority    = var.priority
  match       = { users = ["etl-${var.name}"] }
  pool        = kitsune_engine_pool.this.name
  share_level = "CONNECTION"
  limits      = { statement_timeout = "6h" }
}

resource "kitsune_queue_mapping" "this" {
  name           = "${var.name}-queues"
  priority       = var.priority
  match          = local.everyone
  queue          = "root.${var.name}.default"
  allowed_queues = ["root.${var.name}.*"]
}

resource "kitsune_config_allowlist" "this" {
  name     = "${var.name}-sizes"
  priority = var.priority
  match    = local.everyone
  settings = { "spark.driver.memory" = { max = var.max_driver_memory } }
}
