# snakemake --profile profiles/cluster, for any scheduler with a command that submits a script.
# The commands below are PBS Professional's: put yours in their place. Do not add --cores.

executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -N lowshot.{rule} -j oe -o /dev/null -V
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
  -l walltime=$(({resources.runtime} * 60))
cluster-generic-cancel-cmd: qdel
# Without a status command, a job that the scheduler kills is never noticed.
cluster-generic-status-cmd: profiles/cluster/status.sh
default-resources:
  gpu: 0

jobs: 100
local-cores: 2 # for downloads, tables and the other light rules
retries: 3 # each with more time and memory, from the job's checkpoint
keep-going: true
latency-wait: 60
