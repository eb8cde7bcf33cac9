terraform {
  required_providers {
    kitsune = {
      source = "registry.terraform.io/kitsune-sql/kitsune"
    }
  }
}

variable "client" {
  type = object({
    user              = string
    groups            = optional(list(string), [])
    proxy_user_groups = optional(list(string), [])
    address           = optional(string)
    url               = optional(any, {})
  })
}

data "kitsune_gateway" "this" {}

data "kitsune_route" "client" {
  user              = var.client.user
  groups            = var.client.groups
  proxy_user_groups = var.client.proxy_user_groups
  address           = var.client.address
  url               = provider::kitsune::jdbc_url(data.kitsune_gateway.this.jdbc_urls[0], var.client.url)
}
