# One instance, on SQLite. It needs an API key before it starts: see docs/deploy.md.

services:
  shortener:
    image: ${SHORTENER_IMAGE:-shortener:local}
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      SHORTENER_BASE_URL: ${SHORTENER_BASE_URL:-}
    ports: ["127.0.0.1:${SHORTENER_PORT:-8080}:8080"]
    volumes: ["data:/data"]

volumes:
  data:
