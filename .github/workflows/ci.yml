name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests use Debian 12's servers, and make namespaces.
    container:
      image: debian:bookworm
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git zstd
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ebbtide
            ~/.cache/ccache
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # Hosted runners have cgroup v2, where the lab cannot start: see the cluster job.
      - run: scripts/test unit simulation sanitize process package docs fuzz
      - run: scripts/lint

  cluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: ebbtide
      - run: sudo apt-get update && sudo apt-get install --yes busybox-static etcd-client etcd-server gunicorn haproxy nginx pgbouncer postgresql python3-cryptography python3-psutil python3-pytest python3-yaml redis-server ruby-sidekiq
      - run: scripts/build-static --zig
      # Left out: the tests that start a lab with other feature gates.
      - run: >-
          sudo env "PATH=$PATH" CI=true TEST_EBBTIDE=dist/linux-amd64/ebbtide
          /usr/bin/python3 -m pytest tests/cluster -k 'not with_the_gate and not fleet'
          "--kubeconfig=$HOME/.kube/config" --kind-cluster=ebbtide
