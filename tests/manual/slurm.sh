#!/usr/bin/env bash
# Runs recipes/slurm.sh on a real one-node Slurm, and holds the result against one plain sweep.
# Run it by hand, as root, after a build. It needs Debian's slurmctld, slurmd, slurm-client, munge,
# iproute2 and jq, and uses none of their services: its own daemons keep their files in a temporary
# folder, and listen in a network namespace that has only loopback.
set -euo pipefail
self=$(realpath "${BASH_SOURCE[0]}")
root=${self%/tests/manual/*}
export MIRRORSIM=${MIRRORSIM_BIN:-$root/build/bin}/mirrorsim

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  tail -n 15 "${folder:-/nonexistent}"/*.log >&2 2>/dev/null || true
  exit 1
}

if [[ ${1:-} != --in-namespace ]]; then
  for program in slurmctld slurmd sbatch munged mungekey ip jq "$MIRRORSIM"; do
    command -v "$program" >/dev/null || fail "$program is missing"
  done
  exec unshare --net "$self" --in-namespace
fi
[[ $(ip -oneline address) == "" ]] || fail "this is not a new network namespace"
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 alone does not count as IPv4.
ip address add 127.0.0.2/8 dev lo

folder=$(mktemp -d)
daemons=()
export SLURM_CONF=$folder/slurm.conf

await() {
  for _ in {1..300}; do
    "$@" && return
    sleep 0.2
  done
  return 1
}

has_idle_node() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; }
has_no_jobs() { [[ -z $(squeue --noheader 2>/dev/null) ]]; }

stop() {
  set +e
  if ((${#daemons[@]} == 3)); then
    scancel --quiet --partition=test
    await has_no_jobs
  fi
  for pid in "${daemons[@]}"; do
    kill "$pid" && wait "$pid"
  done
  rm -rf "$folder"
}
trap stop EXIT

start_daemon() {
  "$@" >"$folder/$1.log" 2>&1 &
  daemons=($! "${daemons[@]}")
}

start_slurm() {
  chmod 755 "$folder"
  mkdir "$folder/state" "$folder/spool"
  cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES MaxTime=5 State=UP
EOF
  mungekey --create --keyfile "$folder/munge.key"
  start_daemon munged --foreground --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
    --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed"
  await test -S "$folder/munge.socket" || fail "munged did not start"
  start_daemon slurmctld -D
  start_daemon slurmd -D -N localhost
  await has_idle_node || fail "the node did not come up"
}

findings() {
  jq --sort-keys 'del(.cpu_seconds, .command, .sweep)' "$1/summary.json"
}

# Usage: check NAME STATUS ARGUMENT...
check() {
  local status=0
  timeout 200 "$root/recipes/slurm.sh" "$1" 4 "${@:3}" >recipe.log || status=$?
  ((status == $2)) || fail "$1: the recipe exited with $status, not $2"
  "$MIRRORSIM" chaos --jobs 1 --out whole "${@:3}" >whole.log 2>&1 || true
  diff <(findings whole) <(findings "$1/merged") || fail "$1: the merged sweep differs"
  [[ $(jq --compact-output .sweep.shards "$1/merged/summary.json") == "[0,1,2,3]" ]] ||
    fail "$1: the shards are not those of the array"
  echo "ok, the same as one sweep: $(head -n 1 recipe.log)"
}

cd "$folder"
start_slurm
sinfo --version
scenario=$root/tests/cli/scenarios/high_epoch.lua
check "100% passing" 0 "$scenario" --seeds 20..31 --require 'lost.max==0'
check failing 1 "$scenario" --seeds 20..31 --bug mirror-epoch-not-bumped
