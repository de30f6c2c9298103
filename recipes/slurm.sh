#!/usr/bin/env bash
# Runs a sweep as a Slurm array, merges the shards in a last job, and exits as the merge did.
#
#   recipes/slurm.sh OUT SHARDS [ARGUMENT OF mirrorsim chaos]...
#   recipes/slurm.sh out/nightly 50 --seeds 1..100000
#
# Every node must see OUT, the scenarios and $MIRRORSIM (by default, mirrorsim on the PATH).
# sbatch takes SBATCH_PARTITION, SBATCH_ACCOUNT and SBATCH_TIMELIMIT from the environment.
#SBATCH --ntasks=1
set -euo pipefail

fail() {
  printf 'slurm.sh: %s\n' "$*" >&2
  exit 2
}

# The jobs are this same script. mirrorsim takes its shard from the array's variables.
case ${1:-} in
--run-shard)
  exec "$MIRRORSIM" chaos --jobs "${SLURM_CPUS_PER_TASK:-1}" --out "$2/shard-$SLURM_ARRAY_TASK_ID" \
    "${@:3}"
  ;;
--merge)
  # A shard that died has no summary, and merge then names it as missing.
  summaries=("$2"/shard-*/summary.json)
  exec "$MIRRORSIM" merge --out "$2/merged" "${summaries[@]%/summary.json}"
  ;;
esac

[[ $# -ge 2 && $2 =~ ^[1-9][0-9]*$ ]] || fail "usage: slurm.sh OUT SHARDS [ARGUMENT]..."
MIRRORSIM=$(command -v "${MIRRORSIM:-mirrorsim}") || fail "set MIRRORSIM to the program's path"
export MIRRORSIM
out=$(realpath --canonicalize-missing -- "$1")
[[ ! -e $out ]] || fail "$out exists, and old shards must not mix with new ones"
mkdir -p "$out/logs"
logs=${out//%/%%}/logs # Slurm expands % in these names

array=$(sbatch --parsable --job-name=mirrorsim --array="0-$(($2 - 1))" --export=ALL \
  --cpus-per-task="${CPUS_PER_SHARD:-1}" --output="$logs/shard-%a.log" \
  "$0" --run-shard "$out" "${@:3}")
array=${array%%;*}
echo "Submitted the array $array. The merged sweep will be in $out/merged." >&2

# Shards that find failures exit with 1, so the merge follows them however they end.
status=0
sbatch --quiet --wait --job-name=mirrorsim-merge --dependency="afterany:$array" --export=ALL \
  --output="$logs/merge.log" "$0" --merge "$out" || status=$?
cat "$out/logs/merge.log"
exit "$status"
