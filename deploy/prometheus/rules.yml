# docs/operations.md says what to do about each. `promtool test rules rules.test.yml` checks them.
groups:
  - name: srmgate
    rules:
      - alert: SrmgateNotJudging
        expr: absent(srmgate_ready{job="srmgate"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Nothing is judging, so no agent can run a tool.

      - alert: SrmgateDown
        expr: up{job=~"srmgate|srmgate-front"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: SrmgateNotReady
        expr: srmgate_ready{job=~"srmgate|srmgate-front"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is still recovering, or cannot reach Kafka."

      - alert: SrmgateRestarting
        expr: changes(process_start_time_seconds{job=~"srmgate|srmgate-front"}[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 15 minutes."

      - alert: SrmgateLagging
        expr: max by (partition) (srmgate_lag_records{job="srmgate"}) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} events wait in partition {{ $labels.partition }}."

      - alert: SrmgateSlow
        expr: >-
          histogram_quantile(0.99,
            sum by (le) (rate(srmgate_decision_seconds_bucket{job="srmgate"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of actions wait more than a second for their verdict.

      - alert: SrmgateRejecting
        expr: sum(increase(srmgate_rejected_total{job="srmgate"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Some events could not be judged.

      - alert: SrmgatePolicyRefused
        expr: srmgate_policy_refused{job="srmgate"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refused its policy file, and could not restart on it."

      - alert: SrmgatePoliciesDiffer
        expr: count(count by (digest) (srmgate_policy_info{job="srmgate"})) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The workers judge by {{ $value }} different policies."

      # The second test keeps a handful of actions on a quiet night from raising it.
      - alert: SrmgateHoldingMuch
        expr: >-
          sum(rate(srmgate_decisions_total{job="srmgate", mode="enforce", decision!="allow"}[15m]))
            / sum(rate(srmgate_decisions_total{job="srmgate"}[15m])) > 0.2
          and sum(increase(srmgate_decisions_total{job="srmgate"}[15m])) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of actions are held or blocked."
