#!/bin/bash
# DSection on bulk samples. Four chains keep four ranks busy, or eight if there are several conditions.
# usage: sbatch jobs/dsection.sbatch --expression expression.tsv --proportions prior.tsv --out results
#SBATCH --job-name=spotwise-dsection
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=2
#SBATCH --time=00:15:00
set -euo pipefail
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OPENBLAS_NUM_THREADS=1
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" "${SPOTWISE:-build/spotwise}" dsection "$@"
