# ebbtide as a preStop hook. The image's entrypoint starts nginx, which stays PID 1.
#
#   kubectl apply -f site.yaml -f hook.yaml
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
          args: [nginx, -c, /etc/web/nginx.conf]
          ports: [{name: http, containerPort: 8080}]
          lifecycle:
            preStop:
              exec:
                # Returns after 10s, or your --sleep, or later if clients need it. The kubelet then
                # signals nginx.
                command:
                  [/ebbtide, drain, --preset=auto, --grace-period=30s, --mark-file=/tmp/draining]
          readinessProbe:
            exec:
              # Also removes the mark that a restarted container finds in /tmp.
              command:
                [/ebbtide, ready, --mark-file=/tmp/draining, "--ready-url=http://127.0.0.1:8080/"]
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
