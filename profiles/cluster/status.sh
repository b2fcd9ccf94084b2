#!/bin/sh
# Prints running, success or failed for the job whose id is given. For PBS Professional.
facts=$(qstat -x -f "$1" 2>&1 || qstat -f "$1" 2>&1)
case $facts in
    *"job_state = F"*"Exit_status = 0"*) echo success ;;
    *"job_state = F"*) echo failed ;;
    *"job_state = "*) echo running ;;
    # It has ended, and the scheduler keeps no history. Snakemake then goes by its outputs.
    *"Unknown Job Id"*) echo success ;;
    *) echo running ;; # the scheduler does not answer
esac
