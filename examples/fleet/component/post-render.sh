#!/bin/sh
# A Helm post-renderer: passes the manifests on standard input through this Kustomize component.
#
#   helm upgrade --install shop vendor/shop --post-renderer ./post-render.sh    # Helm 3
#   helm upgrade --install shop vendor/shop --post-renderer ebbtide             # Helm 4
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

cp -R "$(dirname "$0")/." "$work/ebbtide"
cat >"$work/chart.yaml"
echo '{resources: [chart.yaml], components: [ebbtide]}' >"$work/kustomization.yaml"
kustomize build --enable-alpha-plugins --enable-exec "$work"
