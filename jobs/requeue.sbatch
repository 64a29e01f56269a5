#!/bin/bash
# Goes back into the queue shortly before the time limit, and then resumes. It resumes after pre-emption too.
# usage: sbatch jobs/requeue.sbatch deconvolve --reference cells.h5ad --spatial spots.h5ad --out results
#SBATCH --job-name=spotwise
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=00:15:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@60
#SBATCH --open-mode=append
set -euo pipefail
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OPENBLAS_NUM_THREADS=1

if ((${SLURM_RESTART_COUNT:-0} > ${MOST_RESTARTS:-10})); then
  echo "This job has been requeued too often; give it more time" >&2 && exit 1
fi
# A checkpoint survives a kill at any moment, so spotwise itself needs no warning.
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1
# The shell runs a trap while it waits, but not while a command runs in the foreground.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" "${SPOTWISE:-build/spotwise}" "$@" --resume &
wait $!
