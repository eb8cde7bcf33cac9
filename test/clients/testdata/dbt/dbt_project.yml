name: payments
profile: kitsune
flags:
  send_anonymous_usage_stats: false
