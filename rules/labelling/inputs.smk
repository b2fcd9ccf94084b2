# The lookups that the rules for a user's own labels share.


def measured_scores(dataset):
    stage = {
        "embeddings": rules.train_linear,
        "encoder": rules.train_encoder,
        "paper": rules.train_scratch,
    }[labelling.classifier(dataset)]
    files = expand(stage.output.scores, dataset=dataset, step=labelling.steps, seed=labelling.seeds)
    return sorted(set(files))


def forecasts(_):
    if may_read_data():
        or_exit(labelling.checked_datasets)
        rerun_stale(labelling.stages())
    return expand(rules.write_forecast.output, dataset=labelling.config.datasets)
