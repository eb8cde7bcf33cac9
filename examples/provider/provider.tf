terraform {
  required_providers {
    kitsune = {
      source = "registry.terraform.io/kitsune-sql/kitsune"
    }
  }
}

# Reads KITSUNE_ENDPOINT and KITSUNE_TOKEN.
provider "kitsune" {}
