# Prometheus alert rules. They expect a job named kitsune that scrapes each node's admin port.
# Thresholds are starting points: set them by phase to what your users expect.
groups:
  - name: kitsune
    rules:
      - alert: KitsuneDown
        expr: up{job="kitsune"} == 0
        for: 2m
        labels: {severity: critical, layer: gateway}
        annotations: {summary: "{{ $labels.instance }} does not answer. Run kitsune doctor on it."}
      - alert: KitsuneAuditLogFailing
        expr: kitsune_audit_failing == 1
        for: 1m
        labels: {severity: critical, layer: gateway}
        annotations: {summary: "{{ $labels.instance }} cannot write its audit log. Free its disk before its backlog fills."}
      - alert: KitsuneAuditRecordsLost
        expr: increase(kitsune_audit_lost_records_total[15m]) > 0
        labels: {severity: critical, layer: gateway}
        annotations: {summary: "The audit log of {{ $labels.instance }} has a gap."}
      - alert: KitsuneFileDescriptorsLow
        expr: process_open_fds{job="kitsune"} / process_max_fds{job="kitsune"} > 0.8
        for: 5m
        labels: {severity: warning, layer: gateway}
        annotations: {summary: "{{ $labels.instance }} is near its limit on open files."}
      - alert: KitsuneLoginsUnavailable
        expr: sum by (credential) (rate(kitsune_logins_total{outcome="unavailable"}[5m])) > 0
        for: 5m
        labels: {severity: critical, layer: login}
        annotations: {summary: "A server that checks {{ $labels.credential }} logins does not answer."}
      - alert: KitsuneLaunchesFailing
        expr: sum by (pool) (increase(kitsune_engine_launch_seconds_count{outcome!="ready"}[15m])) > 0
        labels: {severity: warning, layer: launch}
        annotations: {summary: "Engines of pool {{ $labels.pool }} fail to start. See kitsune engines --stopped."}
      - alert: KitsuneWaitingForCluster
        expr: max by (pool) (kitsune_engines{state=~"requested|submitted"}) > 0
        for: 5m
        labels: {severity: warning, layer: launch}
        annotations: {summary: "Engines of pool {{ $labels.pool }} are waiting for room. See kitsune engines."}
      - alert: KitsuneEnginesLost
        expr: sum by (pool) (increase(kitsune_engine_stops_total{cause="lost"}[15m])) > 0
        labels: {severity: warning, layer: engine}
        annotations: {summary: "An engine of pool {{ $labels.pool }} died or froze. See kitsune engines --stopped."}
      - alert: KitsuneDriverHeapFull
        expr: max by (pool) (min_over_time(kitsune_engine_max_heap_ratio[10m])) > 0.9
        labels: {severity: warning, layer: engine}
        annotations: {summary: "A driver of pool {{ $labels.pool }} is short of memory. Raise driver_memory or max_replicas."}
      - alert: KitsuneStatementsQueued
        expr: histogram_quantile(0.95, sum by (pool, le) (rate(kitsune_queue_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: warning, layer: limits}
        annotations: {summary: "Statements in pool {{ $labels.pool }} wait over a minute for a turn. See kitsune statements."}
      - alert: KitsuneCatalogSlow
        expr: histogram_quantile(0.95, sum by (pool, le) (rate(kitsune_analysis_seconds_bucket[10m]))) > 5
        for: 10m
        labels: {severity: warning, layer: metastore}
        annotations: {summary: "Resolving tables takes over 5 seconds in pool {{ $labels.pool }}."}
      - alert: KitsuneBackendErrors
        expr: sum by (pool, layer) (rate(kitsune_statements_ended_total{layer=~"metastore|storage|object store|encryption keys"}[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Statements in pool {{ $labels.pool }} fail in the layer {{ $labels.layer }}. See kitsune statements --ended."}
