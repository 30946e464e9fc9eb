#!/usr/bin/env bash
# Under 'srdlab exec': runs a command as a server on device 0 and, once that listens on the TCP port,
# as its client on device 1.
#
#     pair.sh PORT SERVER-COMMAND CLIENT-COMMAND
set -eu
SRDLAB_DEVICE=0 timeout 120 bash -c "$2" &
server=$!
until grep -qs ":$(printf %04X "$1") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; do
    kill -0 $server
    sleep 0.02
done
SRDLAB_DEVICE=1 timeout 120 bash -c "$3" || { kill $server && exit 1; }
wait $server
