{{- if .Values.watcher.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: ebbtide-stops, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ebbtide-stops}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # Only the Warning Events need these. A ReplicaSet has its Deployment's UID, by which
  # `kubectl describe` finds an Event.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ebbtide-stops}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ebbtide-stops}
subjects:
  - {kind: ServiceAccount, name: ebbtide-stops, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ebbtide-stops, namespace: {{ .Release.Namespace | quote }}}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ebbtide-stops}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ebbtide-stops, ebbtide/inject: "false"}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      serviceAccountName: ebbtide-stops
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watch
          image: {{ include "ebbtide.image" . | quote }}
          args: [stops, watch, --all-namespaces, --metrics-port=9464, --log-format=json]
          ports: [{name: metrics, containerPort: 9464}]
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.watcher.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
---
apiVersion: v1
kind: Service
metadata:
  name: ebbtide-stops
  namespace: {{ .Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: ebbtide-stops}
spec:
  selector: {app.kubernetes.io/name: ebbtide-stops}
  ports: [{name: metrics, port: 9464, targetPort: metrics}]
{{- end }}
