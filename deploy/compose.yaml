name: skilldesk

x-skilldesk: &skilldesk
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgres://skilldesk:${POSTGRES_PASSWORD:?set it in .env}@postgres/skilldesk
    REDIS_URL: redis://redis
    SKILLDESK_URL: ${SKILLDESK_URL:?set it in .env}
    SKILLDESK_SECRET_KEY: ${SKILLDESK_SECRET_KEY:?set it in .env}
  volumes: ["./skills:/data/skills:ro", "models:/home/skilldesk/.cache"]
  depends_on:
    migrate: {condition: service_completed_successfully}
  stop_grace_period: 30s
  restart: unless-stopped

services:
  migrate:
    <<: *skilldesk
    command: skilldesk migrate
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    restart: "no"
  web:
    <<: *skilldesk
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s
  worker:
    <<: *skilldesk
    command: skilldesk worker
    deploy: {replicas: 2}
  proxy:
    image: nginx:stable
    ports: ["443:443"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro", "./tls:/etc/nginx/tls:ro"]
    depends_on:
      web: {condition: service_healthy, restart: true}
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment: {POSTGRES_USER: skilldesk, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, skilldesk], interval: 2s, retries: 30}
    restart: unless-stopped
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  database:
  models:
