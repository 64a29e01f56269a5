#!/bin/bash
# Deconvolves on CPUs, with a rank on each socket. `spotwise check --ranks N` says how much memory to ask for.
# usage: sbatch jobs/cpu-atlas.sbatch --reference cells.h5ad --spatial spots.h5ad --out results
#SBATCH --job-name=spotwise
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=00:30:00
set -euo pipefail
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OPENBLAS_NUM_THREADS=1
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" "${SPOTWISE:-build/spotwise}" deconvolve "$@"
