#!/bin/bash
# The strong and the weak sweep, over 1, 2, 4... ranks up to the job's. Submit it from the checkout.
# To report how spotwise scales on your cluster, send us scaling-report.tar.gz from the work folder.
# usage: sbatch jobs/scaling.sbatch WORK_FOLDER [SPOTS_A_RANK]
#SBATCH --job-name=spotwise-scaling
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=02:00:00
set -euo pipefail
export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK OPENBLAS_NUM_THREADS=1
work=$1 spots=${2:-1000000} ranks=()
for ((count = 1; count <= SLURM_NTASKS; count *= 2)); do ranks+=("$count"); done
sweep() {
  "${PYTHON:-.deps/python/bin/python}" benchmarks/scaling.py "$@" --program "${SPOTWISE:-build/spotwise}" \
    --work "$work" --threads "$SLURM_CPUS_PER_TASK" --ranks "${ranks[@]}"
}
status=0  # a missed target is worth reporting too
sweep strong --spots $((spots * ranks[-1])) || status=$?
sweep weak --spots "$spots" || status=$?
tar czf "$work/scaling-report.tar.gz" -C "$work" {strong,weak}.{json,csv,png}
exit "$status"
