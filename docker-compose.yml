# PostgreSQL, two nodes and two workers of a sample app. See docs/deploy.md.
#
#   deploy/make-env && docker compose up --wait
name: tierce

x-tierce: &tierce
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 1m

x-node: &node
  <<: *tierce
  environment:
    TIERCE_DATABASE: postgres://tierce:${POSTGRES_PASSWORD:?run deploy/make-env first}@postgres:5432/tierce
    TIERCE_ADMIN_TOKEN: ${TIERCE_ADMIN_TOKEN:?run deploy/make-env first}
  healthcheck:
    <<: *checks
    test: [CMD, tierce, ready]
  depends_on:
    postgres: { condition: service_healthy }

x-worker: &worker
  <<: *tierce
  command: [sample-worker, --tasks]
  # A worker drains for 25 s, and reports for up to 4 s more.
  stop_grace_period: 30s
  depends_on:
    node1: { condition: service_healthy }
    node2: { condition: service_healthy }

x-worker-environment: &worker-environment
  TIERCE_URL: http://node1:7420,http://node2:7420
  TIERCE_TOKEN: ${TIERCE_ADMIN_TOKEN:?run deploy/make-env first}
  TIERCE_WORKER_LISTEN: 0.0.0.0:7430

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tierce
      POSTGRES_DB: tierce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env first}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      # Over TCP, since the server that the image starts to set itself up answers on its socket too.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tierce]

  node1:
    <<: *node
    hostname: node1
    command: [serve, --advertise, "node1:7420"]
    ports: ["127.0.0.1:7420:7420"]

  node2:
    <<: *node
    hostname: node2
    command: [serve, --advertise, "node2:7420"]
    ports: ["127.0.0.1:7421:7420"]

  worker1:
    <<: *worker
    hostname: worker1
    environment:
      <<: *worker-environment
      TIERCE_WORKER_ADVERTISE: worker1:7430
    healthcheck:
      <<: *checks
      test: [CMD, tierce, ready, --worker, "worker1:7430"]

  worker2:
    <<: *worker
    hostname: worker2
    environment:
      <<: *worker-environment
      TIERCE_WORKER_ADVERTISE: worker2:7430
    healthcheck:
      <<: *checks
      test: [CMD, tierce, ready, --worker, "worker2:7430"]

volumes:
  postgres:
