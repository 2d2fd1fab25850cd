# For `promtool test rules`. Each series has one value a minute, and _ is a missing one.
rule_files: [../../examples/fleet/alerts.yaml]
tests:
  - name: a workload's first stop is a loss, and so is its first after the watcher's restart
    interval: 1m
    input_series:
      - series: ebbtide_last_fault_timestamp_seconds{namespace="shop",workload="deployment/web",fault="lost"}
        values: _x20 1200x40 stale _x4 3960x20
    alert_rule_test:
      - {eval_time: 19m, alertname: EbbtideRequestsLost, exp_alerts: []}
      - eval_time: 22m
        alertname: EbbtideRequestsLost
        exp_alerts: &lost
          - exp_labels: {severity: warning, namespace: shop, workload: deployment/web}
            exp_annotations:
              summary: shop/deployment/web cut requests when it stopped
              description: &advice "`ebbtide stops report` says why, and what to do."
      - {eval_time: 22m, alertname: EbbtidePodKilled, exp_alerts: []}
      - {eval_time: 40m, alertname: EbbtideRequestsLost, exp_alerts: []}
      - {eval_time: 70m, alertname: EbbtideRequestsLost, exp_alerts: *lost}

  - name: a stop is killed, and no failed scrape or long silence brings that back
    interval: 1m
    input_series:
      - series: ebbtide_last_fault_timestamp_seconds{namespace="shop",workload="deployment/web",fault="killed"}
        values: _x30 1800x29 stale 1800x20 stale _x400 1800x20
    alert_rule_test:
      - {eval_time: 29m, alertname: EbbtidePodKilled, exp_alerts: []}
      - eval_time: 31m
        alertname: EbbtidePodKilled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: deployment/web}
            exp_annotations:
              summary: shop/deployment/web was killed at the end of its grace period
              description: *advice
      - {eval_time: 62m, alertname: EbbtidePodKilled, exp_alerts: []}
      - {eval_time: 75m, alertname: EbbtidePodKilled, exp_alerts: []}
      - {eval_time: 490m, alertname: EbbtidePodKilled, exp_alerts: []}

  - name: traffic begins to outlast the sleep, and a failed scrape does not end the alert
    interval: 1m
    input_series:
      - series: ebbtide_last_fault_timestamp_seconds{namespace="shop",workload="deployment/web",fault="outlasted_sleep"}
        values: _x70 4200x4 stale 4200x70
    alert_rule_test:
      - {eval_time: 69m, alertname: EbbtideTrafficOutlastsSleep, exp_alerts: []}
      - eval_time: 75m
        alertname: EbbtideTrafficOutlastsSleep
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: deployment/web}
            exp_annotations:
              summary: shop/deployment/web still had traffic when its sleep ended
              description: Its balancer may have become slower. `ebbtide stops report` says which sleep it needs.
      - {eval_time: 135m, alertname: EbbtideTrafficOutlastsSleep, exp_alerts: []}

  - name: the watch is down briefly, then for long, and then the watcher is gone
    interval: 1m
    input_series:
      - {series: ebbtide_watch_up, values: 1x9 0x3 1x9 0x19 1x9}
    alert_rule_test:
      - {eval_time: 13m, alertname: EbbtideNotWatching, exp_alerts: []}
      - eval_time: 40m
        alertname: EbbtideNotWatching
        exp_alerts: &not_watching
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No watcher is recording stops
              description: The watcher is down, is not scraped, or cannot watch the pods or write its record. See its log.
      - {eval_time: 50m, alertname: EbbtideNotWatching, exp_alerts: []}
      - {eval_time: 75m, alertname: EbbtideNotWatching, exp_alerts: *not_watching}
