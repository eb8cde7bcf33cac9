data "kitsune_gateway" "this" {}

output "jdbc_url" {
  value = data.kitsune_gateway.this.jdbc_urls[0]
}
