# Workers and the front, on a Kafka with TLS and SCRAM. docs/operations.md makes the secrets.
image:
  repository: registry.example/srmgate
kafka:
  brokers: kafka.example:9093
  caSecret: kafka-ca
worker:
  kafkaSecret: kafka-worker
  fingerprintSecret: srmgate-fingerprints
front:
  enabled: true
  kafkaSecret: kafka-front
  accessSecret: srmgate-access
  tlsSecret: srmgate-tls
