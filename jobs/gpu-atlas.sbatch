#!/bin/bash
# Deconvolves on several nodes, with a rank on each GPU. This script has never been run.
# usage: sbatch jobs/gpu-atlas.sbatch --reference cells.h5ad --spatial spots.h5ad --out results
#SBATCH --job-name=spotwise
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=00:30:00
set -euo pipefail
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OPENBLAS_NUM_THREADS=1
# Every rank sees all of its node's GPUs and picks its own, which lets them reach each other directly.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --gpu-bind=none "${SPOTWISE:-build-cuda/spotwise}" deconvolve "$@"
