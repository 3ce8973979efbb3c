#!/usr/bin/env bash
# One job of submit.sh: TASKS_FILE BIDS_DIR OUT LEVEL [HET-BIDS OPTION ...]
set -euo pipefail

tasks=$1 bids=$2 out=$3 level=$4
shift 4
# Stated here, because --cleanenv hides Slurm's variables.
options=(--nprocs "$SLURM_CPUS_PER_TASK" ${SLURM_MEM_PER_NODE:+--mem "$SLURM_MEM_PER_NODE"} "$@")
if [[ $level == participant ]]; then
    read -ra people < <(sed -n "${SLURM_ARRAY_TASK_ID}p" "$tasks")
    options+=(--participant-label "${people[@]}")
fi

command=(het-bids)
if [[ -n ${HET_BIDS_IMAGE:-} ]]; then
    command=(apptainer run --cleanenv --containall --bind "$bids:$bids:ro" --bind "$out" "$HET_BIDS_IMAGE")
fi
exec "${command[@]}" "$bids" "$out" "$level" "${options[@]}"
