# One machine, with a single Kafka node that only these containers can reach. See docs/reference/operations.md.
x-role: &role
  image: fallwatch:cpu
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {core: 0}
  stop_grace_period: 15s
  depends_on:
    kafka: {condition: service_healthy}
  environment:
    FALLWATCH_SITE: /etc/fallwatch/site.toml
  volumes: ["./site:/etc/fallwatch:ro"]

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With no replica to fall back on, a message is on the disk before it is acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
      interval: 5s
      retries: 30

  ingest:
    <<: *role
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [run, --role, ingest]

  score:
    <<: *role
    command: [run, --role, score]

  notes:
    <<: *role
    command: [run, --role, notes]

  deliver:
    <<: *role
    command: [run, --role, deliver]

  gateway:
    <<: *role
    command: [run, --role, gateway]
    ports: ["127.0.0.1:2575:2575"]

  board:
    <<: *role
    profiles: [board]
    command: [run, --role, board]
    volumes: ["./site:/etc/fallwatch:ro", "board:/var/lib/fallwatch"]
    ports: ["127.0.0.1:8480:8480"]

  cds:
    <<: *role
    profiles: [cds]
    command: [run, --role, cds]
    volumes: ["./site:/etc/fallwatch:ro", "cds:/var/lib/fallwatch"]
    ports: ["127.0.0.1:8490:8490"]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

volumes:
  kafka:
  board:
  cds:
  prometheus:
