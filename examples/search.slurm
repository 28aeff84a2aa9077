#!/bin/bash
# One search on four nodes, which goes on from its store each time that Slurm starts it again:
#   sbatch search.slurm DATA --strategy exact --time 48h
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=12:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append

# A job keeps its id when it is requeued.
srun evoconv search "$@" --workers mpi --resume --out "runs/slurm-$SLURM_JOB_ID"
status=$?

# The signal before the time limit has stopped the search with some of its budget left.
if ((status == 130)); then
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
