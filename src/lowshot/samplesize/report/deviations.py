"""What the sample-size paper says, what its authors' code does, and what a config does."""

from lowshot.core.files import Json
from lowshot.report.deviations import Matter, departing, described, either, plural
from lowshot.samplesize.config import SampleSizeConfig


def _listed(numbers: list[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)


def _data(config: SampleSizeConfig, paper: SampleSizeConfig) -> list[Matter]:
    splits = config.splits
    sizes = [
        (name, "all", "all", f"{rows:,} at most" if rows else "all")
        for name, rows in (("Training rows", splits.train_rows), ("Test rows", splits.test_rows))
    ]
    tokens = [
        (f"{theirs.label}: tokens kept", "", str(theirs.max_tokens), str(ours.max_tokens))
        for name, theirs in paper.datasets.items()
        if (ours := config.datasets.get(name)) and not ours.accuracies
    ]
    return [
        *sizes,
        *tokens,
        ("Pool, of the training rows", "", "70%", f"{100 * splits.pool_share:g}%"),
        ("Tokeniser", "", "spaCy", "a regular expression"),
        ("Letter case", "", "kept", either(config.lowercase, "lowered", "kept")),
        ("Vocabulary size", "", "30,522", f"{config.vocabulary_size:,}"),
        ("Vocabulary from", "", "all training text", "the pool, truncated"),
    ]


def _classifier(config: SampleSizeConfig) -> list[Matter]:
    model, training = config.classifier, config.training
    theirs, last = "causal, with its own norm and head", "the last"
    best = "that of the lowest validation loss"
    stopping = "none"
    if training.patience:
        stopping = f"after {plural(training.patience, 'epoch')} without gain"
    return [
        ("Encoder", "standard", theirs, either(model.variant == "authors", theirs, "standard")),
        ("Layers", "6", "6", str(model.layers)),
        ("Width", "1000", "1000", str(model.width)),
        ("Feed-forward width", "1820", "1820", str(model.feed_forward)),
        ("Heads", "4", "4", str(model.heads)),
        ("Dropout", "0.2", "0.2", f"{model.dropout:g}"),
        ("Learning rate", "1e-05", "1e-05", f"{training.learning_rate:g}"),
        ("Batch", "8", "8", str(training.batch_size)),
        ("Epochs", "200", "200", str(training.max_epochs)),
        ("Early stopping", "", "none", stopping),
        ("Epoch tested", best, last, either(training.keep == "best", best, last)),
        ("Runs at each size", "3", "1", str(len(config.seeds))),
        ("Subsets", "", "drawn afresh", either(training.nested_subsets, "nested", "drawn afresh")),
        ("Order of batches", "", "fixed", "shuffled each epoch"),
    ]


def _sizes(config: SampleSizeConfig, paper: SampleSizeConfig) -> list[Matter]:
    fitted = [percent for percent in config.percentages if percent <= config.fit.pilot_percent]
    tested = [percent for percent in config.percentages if percent >= config.fit.test_from_percent]
    pilot = _listed([percent for percent in paper.percentages if percent <= 10])
    every_fifth = [percent for percent in paper.percentages if percent >= 55]
    in_the_code = [percent for percent in every_fifth if percent != 75]
    return [
        ("Sizes fitted (%)", pilot, pilot, _listed(fitted)),
        ("Sizes tested (%)", _listed(every_fifth), _listed(in_the_code), _listed(tested)),
    ]


def _fits(config: SampleSizeConfig, paper: SampleSizeConfig) -> list[Matter]:
    fit = config.fit
    rates = [
        (f"{theirs.label}: descent rate", "", f"{theirs.descent_rate:g}", f"{ours.descent_rate:g}")
        for name, theirs in paper.datasets.items()
        if (ours := config.datasets.get(name))
    ]
    return [
        *rates,
        ("Large pilot (%)", "50", "50", f"{fit.large_pilot_percent:g}"),
        ("Sizes of Tables 3 and 5 (%)", "5, 10, 25, 50", "", _listed(fit.sparse_pilot)),
        ("Descent steps", "", "5,000", f"{fit.descent_steps:,}"),
        ("Least-squares evaluations", "", "1,000,000", f"{fit.max_evaluations:,}"),
        ("Alpha", "0.2", "", f"{fit.alpha:g}"),
        ("Saturation", "gain under alpha", "", "under alpha points from the next 1%"),
    ]


def _trains(config: SampleSizeConfig) -> bool:
    return any(not entry.accuracies for entry in config.datasets.values())


def setup(config: SampleSizeConfig, paper: SampleSizeConfig) -> list[Json]:
    theirs, ours = (
        f"a transformer with {plural(each.layers, 'layer')} of width {each.width}"
        for each in (paper.classifier, config.classifier)
    )
    matters = [
        ("Classifier", theirs, "", ours),
        ("Runs at each size", str(len(paper.seeds)), "", str(len(config.seeds))),
    ]
    return described(matters if _trains(config) else [])


def deviations(config: SampleSizeConfig, paper: SampleSizeConfig) -> list[Json]:
    """`paper` is the default config, which has the authors' settings of each dataset."""
    training = [*_data(config, paper), *_classifier(config), *_sizes(config, paper)]
    return departing([*(training if _trains(config) else []), *_fits(config, paper)])
