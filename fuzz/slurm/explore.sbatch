#!/usr/bin/env bash
# 'srdlab explore' as a job array. Each task takes SEEDS seeds of its own, and reports in FOLDER/TASK.
#
#     sbatch --array=0-99 fuzz/slurm/explore.sbatch FOLDER SEEDS [OPTION...]
#     srdlab merge FOLDER/* --out all
#
# Submit it from a built checkout that the nodes share, or name the program in $SRDLAB.
#SBATCH --job-name=srdlab-explore
set -euo pipefail
folder=$1 seeds=$2
shift 2
exec "${SRDLAB:-build/bin/srdlab}" explore --seed $((1 + SLURM_ARRAY_TASK_ID * seeds)) --seeds "$seeds" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}" --out "$folder/$SLURM_ARRAY_TASK_ID" "$@"
