"""Which of MetaVL's jobs a rehearsal runs, and what it shows of their answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lowshot.core.files import read_json_lines
from lowshot.core.planned_job import Wildcards
from lowshot.metavl.config import CAPTIONS, STANDARD
from lowshot.pipeline.costs import Rehearsed

if TYPE_CHECKING:
    from lowshot.metavl.jobs import MetaVL


def rehearsed_jobs(metavl: "MetaVL") -> list[tuple[str, Wildcards]]:
    """Every model on one dataset, and one model on every dataset. Repeats differ only by seed."""
    config, models, first = metavl.config, metavl.models, metavl.datasets[0]
    trained = {*metavl.meta_trained(*models)} & {*metavl.meta_trained_here()}
    encoders = sorted({config.models[model].encoder for model in models})
    frozen = [name for name in encoders if not config.encoders[name].trainable]
    asked = [(m, d) for m in models for d in metavl.datasets if m == metavl.featured or d == first]
    named = [*metavl.naming.datasets][:1]
    jobs: dict[str, list[Wildcards]] = {
        "meta_train": [{"language_model": name} for name in sorted(trained)],
        "encode_images": [{"encoder": name, "image_set": CAPTIONS} for name in frozen],
        "encode_classes": [{"encoder": name, "dataset": d} for name in frozen for d in named],
        "align": [{"model": model} for model in models],
        "rank_images": [
            {"encoder": name, "dataset": first}
            for name in encoders
            if config.predict.selector == "similar"
        ],
        "predict": [{"model": m, "dataset": d, "condition": STANDARD} for m, d in asked],
        "name_images": [{"model": model, "dataset": d} for model in models for d in named],
        "predict_released": [
            {"released": name, "dataset": metavl.released.datasets(name)[0]}
            for name in config.released
        ],
    }
    return [(stage, wildcards) for stage, each in jobs.items() for wildcards in each]


def sample_answers(run: Path, rehearsed: Sequence[Rehearsed]) -> Iterator[str]:
    """One of each job's, at its most shots. As literals, which keep a line whole."""
    for stage, wildcards, _ in rehearsed:
        if stage in ("predict", "predict_released"):
            *_, row = read_json_lines(run.joinpath(stage, *wildcards.values(), "predictions.jsonl"))
            asked = f"{next(iter(wildcards.values()))}, {row['shots']} shots: {row['question']!r}"
            yield f"{asked} -> {row['prediction']!r} (gold: {row['answer']!r})"
