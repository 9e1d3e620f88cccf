#!/bin/bash
# Trains on all of a job's tasks, and carries on in a new job when the time limit comes.
#
#     sbatch experiments/slurm.sh RUN_FOLDER PRESET [KEY=VALUE ...]
#
# Load the cluster's MPI and activate your Python environment first. Every node must see RUN_FOLDER.
# Options after `sbatch` override these:
#SBATCH --job-name=hrl-rollout
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

run=${1:?usage: sbatch slurm.sh RUN_FOLDER PRESET [KEY=VALUE ...]}
preset=${2:-}
overrides=()
for ((i = 3; i <= $#; i++)); do
    case ${!i} in # `resume` knows the seed only as a key
        --seed) i=$((i + 1)) && overrides+=("seed=${!i}") ;;
        *) overrides+=("${!i/#--seed=/seed=}") ;;
    esac
done

if [ -f "$run/config.yaml" ]; then
    command=(resume "$run" "${overrides[@]}")
else
    command=(train "$preset" "${overrides[@]}" --out "$run")
fi

out_of_time=false
trap 'out_of_time=true; kill -USR1 "$ranks"' USR1 # srun passes it on, and the ranks save

# If srun does not suit your MPI by default, set SLURM_MPI_TYPE to pmix or pmi2.
# Without --kill-on-bad-exit, the others would wait for a dead rank until the time limit.
srun --kill-on-bad-exit=1 hrl-rollout "${command[@]}" &
ranks=$!

wait "$ranks"
status=$?
if $out_of_time; then
    wait "$ranks" # the signal ended the first wait
    scontrol requeue "$SLURM_JOB_ID"
    exit
fi
exit "$status"
