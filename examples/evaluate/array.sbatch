#!/bin/sh
# Each task of the array evaluates one chunk of the patches. Submit it from the directory that
# holds evaluate.py, with that program's arguments. This is for 1,000 patches:
#
#     sbatch --array=0-9 array.sbatch --pack prepared.pack --target "$PWD/project" \
#         --test 'pytest -q' --chunk-size 100 patches results
#
#SBATCH --job-name=evaluate
#SBATCH --output=evaluate-%A_%a.log

# With exec, the task lasts until evaluate.py has cleaned up after scancel's SIGTERM.
exec python3 evaluate.py --chunk "${SLURM_ARRAY_TASK_ID:?submit this with sbatch --array}" \
	--jobs "${SLURM_CPUS_PER_TASK:-1}" "$@"
