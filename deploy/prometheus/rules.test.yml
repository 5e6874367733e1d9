# Samples are a minute apart: `1x4` is five samples of 1, and `0+10x4` is 0, 10, 20, 30, 40.
rule_files: [rules.yml]

tests:
  - name: one ready worker is enough, and none is an outage
    interval: 1m
    input_series:
      - {series: 'srmgate_ready{job="srmgate", instance="a"}', values: 1x9 0x9}
      - {series: 'srmgate_ready{job="srmgate", instance="b"}', values: 0x19}
      - {series: 'srmgate_ready{job="srmgate-front", instance="f"}', values: 1x19}
    alert_rule_test:
      - {eval_time: 9m, alertname: SrmgateNotJudging}
      - eval_time: 11m
        alertname: SrmgateNotJudging
        exp_alerts: &outage
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Nothing is judging, so no agent can run a tool."}
      - {eval_time: 4m, alertname: SrmgateNotReady}
      - eval_time: 11m
        alertname: SrmgateNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: srmgate, instance: b}
            exp_annotations: {summary: "b is still recovering, or cannot reach Kafka."}

  - name: workers that vanish are an outage too
    interval: 1m
    input_series:
      - {series: 'srmgate_ready{job="srmgate", instance="a"}', values: 1x4 stale}
      - {series: 'up{job="srmgate", instance="a"}', values: 1x4 0x9}
      - {series: 'up{job="another", instance="z"}', values: 0x14}
    alert_rule_test:
      - {eval_time: 6m, alertname: SrmgateNotJudging, exp_alerts: *outage}
      - {eval_time: 6m, alertname: SrmgateDown}
      - eval_time: 7m
        alertname: SrmgateDown
        exp_alerts:
          - exp_labels: {severity: warning, job: srmgate, instance: a}
            exp_annotations: {summary: a does not answer.}

  - name: one restart is routine, and three are not
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="srmgate", instance="a"}', values: 1x4 2x9}
      - {series: 'process_start_time_seconds{job="srmgate", instance="b"}', values: 1 2 3 4x9}
    alert_rule_test:
      - eval_time: 10m
        alertname: SrmgateRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job: srmgate, instance: b}
            exp_annotations: {summary: b restarted 3 times in 15 minutes.}

  - name: a backlog counts if it lasts, even when its partition moves
    interval: 1m
    input_series:
      - {series: 'srmgate_lag_records{job="srmgate", instance="a", partition="0"}', values: 5000x2 0x9}
      - {series: 'srmgate_lag_records{job="srmgate", instance="a", partition="1"}', values: 2000x2 stale}
      - {series: 'srmgate_lag_records{job="srmgate", instance="b", partition="1"}', values: _x3 3000x9}
    alert_rule_test:
      - eval_time: 6m
        alertname: SrmgateLagging
        exp_alerts:
          - exp_labels: {severity: warning, partition: "1"}
            exp_annotations: {summary: 3000 events wait in partition 1.}

  - name: verdicts turn slow
    interval: 1m
    input_series:
      - {series: 'srmgate_decision_seconds_bucket{job="srmgate", le="1"}', values: 0+100x19 1990+90x19}
      - {series: 'srmgate_decision_seconds_bucket{job="srmgate", le="5"}', values: 0+100x39}
      - {series: 'srmgate_decision_seconds_bucket{job="srmgate", le="+Inf"}', values: 0+100x39}
    alert_rule_test:
      - {eval_time: 19m, alertname: SrmgateSlow}
      - eval_time: 35m
        alertname: SrmgateSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Over 1% of actions wait more than a second for their verdict.}

  - name: the first rejected event is reported, for ten minutes
    interval: 1m
    input_series:
      - {series: 'srmgate_rejected_total{job="srmgate"}', values: 0x4 1x19}
    alert_rule_test:
      - {eval_time: 4m, alertname: SrmgateRejecting}
      - eval_time: 5m
        alertname: SrmgateRejecting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Some events could not be judged.}
      - {eval_time: 16m, alertname: SrmgateRejecting}

  - name: one worker refuses the policy that another takes up
    interval: 1m
    input_series:
      - {series: 'srmgate_policy_refused{job="srmgate", instance="a"}', values: 0x4 1x19}
      - {series: 'srmgate_policy_info{job="srmgate", instance="a", digest="old"}', values: 1x24}
      - {series: 'srmgate_policy_info{job="srmgate", instance="b", digest="old"}', values: 1x4 stale}
      - {series: 'srmgate_policy_info{job="srmgate", instance="b", digest="new"}', values: _x5 1x19}
    alert_rule_test:
      - {eval_time: 4m, alertname: SrmgatePolicyRefused}
      - eval_time: 6m
        alertname: SrmgatePolicyRefused
        exp_alerts:
          - exp_labels: {severity: critical, job: srmgate, instance: a}
            exp_annotations: {summary: "a refused its policy file, and could not restart on it."}
      - {eval_time: 14m, alertname: SrmgatePoliciesDiffer}
      - eval_time: 15m
        alertname: SrmgatePoliciesDiffer
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The workers judge by 2 different policies.}

  - name: a quarter of the actions are blocked
    interval: 1m
    input_series:
      - {series: 'srmgate_decisions_total{job="srmgate", decision="allow", mode="enforce"}', values: 0+30x29}
      - {series: 'srmgate_decisions_total{job="srmgate", decision="block", mode="enforce"}', values: 0+10x29}
    alert_rule_test:
      - eval_time: 20m
        alertname: SrmgateHoldingMuch
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 25% of actions are held or blocked.}

  - name: a few blocks on a quiet night are no flood
    interval: 1m
    input_series:
      - {series: 'srmgate_decisions_total{job="srmgate", decision="block", mode="enforce"}', values: 0+1x29}
    alert_rule_test:
      - {eval_time: 20m, alertname: SrmgateHoldingMuch}

  - name: observe mode holds nothing
    interval: 1m
    input_series:
      - {series: 'srmgate_decisions_total{job="srmgate", decision="block", mode="enforce"}', values: 0x29}
      - {series: 'srmgate_decisions_total{job="srmgate", decision="block", mode="observe"}', values: 0+50x29}
    alert_rule_test:
      - {eval_time: 20m, alertname: SrmgateHoldingMuch}
