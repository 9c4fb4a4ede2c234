#!/usr/bin/env bash
# Any of sweep, compare and train on a Slurm cluster. From an environment that has heistjax[cuda]:
#
#   sbatch training/launch/slurm.sbatch sweep lighthouse --seeds 1B --out runs/big
#   sbatch training/launch/slurm.sbatch train heist-small-mappo --out runs/small --resume
#
# A node's tasks share its GPUs evenly, so one task takes them all. On CPUs, use one task and all
# the cores of each node. A job that is requeued goes on from what it had saved.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
set -euo pipefail

exec srun heistjax "$@"
