#!/bin/sh
# Runs a script on three nodes: sbatch examples/slurm/job.sbatch examples/word_count.rdd
#SBATCH --job-name=rddsh
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=10
# The job goes on if a node fails, unless it is the one with the shell.
#SBATCH --no-kill

exec rddsh --master slurm "$@"
