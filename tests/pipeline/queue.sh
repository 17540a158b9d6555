#!/usr/bin/env bash
# Stands in for the commands of the queue in $QUEUE_SYSTEM, under each command's name, and answers in its words.
# A job starts at once, in a process group whose id is the job's. Files in $QUEUE_FOLDER change that:
# "down" makes every command fail, and with "hold" a job only waits.
command=$(basename "$0")
jobs=$QUEUE_FOLDER/jobs

refuse() {
    echo "$command: error: $1" >&2
    exit "${2:-1}"
}

running() {
    for job in $(cat "$jobs"); do
        ps -o stat= -p "$job" | grep -qv Z && echo "$job"
    done
}

[ -e "$QUEUE_FOLDER/down" ] && refuse "Socket timed out on send/recv operation"
echo "Your home folder is 85% full. Maintenance on 2030.01.02:"

case $command in
sbatch | qsub | bsub)
    if [ "$command" = bsub ]; then script=$(cat); else script=$(cat "$1"); fi
    grep -qE -- '-[pq] absent' <<<"$script" && refuse "no such queue: absent"
    [ -e "$QUEUE_FOLDER/hold" ] && script="exec sleep 600"
    set -m
    bash -c "$script" </dev/null >/dev/null 2>&1 &
    echo $! >>"$jobs"
    case $QUEUE_SYSTEM in
    slurm) echo "Submitted batch job $!" ;;
    pbs) echo "$!.head-1.example" ;;
    sge) echo "Your job $! (\"distrec\") has been submitted" ;;
    lsf) echo "Job <$!> is submitted to default queue <normal>." ;;
    esac
    ;;
squeue | qstat | bjobs)
    left=$(running)
    [ -z "$left" ] && [ "$command" = bjobs ] && echo "No unfinished job found" >&2 && exit 255
    for job in $left; do
        case $QUEUE_SYSTEM in
        slurm) echo "$job" ;;
        pbs) echo "$job.head-1* me       workq    distrec-w*    --    1   1    2gb 01:00 Q   -- " ;;
        sge) echo "  $job 0.50000 distrec-wo me           qw    01/02/2030 10:00:00                        1" ;;
        lsf) echo "$job    me      PEND  normal     head-1         -        distrec-worker Jan  2 10:00" ;;
        esac
    done
    ;;
scancel | qdel | bkill)
    for job in "$@"; do
        grep -qx "${job%%.*}" "$jobs" && kill -KILL -- "-${job%%.*}"  # only its own jobs
    done
    ;;
esac
