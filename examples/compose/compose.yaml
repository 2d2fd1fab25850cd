# `docker compose stop` lets downloads finish, for up to 28s.
services:
  web:
    build: .. # ../Dockerfile: nginx with ebbtide added
    # Setting `entrypoint` drops the image's own entrypoint and command, so both are repeated here.
    entrypoint: [/ebbtide, run, --preset=auto, --grace-period=30s, --, /docker-entrypoint.sh]
    command: [nginx, -g, daemon off;]
    ports: ["127.0.0.1:8080:80"]
    stop_grace_period: 30s # Docker's own 10s would cut the drain short
