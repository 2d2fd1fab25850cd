# Prometheus alert rules for the metrics of `ebbtide stops watch`.
#
# A workload's counters appear with its first stop, and increase() does not see a series' first
# value. So each rule also counts a series that did not exist at the start of its window.
groups:
  - name: ebbtide
    rules:
      - alert: EbbtideRequestsLost
        expr: >-
          sum by (namespace, workload) (
            (ebbtide_stops_total{result="lost"} unless ebbtide_stops_total offset 15m)
            or increase(ebbtide_stops_total{result="lost"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} cut requests when it stopped"
          description: "`ebbtide stops report` says why, and what to do."

      - alert: EbbtidePodKilled
        expr: >-
          sum by (namespace, workload) (
            (ebbtide_stops_total{result="killed"} unless ebbtide_stops_total offset 15m)
            or increase(ebbtide_stops_total{result="killed"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} was killed at the end of its grace period"
          description: "`ebbtide stops report` says why, and what to do."

      - alert: EbbtideStopsUnsure
        expr: >-
          sum by (namespace, workload) (
            (ebbtide_stops_total{result="unsure"} unless ebbtide_stops_total offset 1h)
            or increase(ebbtide_stops_total{result="unsure"}[1h])
          ) >= 3
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} had three or more unsure stops in an hour"
          description: "`ebbtide stops report` says why, and what to do."

      - alert: EbbtideNotWatching
        expr: absent(ebbtide_watch_up == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No watcher is recording stops
          description: The watcher is down, is not scraped, or cannot watch the pods. See its log.
