#!/usr/bin/env bash
# A campaign as a job array. Each task fuzzes one target, in turn, and all share one corpus.
#
#     sbatch --array=0-19 fuzz/slurm/fuzz.sbatch FOLDER TIME [TARGET...]
#
# Submit it from a checkout that the nodes share, after one './dev fuzz' has built what it needs.
#SBATCH --job-name=srdlab-fuzz
set -euo pipefail
folder=$1 time=$2
shift 2
if (($# == 0)); then
    set -- peer network device card codec dissector capture scenario trace netem replies
fi
shift $((SLURM_ARRAY_TASK_ID % $#))
exec python3 fuzz/campaign --out "$folder" --time "$time" --jobs "${SLURM_CPUS_PER_TASK:-1}" "$1"
