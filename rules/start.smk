# What lowshot checks and corrects between Snakemake's reading of the workflow and its first job.

import os
import sys
from functools import cache

from lowshot.pipeline.records import Records
from lowshot.pipeline.staleness import stale_records
from lowshot.pipeline.start import PlannedJob, finish, start
from lowshot.pipeline.times import restore_order
from lowshot.runner import gpus

if workflow.is_main_process:
    records = Records(Path(RUN))
    restore_order(records, plan.stamps)
    if CACHING and not os.environ.get("SNAKEMAKE_OUTPUT_CACHE"):
        sys.exit("lowshot: --cache needs SNAKEMAKE_OUTPUT_CACHE to name a folder.")


def gpu_cap():
    return workflow.global_resources.get("gpu").value


@cache
def announce_cpu(papers):
    if workflow.local_exec and (gpu_cap() == 0 or not any(gpu.is_real for gpu in gpus.pool())):
        cause = "No GPU is allowed" if gpu_cap() == 0 else "No GPU is found"
        logger.warning(plan.cpu_notice(cause, papers))


def rerun_stale(forecast):
    """By the results' own records, since .snakemake/ may not have come with them."""
    workflow.dag.forcefiles.update(map(str, stale_records(plan, records, forecast)))


@cache
def announce_papers():
    if notice := or_exit(plan.download_notice):
        logger.warning(notice)
    if plan.forecast.config.datasets:
        logger.warning(
            "This runs the papers. For your own labelled files, name the target `forecast`."
        )
    announce_cpu(True)
    rerun_stale(forecast=False)


def may_read_data():
    """Under profiles/redraw no rule does, so the data need not be there."""
    allowed = workflow.dag_settings.allowed_rules
    return not allowed or any(name.startswith("prepare_") for name in allowed)


def locate_papers(_):
    """An input of the papers' targets, so that only those look for the papers' data."""
    if may_read_data():
        announce_papers()
    return []


def forecasts(_):
    if may_read_data():
        or_exit(plan.forecast.located)
        rerun_stale(forecast=True)
    return expand(rules.write_forecast.output, dataset=plan.forecast.config.datasets)


def planned_job(job):
    asked = workflow.dag_settings
    return PlannedJob(
        stage=job.rule.name,
        wildcards=dict(job.wildcards.items()),
        inputs=[Path(str(file)) for file in job.input],
        outputs={name: Path(str(file)) for name, file in job.output.items()},
        runs=workflow.dag.needrun(job),
        afresh=bool(asked.forceall or asked.forcerun or asked.forcetargets)
        or workflow.dag.reason(job).software_stack_changed,
    )


def finished_jobs():
    return map(planned_job, filter(workflow.dag.finished, workflow.dag.jobs))


onstart:
    on_gpus = [
        job for job in workflow.dag.needrun_jobs() if plan.gpus(job.rule.name, job.wildcards)
    ]
    if not workflow.local_exec:
        check_cluster_limits(on_gpus)
    elif on_gpus:
        announce_cpu(not plan.forecasts(on_gpus[0].rule.name))
    or_exit(start, plan, records, [*map(planned_job, workflow.dag.jobs)])


onsuccess:
    finish(finished_jobs())


onerror:
    finish(finished_jobs())
