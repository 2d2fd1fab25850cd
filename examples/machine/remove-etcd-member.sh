#!/bin/sh
# A command for `ebbtide machine hook`: removes the etcd member that is named after the Machine's
# node, as kubeadm names them. It is safe to repeat. etcdctl takes its endpoints and certificates
# from its own ETCDCTL_ variables.
set -eu

name=${MACHINE_NODE:-$MACHINE_NAME}

# On a line of its own, so that a failure to list is never taken for an absent member.
members=$(etcdctl member list)
id=$(printf '%s\n' "$members" | NAME=$name awk -F ', ' '$3 == ENVIRON["NAME"] { print $1 }')
other_voters=$(printf '%s\n' "$members" | awk -F ', ' -v id="$id" '$1 != id "" && $6 != "true"')

if [ -z "$id" ]; then
  echo "etcd has no member called $name"
elif [ -z "$other_voters" ]; then
  # etcd refuses to remove its last voting member, and failing here would block the deletion of a
  # whole cluster for ever.
  echo "$name is the last member of etcd, which ends with its machine"
else
  etcdctl member remove "$id"
fi
