# `docker compose stop` lets downloads finish, for up to 20s.
services:
  web:
    build: .. # ../Dockerfile: nginx with ebbtide added
    entrypoint: [/ebbtide, run, --preset=nginx, --deadline=20s, --]
    command: [nginx, -g, daemon off;]
    ports: ["127.0.0.1:8080:80"]
    stop_grace_period: 30s # Docker's own 10s would cut the drain short
