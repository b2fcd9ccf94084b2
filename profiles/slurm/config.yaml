# snakemake --profile profiles/slurm. Do not add --cores: it would cap each job's threads.

executor: slurm
default-resources:
  # slurm_account: your_account
  # slurm_partition: your_partition
  nodes: 1
  tasks_per_gpu: 0 # one task, which starts a process for each GPU

# The plugin drops part of an array unless it is given every ready job at once. So leave the limits
# to Slurm, or else delete these three lines and set `jobs`.
slurm-array-jobs: train_classifier
jobs: unlimited
max-jobs-per-timespan: 100000/1s
# All of an array's commands go into one argument, which Linux limits to about 70 of them.
slurm-array-limit: 30

local-cores: 2 # for downloads, tables and the other light rules
retries: 3 # each with more time and memory, from the job's checkpoint
keep-going: true
latency-wait: 60
