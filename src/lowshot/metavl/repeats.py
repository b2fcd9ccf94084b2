"""Repeating a model's trainings under further seeds, each repeat as a model of its own."""

from lowshot.core.errors import LowshotError
from lowshot.core.streams import derive_seed
from lowshot.metavl.config import MetaVLConfig


def _repeat_name(name: str, repeat: int) -> str:
    return f"{name}.repeat{repeat}"


def _seed(first: int, repeat: int) -> dict[str, int]:
    return {"seed": derive_seed(first, "repeat", repeat) % 2**32}


def with_repeats(config: MetaVLConfig) -> tuple[MetaVLConfig, list[list[str]]]:
    """The config with the repeats' entries, and each of its own models followed by its repeats."""
    models, sources, overrides = (
        {**config.models},
        {**config.language_models},
        {**config.meta_train_for},
    )
    trainings = {name: [name] for name in config.models}
    for name in config.repeats.models or config.compared_models:
        entry = config.models[name]
        base, shots = entry.language_model, {*(entry.shots or config.shots)}
        for repeat in range(1, config.repeats.seeds):
            own = base
            if entry.meta_trained and base not in config.meta_trained_from:
                sources[own := _repeat_name(base, repeat)] = sources[base]
                overrides[own] = overrides.get(base, {}) | _seed(
                    config.meta_training(base).seed, repeat
                )
            trainings[name].append(new := _repeat_name(name, repeat))
            if new in config.models or (own != base and own in config.language_models):
                raise LowshotError(
                    f"the names {new} and {own} are those of a repeat. Choose others."
                )
            changes = {
                "language_model": own,
                "align": entry.align | _seed(config.alignment(name).seed, repeat),
                # Only the verdicts read its answers.
                "shots": sorted(shots & {0, config.headline_shots} or shots),
            }
            models[new] = entry.model_copy(update=changes)
    entries = {"models": models, "language_models": sources, "meta_train_for": overrides}
    return config.model_copy(update=entries), [*trainings.values()]
