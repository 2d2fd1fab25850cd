#!/bin/sh
# Takes one pod of hook.yaml out of service and leaves nginx running, to be inspected.
# The mark file fails the readiness probe until the container restarts or the pod is deleted.
#
#   manual-drain.sh POD [--namespace NAME]
#
# The probe has to fail three times, 2s apart, before the Service lets go. The sleep
# allows for that.
exec kubectl exec "$@" -- \
  /ebbtide drain --mark-file=/tmp/draining --sleep=8s --deadline=1m --json
