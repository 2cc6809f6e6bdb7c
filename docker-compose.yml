# On a cluster: REBALANCE_SCHEDULER=tcp://scheduler:8786 docker compose --profile cluster up --build
# As replicas: docker compose --profile replicas up --build proxy, with what docs/deploying.md says to set

x-container: &container
  build: .
  volumes:
    - data:/data
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  restart: unless-stopped

# These publish no port, since whoever reaches one can run code in it.
x-node: &node
  <<: *container
  profiles: [cluster]
  healthcheck:
    disable: true

# Each takes a place of its own in the volume, and they share the stored files there.
x-replica: &replica
  <<: *container
  profiles: [replicas]
  volumes:
    - shared:/data
  environment:
    REBALANCE_DATABASE_URL: postgresql://rebalance@postgres/rebalance
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
    REBALANCE_STORAGE_URL: /data/files
    REBALANCE_API_KEYS: ${REBALANCE_API_KEYS:-}
    REBALANCE_NAMED_KEYS: ${REBALANCE_NAMED_KEYS:-}
    REBALANCE_ALLOWED_CALLBACKS: ${REBALANCE_ALLOWED_CALLBACKS:-}
    REBALANCE_WEBHOOK_SECRET: ${REBALANCE_WEBHOOK_SECRET:-}
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 30s

services:
  rebalance:
    <<: *container
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      # When it is empty the service makes a key and prints it: docker compose logs rebalance
      REBALANCE_API_KEYS: ${REBALANCE_API_KEYS:-}
      REBALANCE_NO_AUTH: ${REBALANCE_NO_AUTH:-}
      REBALANCE_SCHEDULER: ${REBALANCE_SCHEDULER:-}
    # Longer than REBALANCE_DRAIN_SECONDS.
    stop_grace_period: 30s

  scheduler:
    <<: *node
    command: scheduler --host scheduler

  worker-1:
    <<: *node
    command: worker --scheduler tcp://scheduler:8786 --host worker-1

  worker-2:
    <<: *node
    command: worker --scheduler tcp://scheduler:8786 --host worker-2

  replica-1: *replica
  replica-2: *replica

  postgres:
    image: postgres:17
    profiles: [replicas]
    environment:
      POSTGRES_USER: rebalance
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username rebalance
      interval: 2s
      retries: 30
    restart: unless-stopped

  proxy:
    image: nginx:1.28
    profiles: [replicas]
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on: [replica-1, replica-2]
    restart: unless-stopped

volumes:
  data:
  shared:
  records:
