# Prometheus alert rules for the metrics of `ebbtide stops watch`.
#
# The rules read the time of a workload's latest fault. A counter would not do: increase() misses a
# series' first value, and cannot tell a 1 from before the watcher's restart from a 1 after it.
# max_over_time carries an alert across a failed scrape.
groups:
  - name: ebbtide
    rules:
      - alert: EbbtideRequestsLost
        expr: >-
          max by (namespace, workload) (
            max_over_time(ebbtide_last_fault_timestamp_seconds{fault="lost"}[15m])
          ) > time() - 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} cut requests when it stopped"
          description: "`ebbtide stops report` says why, and what to do."

      - alert: EbbtidePodKilled
        expr: >-
          max by (namespace, workload) (
            max_over_time(ebbtide_last_fault_timestamp_seconds{fault="killed"}[15m])
          ) > time() - 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} was killed at the end of its grace period"
          description: "`ebbtide stops report` says why, and what to do."

      - alert: EbbtideTrafficOutlastsSleep
        expr: >-
          max by (namespace, workload) (
            max_over_time(ebbtide_last_fault_timestamp_seconds{fault="outlasted_sleep"}[1h])
          ) > time() - 60 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} still had traffic when its sleep ended"
          description: "Its balancer may have become slower. `ebbtide stops report` says which sleep it needs."

      - alert: EbbtideNotWatching
        expr: absent(ebbtide_watch_up == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No watcher is recording stops
          description: The watcher is down, is not scraped, or cannot watch the pods or write its record. See its log.
