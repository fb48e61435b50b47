# PostgreSQL, the API and a worker. See docs/deploying.md.
name: logitd

x-logitd: &logitd
  build:
    context: .
    args:
      EXTRAS: dask
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["store:/data"]

x-database: &database
  LOGITD_DATABASE_URL: postgresql://logitd@postgres/logitd
  # Apart from the URL, so that it may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in a .env file}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: logitd
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it is being set up, the server answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=logitd]
      interval: 2s
      retries: 30

  api:
    <<: *logitd
    command: [logitd, serve, --host, 0.0.0.0, --workers, "0"]
    environment:
      <<: *database
      LOGITD_API_KEY: ${LOGITD_API_KEY:-}
      LOGITD_WEBHOOK_URL: ${LOGITD_WEBHOOK_URL:-}
      LOGITD_WEBHOOK_SECRET: ${LOGITD_WEBHOOK_SECRET:-}
    ports: ["127.0.0.1:8000:8000"]
    depends_on: &after-postgres
      postgres: { condition: service_healthy }

  worker:
    <<: *logitd
    command: [logitd, worker, --port, "8000"]
    environment:
      <<: *database
      LOGITD_DASK_ADDRESS: ${LOGITD_DASK_ADDRESS:-}
    networks: [default, dask]
    depends_on: *after-postgres

  # Dask runs any code that reaches it, so it has a network of its own and publishes no port.
  dask-scheduler:
    <<: *logitd
    profiles: [dask]
    command: [dask, scheduler, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    volumes: []
    networks: [dask]
    healthcheck: { disable: true }

  dask-worker:
    <<: *logitd
    profiles: [dask]
    command:
      [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    environment:
      # Dask's default of 64 KB makes glibc map and fault in every temporary array afresh.
      MALLOC_TRIM_THRESHOLD_: "67108864"
      MALLOC_MMAP_THRESHOLD_: "33554432"
    volumes: ["store:/data:ro"]
    networks: [dask]
    healthcheck: { disable: true }
    depends_on: [dask-scheduler]
    deploy: { replicas: 2 }

networks:
  dask: { internal: true }

volumes:
  database:
  store:
