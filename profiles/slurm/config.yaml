# snakemake --profile profiles/slurm. Do not add --cores: it would cap each job's threads.
# For a cluster that takes only --gres, or has a partition for GPUs, see `compute.slurm`.

executor: slurm
default-resources:
  # slurm_account: your_account
  # slurm_partition: your_partition
  nodes: 1
  tasks_per_gpu: 0 # one task, which starts a process for each GPU
  mpi: 0 # with this key the plugin calls no srun, which it would start without SLURM_CONF
  # For a rule of your own that sets neither. Snakemake's defaults go by the inputs' sizes.
  mem_mb: 4000
  disk_mb: 0
set-resources:
  train_classifier:
    slurm_extra: "'--nice=1000'" # so that MetaVL's long chain overtakes them in the queue

jobs: 200 # queued or running at once
slurm-requeue: true # a preempted job goes back into the queue, and resumes from its checkpoint

local-cores: 8 # for tables, and for downloads, which mostly wait
retries: 3 # each with more time and memory, from the job's checkpoint
keep-going: true
latency-wait: 60
