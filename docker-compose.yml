# For this machine only: Kafka has no TLS or passwords here. docs/operations.md says more.
#
#   docker compose up -d                          the console is at http://127.0.0.1:8080
#   docker compose exec front cat operator-token  prints the token that opens it
#   docker compose --profile monitoring up -d     adds Grafana, at http://127.0.0.1:3000
#   docker compose --profile notify up -d         sends alerts to SRMGATE_SLACK_URL or a webhook
name: srmgate

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-srmgate: &srmgate
  <<: *confined
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]

x-health: &health
  interval: 5s
  timeout: 5s
  start_period: 2m

services:
  # Clients on the host use 127.0.0.1:9092, and other services use kafka:19092.
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports:
      - "127.0.0.1:9092:9092"
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,SERVICES://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,SERVICES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # An early producer would otherwise create the actions topic, with Kafka's own limits.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test:
        - CMD
        - /opt/kafka/bin/kafka-broker-api-versions.sh
        - --bootstrap-server=127.0.0.1:9092
      interval: 10s
      timeout: 20s
      retries: 12

  worker:
    <<: *srmgate
    # A worker exits on any error, and the next one takes up from its last commit.
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      SRMGATE_BROKERS: kafka:19092
      SRMGATE_POLICY: /etc/srmgate/policy.yaml
      # These two come from your shell or an .env file, if they are set there.
      SRMGATE_SECRET: ${SRMGATE_SECRET:-}
      SRMGATE_OLD_SECRETS: ${SRMGATE_OLD_SECRETS:-}
      SRMGATE_METRICS_HOST: 0.0.0.0
      SRMGATE_METRICS_PORT: 9464
    working_dir: /var/lib/srmgate
    # A secret for the fingerprints is made at the first start, and stays in the volume. Once you
    # set SRMGATE_SECRET, it serves only the sessions that began with it.
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        test -s secret || python -c 'import secrets; print(secrets.token_hex(24))' >secret
        export SRMGATE_SECRET="$${SRMGATE_SECRET:-$$(cat secret)}"
        export SRMGATE_OLD_SECRETS="$$(cat secret; printenv SRMGATE_OLD_SECRETS)"
        exec srmgate worker
    volumes:
      - sessions:/var/lib/srmgate
      # The folder: editors replace a file, and a mount of the file would keep the old one.
      - ./deploy/srmgate:/etc/srmgate:ro
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:9464/readyz")

  front:
    <<: *srmgate
    restart: unless-stopped
    depends_on:
      worker: {condition: service_healthy}
    ports:
      - "127.0.0.1:8080:8080"
    environment:
      SRMGATE_BROKERS: kafka:19092
      SRMGATE_POLICY: /etc/srmgate/policy.yaml
      SRMGATE_HOST: 0.0.0.0
      SRMGATE_PORT: 8080
      SRMGATE_TOKENS: agent-token
    working_dir: /var/lib/srmgate
    # Both tokens are made at the first start, and stay in the volume.
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        test -s agent-token || python -c 'import secrets; print(secrets.token_hex(24))' >agent-token
        test -e operators || srmgate operators add admin >operator-token
        exec srmgate serve
    volumes:
      - front:/var/lib/srmgate
      - ./deploy/srmgate:/etc/srmgate:ro
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8080/readyz")

  notify:
    <<: *srmgate
    profiles: [notify]
    restart: unless-stopped
    depends_on:
      worker: {condition: service_healthy}
    environment:
      SRMGATE_BROKERS: kafka:19092
      SRMGATE_NOTIFY_CURSOR: /var/lib/srmgate/notify-cursor
      # These come from your shell or an .env file. Set at least one receiver.
      SRMGATE_SLACK_URL: ${SRMGATE_SLACK_URL:-}
      SRMGATE_WEBHOOK_URL: ${SRMGATE_WEBHOOK_URL:-}
      SRMGATE_WEBHOOK_SECRET: ${SRMGATE_WEBHOOK_SECRET:-}
      SRMGATE_CONSOLE_URL: ${SRMGATE_CONSOLE_URL:-http://127.0.0.1:8080}
    entrypoint: [srmgate, notify]
    volumes:
      - notify:/var/lib/srmgate

  traffic:
    <<: *srmgate
    init: true
    depends_on:
      worker: {condition: service_healthy}
    environment:
      SRMGATE_BROKERS: kafka:19092
    entrypoint: [python, -u, /examples/traffic.py]
    volumes:
      - ./examples:/examples:ro

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports:
      - "127.0.0.1:9090:9090"
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports:
      - "127.0.0.1:3000:3000"
    environment:
      # It has no account, and so no password: a visitor may only look, as at Prometheus.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/srmgate.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  kafka:
  sessions:
  front:
  notify:
  prometheus:
