# What a cluster needs of the workflow.

import shlex

from lowshot.pipeline.resources import require_within_cap
from lowshot.pipeline.slurm import Refusals, requeue_preempted

REFUSALS = Refusals()


def is_for_a_cluster():
    # A dry run hides the executor, but for its making Snakemake use threads.
    return not workflow.local_exec or (workflow.dryrun and workflow.execution_settings.use_threads)


def submit_jobs_singly():
    """The Slurm plugin gives every task of an array the first one's request for time, drops tasks
    under a limit on jobs, and lets one task's failure delete another's result."""
    settings = workflow.executor_settings
    if getattr(settings, "array_jobs", None):
        logger.warning("lowshot submits each job by itself. Remove `slurm-array-jobs`.")
        settings.array_jobs = None


def watch_slurm():
    settings = workflow.executor_settings
    if hasattr(settings, "requeue"):  # the Slurm plugin's
        logger.addFilter(REFUSALS)
        seconds = workflow.remote_execution_settings.seconds_between_status_checks
        requeue_preempted(Path(workflow.workdir_init), 3 * seconds, logger)


def check_cluster_python():
    """Snakemake writes its Python's path into each job's script without quotes."""
    if any(character in sys.executable for character in " \t'\"()&;$"):
        sys.exit(
            f"lowshot: Snakemake cannot start cluster jobs with {sys.executable}, as the shell would "
            f"split that path. Make a plainly named link, as by `ln -s {shlex.quote(sys.prefix)} "
            "~/lowshot-env`, and run `~/lowshot-env/bin/python -m snakemake` instead."
        )


def check_cluster_limits(jobs):
    """`jobs` are those that need a GPU."""
    for stage in {stage_of(job.rule) for job in jobs}:
        if plan.resources.shares_a_gpu(stage):
            sys.exit(
                f"lowshot: compute.{stage}.jobs_per_gpu works on one machine, and a cluster would "
                "give these jobs no GPU. Set it to 1, or run Snakemake itself inside one allocation."
            )
    if gpu_cap() is not None:
        for job in jobs:
            stage = stage_of(job.rule)
            or_exit(require_within_cap, stage, plan.gpus(stage, job.wildcards), gpu_cap())
