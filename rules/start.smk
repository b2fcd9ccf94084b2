# What lowshot checks and corrects between Snakemake's reading of the workflow and its first job.

import os
from dataclasses import replace
from functools import cache

from snakemake.io import strip_wildcard_constraints

from lowshot.core.planned_job import PlannedJob, job_name
from lowshot.pipeline.failed import failure_summary
from lowshot.reruns.records import Records
from lowshot.reruns.staleness import stale_records
from lowshot.pipeline.start import changed_config, finish, start, start_on_node
from lowshot.pipeline.targets import check_target, refuse_unknown
from lowshot.reruns.times import restore_order
from lowshot.runner import gpus

# The files that the user has forced, without those that lowshot adds.
FORCED = set()

if workflow.is_main_process:
    records = Records(plan.run)
    restore_order(records, plan.stamps)
    if CACHING and not os.environ.get("SNAKEMAKE_OUTPUT_CACHE"):
        sys.exit("lowshot: --cache needs SNAKEMAKE_OUTPUT_CACHE to name a folder.")


def gpu_cap():
    return workflow.global_resources.get("gpu").value


for name, limit in plan.resources.share_gpus(gpu_cap()).items():
    workflow.register_resource(name, limit)


@cache
def announce_cpu(papers):
    if workflow.local_exec and (gpu_cap() == 0 or not any(gpu.is_real for gpu in gpus.pool())):
        cause = "No GPU is allowed" if gpu_cap() == 0 else "No GPU is found"
        logger.warning(plan.cpu_notice(cause, papers))


def rerun_stale(stages):
    """By the results' own records, since .snakemake/ may not have come with them."""
    workflow.dag.forcefiles.update(map(str, stale_records(plan, records, stages)))


@cache
def announce_papers():
    if notice := or_exit(plan.download_notice):
        logger.warning(notice)
    if plan.config.forecast.datasets:
        logger.warning(
            "This runs the papers. For your own labelled files, name the target `forecast`."
        )
    announce_cpu(True)
    rerun_stale(filter(plan.is_for_papers, plan.stages))


def may_read_data():
    """Under profiles/redraw no rule does, so the data need not be there."""
    allowed = workflow.dag_settings.allowed_rules or ()
    stages = [stage_of(rule) for rule in workflow.rules if rule.name in allowed]
    return not allowed or any(stage.startswith("prepare_") for stage in stages)


def locate_papers(_):
    """An input of the papers' targets, so that only those look for the papers' data."""
    if may_read_data():
        announce_papers()
    return []


def check_targets():
    """Before any input function looks a mistyped name up."""
    for target in sorted(map(str, workflow.dag.targetfiles)):
        makers = [rule for rule in workflow.rules if rule.is_producer(target)]
        if len(makers) == 1 and (stage := stage_of(makers[0])):
            if may_read_data() and plan.is_for_papers(stage):
                or_exit(plan.origins.require_root)
            or_exit(check_target, plan, target, stage, makers[0].get_wildcards(target))
        elif not makers and not os.path.exists(target):
            names = [rule.name for rule in workflow.rules if not rule.has_wildcards()]
            files = [strip_wildcard_constraints(f) for rule in workflow.rules for f in rule.output]
            or_exit(refuse_unknown, plan, target, names, files)


def planned_job(job):
    stage = stage_of(job.rule)
    return replace(
        plan.job(stage, dict(job.wildcards.items())) if stage else PlannedJob(),
        inputs=[Path(str(file)) for file in job.input],
        outputs={name: Path(str(file)) for name, file in job.output.items() if stage},
        runs=workflow.dag.needrun(job),
        forced=job.rule in workflow.dag.forcerules or not FORCED.isdisjoint(job.output),
    )


def lift_loose_rate_limit():
    """Under any limit, each job that ends leaves Snakemake one more timer, which goes through all
    waiting jobs every second."""
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs >= 100 * limiter.timespan:  # its default, or looser
        workflow.scheduler.job_rate_limiter = None


def on_start():
    lift_loose_rate_limit()
    running = [job for job in workflow.dag.needrun_jobs() if stage_of(job.rule)]
    if not USE_CONDA and any(job.rule.conda_env.endswith("models.yaml") for job in running):
        or_exit(extras.require, "workflow", "running a model")
    on_gpus = [job for job in running if plan.gpus(stage_of(job.rule), job.wildcards)]
    if not workflow.local_exec:
        check_cluster_python()
        check_cluster_limits(on_gpus)
        anchor_status_command()
    elif on_gpus:
        announce_cpu(plan.is_for_papers(stage_of(on_gpus[0].rule)))
    # An importer's target may have nothing to do with lowshot.
    if any(stage_of(job.rule) for job in workflow.dag.jobs):
        or_exit(start, plan, records, [*map(planned_job, workflow.dag.jobs)])


def on_end():
    finish(plan, map(planned_job, workflow.dag.jobs))


def on_error():
    on_end()
    logs = {
        job_name(stage_of(job.rule), dict(job.wildcards.items())): Path(job.log[0])
        for job in workflow.scheduler.failed
        if not job.is_group() and stage_of(job.rule)
    }
    if logs:
        logger.error(failure_summary(logs))


def on_rules_read():
    if not may_read_data():
        leave_out_chapters_not_run()
    check_targets()
    FORCED.update(workflow.dag.forcefiles)
    if notice := changed_config(plan):
        logger.warning(notice)
    # Snakemake does not miss a result that it has deleted, while later ones are still there.
    workflow.dag.forcefiles.update(map(str, records.displaced))
    if records.displaced:
        logger.warning(
            f"An earlier start set {len(records.displaced)} result(s) aside. Their jobs count as "
            "forced, but they and those after them end at once if the settings are the same again."
        )
    before("_onstart", on_start)
    before("_onsuccess", on_end)
    before("_onerror", on_error)


if workflow.is_main_process and not earlier_plan:
    before("_build_dag", on_rules_read)
elif not earlier_plan:
    after("_build_dag", lambda: start_on_node(plan, map(planned_job, workflow.dag.jobs)))
