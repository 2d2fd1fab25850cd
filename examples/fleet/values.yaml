# Every node must be able to pull this image without a secret. With no tag or digest, the tag is the
# chart's version.
image: ebbtide

# The admission policy. It needs Kubernetes 1.36, or 1.34 with the feature turned on.
policy:
  enabled: true

# `ebbtide stops watch`, for the whole cluster.
watcher:
  enabled: true
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 256Mi}
  # The alert rules as a PrometheusRule, for the Prometheus Operator.
  prometheusRule:
    enabled: false
    labels: {}
