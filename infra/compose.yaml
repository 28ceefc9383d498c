# nodebench on Airflow's CeleryExecutor. See docs/cluster.md.
#
#   python3 infra/generate_env.py
#   docker compose -f infra/compose.yaml up --build --detach
#   docker compose -f infra/compose.yaml run --rm cli backfill demo
name: nodebench

# `setup` builds it. Several services that built one tag would race.
x-image: &image
  image: nodebench
  pull_policy: never
  init: true

x-s3: &s3
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run infra/generate_env.py}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run infra/generate_env.py}
  AWS_ENDPOINT_URL: http://${S3_ADDRESS:-s3:8333}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-nodebench: &nodebench
  <<: *s3
  NODEBENCH_STORE: s3://nodebench/store
  NODEBENCH_TRACKING_URI: http://${MLFLOW_ADDRESS:-mlflow:5000}
  NODEBENCH_MLFLOW_URL: http://127.0.0.1:${MLFLOW_PORT:-5000}
  NODEBENCH_AIRFLOW_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  NODEBENCH_SCHEDULE: ${SCHEDULE:-@weekly}
  NODEBENCH_SCHEDULE_BUDGET: ${SCHEDULE_BUDGET:-}
  NODEBENCH_MIRROR: ${MIRROR:-}
  # A worker runs one trial at a time, so a trial that fits this budget fits its worker.
  NODEBENCH_SLOTS: "1"
  NODEBENCH_MEMORY_GB: ${TRIAL_MEMORY_GB:-4}

# All that a worker knows: no database, and no key that signs a login.
x-worker: &worker
  <<: *nodebench
  MLFLOW_HTTP_REQUEST_MAX_RETRIES: "2"  # Airflow retries a task, and frees its worker meanwhile
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://${AIRFLOW_ADDRESS:-api-server:8080}/execution/
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run infra/generate_env.py}@${REDIS_ADDRESS:-redis:6379}/0
  AIRFLOW__CELERY__RESULT_BACKEND: redis://:${REDIS_PASSWORD}@${REDIS_ADDRESS:-redis:6379}/1
  AIRFLOW__CELERY__WORKER_CONCURRENCY: "1"
  AIRFLOW__CELERY__SYNC_PARALLELISM: "1"
  AIRFLOW__CELERY__OPERATION_TIMEOUT: "30"
  AIRFLOW__LOGGING__REMOTE_LOGGING: "true"
  AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER: s3://nodebench/logs
  AIRFLOW__LOGGING__REMOTE_LOG_CONN_ID: s3
  AIRFLOW_CONN_S3: aws://

x-airflow: &airflow
  <<: *worker
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://nodebench:${POSTGRES_PASSWORD:?run infra/generate_env.py}@${POSTGRES_ADDRESS:-postgres:5432}/airflow
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run infra/generate_env.py}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run infra/generate_env.py}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run infra/generate_env.py}
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  AIRFLOW__CORE__PARALLELISM: "256"
  # A task waits in the queue for as long as the trials ahead of it take.
  AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT: "86400"

x-server: &server
  <<: *image
  restart: unless-stopped
  depends_on:
    setup: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: nodebench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1], interval: 5s, retries: 30}

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}", --appendonly, "yes"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD}"}
    volumes: ["redis:/data"]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 5s, retries: 30}

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # The filer serves objects without credentials, so only the S3 gateway leaves the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=1000
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3
    volumes: ["s3:/data"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"], interval: 5s, retries: 30}

  setup:
    <<: *image
    build: {context: .., dockerfile: infra/Dockerfile}
    command: [python, -m, nodebench.servers.cluster_setup]
    environment: *airflow
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  mlflow:
    <<: *server
    command: [python, -m, mlflow, server]
    env_file: [../mlflow/server.env]
    environment:
      <<: *s3
      MLFLOW_HOST: 0.0.0.0
      MLFLOW_PORT: "5000"
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg://nodebench:${POSTGRES_PASSWORD}@${POSTGRES_ADDRESS:-postgres:5432}/mlflow
      # Artifacts go through the server, so its address is all that a model's user needs.
      MLFLOW_SERVE_ARTIFACTS: "true"
      MLFLOW_ARTIFACTS_DESTINATION: s3://nodebench/artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]

  api-server:
    <<: *server
    command: [python, -m, nodebench.servers.airflow_main, api-server]
    environment:
      <<: *airflow
      AIRFLOW__API__HOST: 0.0.0.0
      AIRFLOW__API__PORT: "8080"
      NODEBENCH_AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD:?run infra/generate_env.py}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]

  scheduler:
    <<: *server
    command: [python, -m, nodebench.servers.airflow_main, scheduler, --skip-serve-logs]
    environment: *airflow

  dag-processor:
    <<: *server
    command: [python, -m, nodebench.servers.airflow_main, dag-processor]
    environment: *airflow

  worker:
    <<: *server
    command: [python, -m, nodebench.servers.airflow_main, celery, worker, --skip-serve-logs, --without-mingle, --without-gossip]
    environment: *worker
    deploy: {replicas: "${WORKERS:-2}"}

  # Serves the model that was MODEL's champion when the service started.
  serve:
    <<: *image
    profiles: [serve]
    restart: unless-stopped
    command: [python, -m, nodebench, serve, "${MODEL:-demo-links}", --host, 0.0.0.0, --port, "5001"]
    environment: *nodebench
    ports: ["127.0.0.1:${SERVE_PORT:-5001}:5001"]

  # The `nodebench` command against this cluster. It reads the folder DATA and writes, as you, to /out.
  cli:
    <<: *image
    profiles: [cli]
    entrypoint: [nodebench]
    working_dir: /data
    user: ${HOST_USER:-1000:1000}
    volumes: ["${DATA:-..}:/data:ro", "${OUT:-../nodebench-out}:/out"]
    environment:
      <<: *nodebench
      HOME: /tmp
      USER: nodebench
      NUMBA_CACHE_DIR: /tmp/numba
      # Every folder is /data in here. This tells two folders' edges.csv apart.
      NODEBENCH_UPLOADER: ${DATA:-..}
      NODEBENCH_AIRFLOW_API: http://${AIRFLOW_ADDRESS:-api-server:8080}
      NODEBENCH_AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD}

configs:
  databases:
    content: |
      CREATE DATABASE airflow;
      CREATE DATABASE mlflow;

volumes: {postgres: {}, redis: {}, s3: {}}
