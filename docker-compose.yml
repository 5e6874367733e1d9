# One Kafka broker and one worker, for this machine only: Kafka has no TLS or passwords here.
# Clients on the host use 127.0.0.1:9092, and other services use kafka:19092.
name: srmgate

services:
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
    build:
      context: .
      dockerfile: deploy/Dockerfile
    # A worker exits on any error, and the next one takes up from its last commit.
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      kafka:
        condition: service_healthy
    environment:
      SRMGATE_BROKERS: kafka:19092
    volumes:
      - sessions:/var/lib/srmgate
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  kafka:
  sessions:
