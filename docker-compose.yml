# For Compose v2. Put CRITLAB_TOKEN, POSTGRES_PASSWORD and REDIS_PASSWORD in .env, with any other
# setting; docs/deployment.md shows how.
x-critlab: &critlab
  image: critlab
  pull_policy: never # `migrate` builds it, for all
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    CRITLAB_DATABASE_URL: ${CRITLAB_DATABASE_URL:-postgresql://critlab:${POSTGRES_PASSWORD}@postgres:5432/critlab}
    CRITLAB_BROKER_URL: ${CRITLAB_BROKER_URL:-redis://:${REDIS_PASSWORD}@redis:6379/0}
    CRITLAB_ARTIFACTS: ${CRITLAB_ARTIFACTS:-/artifacts}
    CRITLAB_TOKEN: ${CRITLAB_TOKEN:?set it in .env}
    CRITLAB_STOP_SECONDS: ${CRITLAB_STOP_SECONDS:-80} # within a worker's stop_grace_period
  volumes: [artifacts:/artifacts]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *critlab
  command: [critlab, worker]
  stop_grace_period: 90s # time to checkpoint
  healthcheck:
    test: [CMD, critlab, worker, --check]
    start_period: 60s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: critlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, critlab]
      interval: 5s

  redis: # it holds only wake-ups, so it needs no volume
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *critlab
    build:
      context: .
      args: [TORCH]
    pull_policy: build
    command: [critlab, db, upgrade]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *critlab
    command: [critlab, serve, --host, 0.0.0.0, --port, "8000", --processes, "${API_PROCESSES:-1}"]
    ports: ["8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz').raise_for_status()"]
      start_period: 20s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

volumes:
  database:
  artifacts:
