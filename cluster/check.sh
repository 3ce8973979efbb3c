#!/usr/bin/env bash
# Runs the recipe, cancels a task halfway, submits again, and compares every table with EXPECTED,
# the output of both levels from a plain install. With HET_BIDS_IMAGE, this checks the image too.
#
#   cluster/check.sh BIDS_DIR EXPECTED OUT [HET-BIDS OPTION ...]
set -euo pipefail
shopt -s globstar nullglob

bids=$1 expected=$2 out=${3:?usage: cluster/check.sh BIDS_DIR EXPECTED OUT [OPTION ...]}
shift 3
[[ ! -e $out ]] || { echo "error: $out exists. Name a new folder." >&2; exit 64; }
submit() { "$(dirname "$0")/submit.sh" "$bids" "$out" "$@"; }
queued() { squeue --me --noheader --name=het-participant,het-group | grep -q .; }
tables() { (cd "$1" && sha256sum sub-*/**/*.tsv group/**/*.tsv); }

array=$(submit "$@" | sed -E 's/.*array ([0-9]+).*/\1/')
first=$(head -1 "$out"/logs/tasks-*.txt)
# Halfway is when the anatomy is recorded and the diffusion is not.
while queued && ! grep -rqs --include='*_record.json' '"anat/' "$out/$first"; do sleep 0.3; done
scancel "${array}_1"
while queued; do sleep 2; done
grep "^$first.*has not finished" "$out/group/excluded.tsv"
anatomy=$(stat -c %y "$out/$first"/**/anat/*.tsv | sed -n 1p)

submit "$@"
while queued; do sleep 2; done
[[ $anatomy == "$(stat -c %y "$out/$first"/**/anat/*.tsv | sed -n 1p)" ]]
diff <(tables "$expected") <(tables "$out")
echo "The cancelled task kept its anatomy and resumed. All $(tables "$out" | wc -l) tables are the same."
