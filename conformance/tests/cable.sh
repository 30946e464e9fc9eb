#!/usr/bin/env bash
# Joins this namespace to a new one by the veth pair near and far, and runs srdlab with its IUT there.
#
#     cable.sh NEAR_COMMANDS FAR_COMMANDS ADAPTER SRDLAB ARGUMENT...
#
# Run it in namespaces of its own for the network and for processes.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
near=$1 far=$2 adapter=$3
shift 3

unshare --net sleep infinity &
holder=$!
while [ "$(readlink /proc/$holder/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do
    sleep 0.01
done
ip link set lo up
ip link add near type veth peer name far netns $holder
eval "$near"
nsenter --target $holder --net sh -ec "ip link set lo up; ip link set far up; $far"
"$@" --iut "exec nsenter --target $holder --net ${adapter@Q}"
