# snakemake --profile profiles/cluster, for any scheduler with a command that submits a script.
# The commands below are PBS Professional's: put yours in their place. Do not add --cores.

executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -N lowshot.{rule} -j oe -o /dev/null -V
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
  -l walltime=$(({resources.runtime} * 60))
cluster-generic-cancel-cmd: qdel
# Without a status command, a job that the scheduler kills is never noticed.
# It gets a job's id, and prints running, success or failed. A job that the scheduler has forgotten
# counts as a success, and Snakemake then goes by its outputs.
cluster-generic-status-cmd: >-
  sh -c 'case $(qstat -x -f "$0" 2>&1 || qstat -f "$0" 2>&1) in
  *"job_state = F"*"Exit_status = 0"* | *"Unknown Job Id"*) echo success ;;
  *"job_state = F"*) echo failed ;;
  *) echo running ;; esac'
default-resources:
  gpu: 0
  # For a rule of your own that sets neither. Snakemake's defaults go by the inputs' sizes.
  mem_mb: 4000
  disk_mb: 0

jobs: 100
local-cores: 8 # for tables, and for downloads, which mostly wait
retries: 3 # each with more time and memory, from the job's checkpoint
keep-going: true
latency-wait: 60
