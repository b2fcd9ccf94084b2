#!/bin/bash
# Runs a command beside a one-node Slurm with 8 fake GPUs.
# Call it as root under `unshare --net`, so that the daemons can reach nothing but loopback.
set -euo pipefail

ip link set lo up
ip address add 127.0.0.2/8 dev lo # or the resolver finds no usable address

home=$(mktemp -d)
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
daemons=()
finish() {
    scancel --user=root || true
    kill "${daemons[@]}" || true
    wait
    rm -rf "$home"
}
trap finish EXIT

until_true() {
    for _ in $(seq 300); do
        "$@" && return
        sleep 0.2
    done
    cat "$home"/*.log
    return 1
}
is_idle() { [ "$(sinfo --noheader --format=%t | sort -u)" = idle ]; }

for index in $(seq 0 7); do mknod "$home/gpu$index" c 1 3; done
echo "Name=gpu Type=h100 File=$home/gpu[0-7]" > "$home/gres.conf"
echo "CgroupPlugin=cgroup/v1" > "$home/cgroup.conf"

node=$(hostname --short)
export SLURM_CONF=$home/slurm.conf
cat > "$SLURM_CONF" << END
ClusterName=loopback
NodeName=$node NodeAddr=127.0.0.1 CPUs=32 RealMemory=256000 Gres=gpu:h100:8
PartitionName=DEFAULT Nodes=$node State=UP
PartitionName=usual Default=YES
PartitionName=cpus
PartitionName=gpus
# Its jobs preempt the others', which are then cancelled.
PartitionName=urgent PriorityTier=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
JobRequeue=0
KillWait=10
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
# The node claims more than this machine has.
SlurmdParameters=config_overrides
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# Finished jobs stay visible to squeue and scontrol.
MinJobAge=3600
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmUser=root
# A job that is queued again waits until its credential has expired.
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
END

mungekey --create --keyfile="$home/munge.key"
munged --foreground --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munged.pid" --seed-file="$home/munge.seed" &> "$home/munged.log" &
daemons+=($!)
until_true test -S "$home/munge.socket"
for daemon in slurmctld slurmd; do
    "$daemon" -D &> "$home/$daemon.log" &
    daemons+=($!)
done
until_true is_idle

"$@"
