#!/usr/bin/env bash
# Runs both job arrays on a real Slurm of one node. It needs root, and lives in namespaces of its own
# for the network and for processes, so it reaches nothing else and leaves nothing running.
set -euo pipefail
if [ "${1:-}" != inside ]; then
    exec unshare --net --pid --mount-proc --fork --kill-child "$0" inside
fi
ip link set lo up
# Without a second address, the C library takes the host for one that has no IPv4.
ip address add 127.0.0.2/8 dev lo
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
chmod 755 "$folder"
export SLURM_CONF=$folder/slurm.conf

mungekey --create --keyfile "$folder/key"
munged --force --key-file "$folder/key" --socket "$folder/munge" --pid-file "$folder/munged.pid" \
    --log-file "$folder/munged.log" --seed-file "$folder/seed"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
AuthInfo=socket=$folder/munge
SlurmUser=root
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
CONF
slurmctld
slurmd -N node

submit() {
    timeout 600 sbatch --wait --quiet --output "$folder/%x-%a.txt" "$@" || {
        tail -n 20 "$folder"/*.txt "$folder"/*.log >&2
        return 1
    }
}

submit --array=0-3 fuzz/slurm/fuzz.sbatch "$folder/campaign" 5s codec netem
cat "$folder"/srdlab-fuzz-*.txt
for target in codec netem; do
    [ "$(wc -l <"$folder/campaign/$target/runs.jsonl")" = 2 ]
done
submit --array=0-2 fuzz/slurm/explore.sbatch "$folder/explore" 20
build/bin/srdlab merge "$folder"/explore/* --out "$folder/all" | grep ': 60 pass'
echo "Both job arrays ran."
