apiVersion: v1
kind: ConfigMap
metadata:
  name: ebbtide
  annotations:
    config.kubernetes.io/function: "exec: {path: ./inject.py}"
data:
  image: ebbtide:0.1.0 # push it to your own registry
