# Sample Prometheus alert rules. They assume that the scrape job is named "berth".
groups:
  - name: berth
    rules:
      - alert: BerthDown
        expr: max(up{job="berth"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No Berth replica answers, so no server can be placed. GET /readyz says why.
      - alert: BerthFailingRequests
        expr: >
          sum(rate(berth_requests_total{status=~"500|503"}[5m]))
          / sum(rate(berth_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail. Look at /readyz and at the warnings in the log.
      - alert: BerthSlow
        expr: >
          histogram_quantile(0.99, sum by (le) (rate(berth_request_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One request in a hundred takes over a second. The log names the slow ones.
      - alert: BerthRefusingForCapacity
        expr: sum(increase(berth_decisions_total{outcome="refused", cause="capacity"}[30m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Requests are refused for want of room. Run `berth decision list`.
      - alert: BerthDomainNearlyFull
        expr: >
          max by (scope, domain, resource) (
            berth_used{resource=~"VCPU|MEMORY_MB|DISK_GB"} / berth_capacity
          ) > 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource }} is over 90% booked in {{ $labels.scope }} {{ $labels.domain }}."
      - alert: BerthGroupInBreach
        expr: max(berth_groups_in_breach) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A group's hard rule does not hold. Run `berth doctor`.
      - alert: BerthHostsDown
        expr: max(berth_hosts{state="down"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Agents have fallen silent, and their hosts get no new servers. Run `berth doctor`.
