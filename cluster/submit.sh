#!/usr/bin/env bash
# Submits the participant level as a Slurm array, then the group level. Run it again to resume.
#
#   [HET_BIDS_IMAGE=het_bids.sif] cluster/submit.sh BIDS_DIR OUT [HET-BIDS OPTION ...]
set -euo pipefail

MINUTES_PER_PERSON=30
PARTICIPANT_REQUEST=(--cpus-per-task=1 --mem=4G)
GROUP_REQUEST=(--cpus-per-task=2 --mem=8G --time=4:00:00)
# Slurm's default limit. With more people than this, each task takes several.
MAX_TASKS=1000

fail() { echo "error: $1" >&2; exit 64; }

(($# >= 2)) || fail "usage: $0 BIDS_DIR OUT [HET-BIDS OPTION ...]"
bids=$(realpath -m "$1") out=$(realpath -m "$2")
shift 2
people=("$bids"/sub-*/)
[[ -d ${people[0]} ]] || fail "$bids has no sub-* folders. Name the root of a BIDS dataset."
[[ $out/ != "$bids"/* || $out/ == "$bids"/derivatives/* ]] ||
    fail "$out is inside the input dataset. Choose a folder outside it."
[[ $* != *--participant[-_]label* ]] || fail "the array chooses the people. Leave that option out."
if [[ -n ${HET_BIDS_IMAGE:-} ]]; then
    [[ -e $HET_BIDS_IMAGE ]] || fail "$HET_BIDS_IMAGE does not exist. Check HET_BIDS_IMAGE."
else
    command -v het-bids >/dev/null || fail "no het-bids here. Activate it, or set HET_BIDS_IMAGE."
fi

# A line per task, written now, so that a person added later cannot shift the tasks.
mkdir -p "$out/logs"
tasks=$(mktemp "$out/logs/tasks-XXXXXX.txt")
per_task=$(((${#people[@]} + MAX_TASKS - 1) / MAX_TASKS))
printf '%s\0' "${people[@]}" | xargs -0 basename -a | xargs -d '\n' -n "$per_task" >"$tasks"

job=$(dirname "$(realpath "$0")")/job.sbatch
logs=${out//%/%%}/logs
array=$(sbatch --parsable --job-name=het-participant --array="1-$(wc -l <"$tasks")" \
    "${PARTICIPANT_REQUEST[@]}" --time=$((MINUTES_PER_PERSON * per_task)) \
    --output="$logs/participant-%A_%a.log" "$job" "$tasks" "$bids" "$out" participant "$@")
# A few failed people must not hold up the rest; group lists them in excluded.tsv.
group=$(sbatch --parsable --job-name=het-group --dependency="afterany:${array%%;*}" \
    "${GROUP_REQUEST[@]}" --output="$logs/group-%j.log" "$job" "$tasks" "$bids" "$out" group "$@")
echo "Submitted ${#people[@]} people as array $array, then group job $group. Logs: $out/logs"
