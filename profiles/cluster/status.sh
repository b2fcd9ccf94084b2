#!/bin/sh
# Prints running, success or failed for the job whose id is given. For PBS Professional.
facts=$(qstat -x -f "$1")
case $facts in
    *"job_state = F"*"Exit_status = 0"*) echo success ;;
    *"job_state = F"*) echo failed ;;
    *) echo running ;; # also when the scheduler does not answer
esac
