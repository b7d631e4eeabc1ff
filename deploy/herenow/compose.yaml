# One instance, on SQLite. It needs an API key before it starts: see docs/deploy.md.

services:
  herenow:
    image: ${HERENOW_IMAGE:-herenow:local}
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:${HERENOW_PORT:-8081}:8081"]
    volumes: ["data:/data"]

volumes:
  data:
