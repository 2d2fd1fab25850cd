# ebbtide as the entrypoint.
#
#   kubectl apply -f site.yaml -f wrapper.yaml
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
      terminationGracePeriodSeconds: 30 # --deadline 20s, then 8s for nginx to exit
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          image: nginx-ebbtide:1.28 # from ../Dockerfile; push it to your own registry
          command: [/ebbtide, run, --preset=nginx, --mark-file=/tmp/draining, --]
          args: [nginx, -c, /etc/web/nginx.conf]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe:
            httpGet: {port: http}
            periodSeconds: 2 # a probe looks like a client: keep this above --settle, 1s
          volumeMounts:
            - {name: config, mountPath: /etc/web}
            - {name: tmp, mountPath: /tmp}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
      volumes:
        - {name: config, configMap: {name: web}}
        - {name: tmp, emptyDir: {}}
