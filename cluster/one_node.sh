#!/usr/bin/env bash
# Starts a private one-node Slurm, runs a command against it, and stops it. Run it as root.
# Needs Debian's slurmctld, slurmd, slurm-client and munge.
#
#   cluster/one_node.sh COMMAND [ARGUMENT ...]
set -euo pipefail

: "${1:?usage: cluster/one_node.sh COMMAND [ARGUMENT ...]}"
state=$(mktemp -d)
chmod 755 "$state"
export SLURM_CONF=$state/slurm.conf
stop() {
    timeout 10 scancel --partition=main || true
    jobs -p | xargs -r kill
    wait
    rm -rf "$state"
}
trap stop EXIT

node=$(hostname -s)
cat >"$SLURM_CONF" <<EOF
ClusterName=het_bids
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=4096
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(env -u OMP_NUM_THREADS nproc) RealMemory=$(awk '/MemTotal/ {print int($2 / 1024)}' /proc/meminfo)
PartitionName=main Nodes=ALL Default=YES
EOF

mungekey --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --seed-file "$state/munged.seed" 2>"$state/log" &
sleep 1
slurmctld -D 2>>"$state/log" &
slurmd -D 2>>"$state/log" &
timeout 60 bash -c 'until sinfo -h -t idle -o %N | grep -q .; do sleep 1; done' ||
    { cat "$state/log" >&2; exit 1; }
"$@"
