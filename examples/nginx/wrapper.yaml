# ebbtide in front of the image's entrypoint.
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
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          image: nginx-ebbtide:1.28 # from ../Dockerfile; push it to your own registry
          # nginx serves for at least 10s after the stop request. --sleep sets that time.
          command: [/ebbtide, run, --preset=auto, --grace-period=30s, --mark-file=/tmp/draining, --]
          # Setting `command` drops the image's own entrypoint, so it is repeated here.
          args: [/docker-entrypoint.sh, nginx, -c, /etc/web/nginx.conf]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe:
            httpGet: {port: http}
            periodSeconds: 2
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
