action "kitsune_recycle_pool" "interactive" {
  config {
    pool = "interactive"
  }
}

# Recycles the pool whenever the release changes. To do it now:
#   terraform apply -invoke=action.kitsune_recycle_pool.interactive
resource "terraform_data" "udf_release" {
  input = "2.4.0"

  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.kitsune_recycle_pool.interactive]
    }
  }
}
