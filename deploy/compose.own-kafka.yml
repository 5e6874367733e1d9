# Runs the worker and the front on a Kafka of your own. deploy/README.md says how to use it.
#
# KAFKA_LOGINS is a folder with `worker/`, `front/` and, for that profile, `notify/` in it. Each has
# a file `env` with that service's login variables, and any files that they name, which appear under
# /etc/kafka-login.
services:
  kafka:
    profiles: [local-kafka]
  traffic:
    profiles: [local-kafka]

  worker:
    depends_on: !reset {}
    environment: &cluster
      SRMGATE_BROKERS: ${SRMGATE_BROKERS:?Set it to HOST:PORT}
      SRMGATE_TOPIC_PREFIX: ${SRMGATE_TOPIC_PREFIX:-srmgate}
    env_file: ${KAFKA_LOGINS:?Set it to the folder of the logins}/worker/env
    volumes:
      - ${KAFKA_LOGINS}/worker:/etc/kafka-login:ro

  front:
    environment: *cluster
    env_file: ${KAFKA_LOGINS}/front/env
    volumes:
      - ${KAFKA_LOGINS}/front:/etc/kafka-login:ro

  notify:
    environment: *cluster
    env_file: ${KAFKA_LOGINS}/notify/env
    volumes:
      - ${KAFKA_LOGINS}/notify:/etc/kafka-login:ro
