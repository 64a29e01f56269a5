#!/bin/bash
# `spotwise atlas` on a study. Its chains keep two ranks busy for each replicate.
# usage: sbatch jobs/study.sbatch --reference cells.h5ad --samples samples.csv --out results
#SBATCH --job-name=spotwise-atlas
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
set -euo pipefail
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OPENBLAS_NUM_THREADS=1
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" "${SPOTWISE:-build/spotwise}" atlas --resume "$@"
