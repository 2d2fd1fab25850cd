# Removes a Machine's etcd member between its drain and the deletion of its VM. Apply it in the
# Machines' namespace, in a cluster that does not run on those Machines. It serves each one that has
#
#   pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd: ebbtide
#
# among its annotations: put that in the Machines' template, or use `ebbtide machine hold`.
#
#   kubectl create configmap etcd-hook --from-file=remove-etcd-member.sh
#   kubectl create secret generic etcd-client --from-literal=ETCDCTL_ENDPOINTS=https://... \
#     --from-file=ca.crt --from-literal=ETCDCTL_CACERT=/etc/etcd-client/ca.crt  # and so on
#   kubectl apply -f hook.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: etcd-hook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: etcd-hook}
rules:
  # For Gardener the group is machine.sapcloud.io.
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: etcd-hook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: etcd-hook}
subjects: [{kind: ServiceAccount, name: etcd-hook}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: etcd-hook}
spec:
  replicas: 1
  strategy: {type: Recreate} # two at once could remove two members at once
  selector:
    matchLabels: {app: etcd-hook}
  template:
    metadata:
      labels: {app: etcd-hook}
    spec:
      serviceAccountName: etcd-hook
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hook
          image: etcdctl-ebbtide:1 # sh, awk and etcdctl, with ebbtide added by ../Dockerfile
          command:
            - /ebbtide
            - machine
            - hook
            - --provider=cluster-api
            - --purpose=etcd
            - --owner=ebbtide
            - --command-timeout=1m
            - --
          args: [sh, /etc/hook/remove-etcd-member.sh]
          envFrom: [{secretRef: {name: etcd-client}}]
          volumeMounts:
            - {name: script, mountPath: /etc/hook}
            - {name: client, mountPath: /etc/etcd-client}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
      volumes:
        - {name: script, configMap: {name: etcd-hook}}
        - {name: client, secret: {secretName: etcd-client}}
