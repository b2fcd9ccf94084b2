# The lookups that the rules for a user's own labels share.


def measured_scores(dataset):
    stage, jobs = labelling.trainings(dataset)
    return [getattr(rules, stage).output.scores.format(**wildcards) for wildcards in jobs]


def forecasts(_):
    if may_read_data():
        or_exit(labelling.checked_datasets)
        rerun_stale(labelling.stages())
    return expand(rules.write_forecast.output, dataset=labelling.config.datasets)
