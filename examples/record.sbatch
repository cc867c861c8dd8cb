#!/usr/bin/env bash
# One shard a task. From the project's folder, after `make GPU=1 .venv-gpu/.gpu`:
#     sbatch examples/record.sbatch math500-gpu
#SBATCH --array=1-8
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=48G
#SBATCH --time=12:00:00
set -euo pipefail

# Not the array's own length, so that `sbatch --array=3` can run one shard again.
shards=${SHARDS:-8}

export PATH=$PWD/.venv-gpu/bin:$PATH
# It stops in time to seal. Submit it again to go on.
exec crucible record "${1:?Name a study.}" --shard "$SLURM_ARRAY_TASK_ID/$shards" --minutes 690
