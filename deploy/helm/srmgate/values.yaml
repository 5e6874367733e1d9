image:
  # Required. Build deploy/Dockerfile, and push it to a registry of your own.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

kafka:
  # Required: HOST:PORT, or several with commas.
  brokers: ""
  topicPrefix: srmgate
  # False sends events in the clear, and allows no credentials.
  tls: true
  # A secret with `ca.crt`, to trust in place of the system's authorities.
  caSecret: ""
  # Or SCRAM-SHA-256, PLAIN or OAUTHBEARER.
  saslMechanism: SCRAM-SHA-512
  # For OAUTHBEARER. Each `kafkaSecret` then holds a client id and its secret.
  oauth: {tokenUrl: "", scope: "", audience: "", extensions: ""}
  # Or, for OAUTHBEARER on Amazon MSK, log in with the IAM role of each `serviceAccountName`.
  mskIamRegion: ""

# The policy file's text: --set-file policy=policy.yaml. Workers take up a change with no restart.
policy: |
  extends: default
# Or a config map of your own, with `policy.yaml`.
policyConfigMap: ""

logFormat: json

worker:
  # No more than there are partitions, which is 8 unless SRMGATE_PARTITIONS made the topics.
  replicas: 2
  # A secret with the `username` and `password` of the workers' Kafka user.
  kafkaSecret: ""
  # A secret with `tls.crt` and `tls.key`, to log in to Kafka with a client certificate.
  kafkaCertSecret: ""
  serviceAccountName: ""
  # Required. A secret with `secret`, a random string that keys the stored fingerprints.
  # To rotate it, list the earlier ones in `old-secrets`: see docs/security.md.
  fingerprintSecret: ""
  storage: {size: 10Gi, className: ""}
  # A worker judges on one core, and large events in child processes, which can take 800 MB.
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  # Any other option, such as SRMGATE_IDLE_DAYS: "14".
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

front:
  enabled: false
  replicas: 2
  # As the workers', for a Kafka user of its own.
  kafkaSecret: ""
  kafkaCertSecret: ""
  serviceAccountName: ""
  # Required. A secret with `tokens`, for agents' hosts, and for the console `operators`.
  accessSecret: ""
  # A secret with `tls.crt` and `tls.key`. Required, unless plainHttp is true.
  tlsSecret: ""
  # Only where a mesh or a proxy encrypts the traffic: plain HTTP shows the tokens.
  plainHttp: false
  # The console's index, which Kafka can rebuild as far back as its retention.
  storage: {size: 10Gi, className: ""}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# Sends alerts to Slack or a webhook. There is one pod, since a second would send each alert again.
notify:
  enabled: false
  # As the workers', for a Kafka user that may read the alerts.
  kafkaSecret: ""
  kafkaCertSecret: ""
  serviceAccountName: ""
  # Required. A secret with `slack-url`, or `webhook-url` and `webhook-secret`, or all three.
  receiversSecret: ""
  # The console's address as analysts reach it. Without it, a message has no link.
  consoleUrl: ""
  # Its position in the alerts topic.
  storage: {size: 1Gi, className: ""}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# For the Prometheus Operator. It names the jobs as deploy/prometheus/rules.yml expects.
podMonitor:
  enabled: false
  labels: {}
  # How to check the front's certificate: the `serverName`, and a `ca` if it is private.
  frontTlsConfig: {}
