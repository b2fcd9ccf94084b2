# What a cluster needs of the workflow.

from lowshot.pipeline.resources import require_within_cap


def as_array_task(_):
    """An input of each rule that may be sent as an array.

    The plugin wraps every task in a Snakemake that was told of the first task's job alone. That one
    would fail unless the first task's files exist by then, and delete them if its own task failed.
    """
    task, first = (os.environ.get(f"SLURM_ARRAY_TASK_{name}") for name in ("ID", "MIN"))
    if getattr(workflow.executor_settings, "array_execs", None) and task != first:
        workflow.remote_execution_settings.immediate_submit = True  # look for no outputs
        workflow.execution_settings.keep_incomplete = True
    return []


def check_cluster_limits(jobs):
    """`jobs` are those that need a GPU."""
    arrays = getattr(workflow.executor_settings, "array_jobs", None) or ""
    in_arrays = sum(arrays == "all" or job.rule.name in arrays for job in jobs)
    if in_arrays > 1 and (gpu_cap() is not None or workflow.nodes < len(workflow.dag)):
        sys.exit(
            "lowshot: with job arrays, a limit on `jobs` or `gpu` makes the Slurm plugin drop jobs "
            "and wait for ever. Lift the limit, or add --slurm-array-jobs ''."
        )
    if gpu_cap() is not None:
        for job in jobs:
            or_exit(
                require_within_cap,
                job.rule.name,
                plan.gpus(job.rule.name, job.wildcards),
                gpu_cap(),
            )
