# Snakemake finds this profile by itself, and it overrides --profile: keep `cores`, `resources`
# and `executor` out of it.

# Without `code`: each rule's `code` param is a fingerprint of what it really runs.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
show-failed-logs: true
keep-going: true # a failure stops only the jobs that depend on it
scheduler: lowshot # small jobs do not overtake one that waits for several GPUs
