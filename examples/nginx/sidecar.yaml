# A proxy that outlives its application. As a native sidecar (Kubernetes 1.29), it is signalled
# only after the application has exited, and the application waits for the proxy's clients.
#
#   kubectl apply -f site.yaml -f sidecar.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: proxy}
data:
  haproxy.cfg: |
    listen web
      mode http
      bind :8000
      maxconn 1000
      # Or a keep-alive client would stay to the deadline, and then be answered 503.
      option httpclose
      timeout connect 5s
      timeout client 1m
      timeout server 1m
      server app 127.0.0.1:8080
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: proxy
          image: haproxy:3.2 # unchanged; its STOPSIGNAL is the graceful USR1
          restartPolicy: Always
          args: [haproxy, -W, -db, -f, /etc/proxy/haproxy.cfg]
          ports: [{name: http, containerPort: 8000}]
          volumeMounts:
            - {name: proxy, mountPath: /etc/proxy}
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
      containers:
        - name: nginx
          image: nginx-ebbtide:1.28 # from ../Dockerfile; push it to your own registry
          # The pod's containers share a network, so --port can name the proxy's. The proxy's
          # own connections to nginx say nothing about whether clients are left.
          command:
            [/ebbtide, run, --preset=auto, --grace-period=30s, --order=count-first, --port=8000, --]
          args: [/docker-entrypoint.sh, nginx, -c, /etc/web/nginx.conf]
          readinessProbe:
            httpGet: {port: 8000}
            periodSeconds: 2
          volumeMounts:
            - {name: config, mountPath: /etc/web}
            - {name: tmp, mountPath: /tmp}
          securityContext: *unprivileged
      volumes:
        - {name: config, configMap: {name: web}}
        - {name: tmp, emptyDir: {}}
        - {name: proxy, configMap: {name: proxy}}
