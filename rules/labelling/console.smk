# What the console shows of the target `forecast`: a line a job, and then the answer.

from snakemake_interface_logger_plugins.common import LogEvent


def is_only_forecasting():
    return not workflow.dryrun and {*workflow.dag_settings.targets} == {"forecast"}


def is_worth_showing(record):
    """The log file still gets every job's inputs and resources."""
    chatter = (LogEvent.JOB_INFO, LogEvent.RESOURCES_INFO, LogEvent.JOB_STARTED, LogEvent.RUN_INFO)
    is_chatter = getattr(record, "event", None) in chatter
    return not is_chatter and not str(record.msg).startswith(("Select jobs", "Execute "))


def shorten_the_console():
    if is_only_forecasting() and not workflow.output_settings.verbose:
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(is_worth_showing)


def print_the_answers():
    if workflow.dryrun or "forecast" not in workflow.dag_settings.targets:
        return
    for dataset in labelling.config.datasets:
        text = Path(rules.write_forecast.output.txt.format(dataset=dataset))
        if text.exists():
            answer, page = text.read_text(encoding="utf-8"), text.with_suffix(".html")
            print(f"\nThe forecast for {dataset}, also in {page}:\n\n{answer}", flush=True)


if workflow.is_main_process and not earlier_plan:
    before("_build_dag", shorten_the_console)
    after("execute", print_the_answers)
