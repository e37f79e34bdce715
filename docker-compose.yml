# PostgreSQL, two nodes and two workers of a sample app. See docs/deploy.md.
#
#   docker compose up --wait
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

x-client: &client
  TIERCE_URL: https://node1:7420,https://node2:7420
  TIERCE_TLS_CA: /run/tierce/ca.pem

x-node: &node
  <<: *tierce
  environment:
    TIERCE_DATABASE: postgres://tierce@localhost/tierce?host=/var/run/postgresql
    TIERCE_TLS_CERT: /var/lib/tierce/tls/node.pem
    TIERCE_TLS_KEY: /var/lib/tierce/tls/node.key
  volumes: ["center:/var/lib/tierce", "socket:/var/run/postgresql"]
  healthcheck:
    <<: *checks
    test: [CMD, tierce, ready]
  depends_on:
    certificates: { condition: service_completed_successfully }
    postgres: { condition: service_healthy }

x-worker: &worker
  <<: *tierce
  entrypoint: [sh, -c, 'TIERCE_TOKEN=$$(cat /run/tierce/token) exec tierce "$$@"', sh]
  command: [sample-worker]
  volumes: ["shop:/run/tierce:ro"]
  healthcheck:
    <<: *checks
    test: [CMD, sh, -c, 'TIERCE_TOKEN=$$(cat /run/tierce/token) tierce ready --worker "$$TIERCE_WORKER_ADVERTISE"']
  # A worker drains for 25 s, and reports for up to 4.5 s more.
  stop_grace_period: 30s
  depends_on:
    shop: { condition: service_completed_successfully }

services:
  # It has no network, and so needs neither TLS nor a password: the one way in is the socket in the nodes' volume.
  postgres:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: tierce
      POSTGRES_DB: tierce
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes: ["postgres:/var/lib/postgresql/data", "socket:/var/run/postgresql"]
    healthcheck:
      <<: *checks
      # Over its own loopback, since the server that the image starts to set itself up answers on the socket too.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tierce]

  # Makes a CA the first time, and renews the nodes' certificate every time.
  certificates:
    <<: *tierce
    restart: "no"
    command: [tls, create, --dir, /var/lib/tierce/tls, --name, node1, node2, localhost, 127.0.0.1]
    volumes: ["center:/var/lib/tierce"]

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

  # The first time, gives the sample app the CA, a token of its own and its tasks.
  shop:
    <<: *tierce
    restart: "no"
    entrypoint: [sh, -euc]
    command:
      - |
        if [ -s /run/tierce/token ]; then exit 0; fi
        umask 077
        cp /var/lib/tierce/tls/ca.pem /run/tierce/ca.pem
        export TIERCE_TOKEN="$$(cat /var/lib/tierce/admin.token)"
        tierce token create shop-workers --role app --app shop > /run/tierce/token
        tierce task create shop/settle --force --call 'billing.settle(date)' \
            --arg '{{slot-1d}}' --cron '*/5 * * * * *' --catch-up none
        tierce task create shop/settle-vip --force --call 'billing.settle(date,int64)' \
            --arg '{{slot}}' --arg 42 --every 8s --catch-up none
        tierce task create shop/sync-stock --force --call 'stock.sync()' --every 15s --tiers '1s*2,3s,10s'
    environment: *client
    volumes: ["center:/var/lib/tierce:ro", "shop:/run/tierce"]
    depends_on:
      node1: { condition: service_healthy }
      node2: { condition: service_healthy }

  worker1:
    <<: *worker
    hostname: worker1
    environment:
      <<: *client
      TIERCE_WORKER_LISTEN: 0.0.0.0:7430
      TIERCE_WORKER_ADVERTISE: worker1:7430

  worker2:
    <<: *worker
    hostname: worker2
    environment:
      <<: *client
      TIERCE_WORKER_LISTEN: 0.0.0.0:7430
      TIERCE_WORKER_ADVERTISE: worker2:7430

volumes:
  postgres:
  socket:
  # admin.token, the CA, and the nodes' certificate.
  center:
  # All that the workers are given: the CA's certificate, and their token.
  shop:
