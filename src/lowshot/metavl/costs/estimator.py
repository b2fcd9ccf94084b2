"""Each long job's steps, disk and time."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from lowshot.metavl.costs import shapes
from lowshot.metavl.costs.probes import MetaVLProbe
from lowshot.metavl.costs.sizes import DataSizes
from lowshot.metavl.jobs import MetaVL
from lowshot.metavl.model.loading import LARGE_MODEL_BYTES
from lowshot.metavl.predict.shots import nested_counts
from lowshot.metavl.settings import AlignJob
from lowshot.pipeline.estimator import Estimator, Gauge, JobCost, Seconds

_BYTES_A_PREDICTION = 1_500  # its line, in three files
_FORWARD_SHARE = 0.5  # of a step through a frozen model


class MetaVLEstimator(Estimator):
    chain = ("meta_train", "align", "predict")
    imports = "transformers.models.gpt2.modeling_gpt2"
    study: MetaVL

    def __init__(self, study: MetaVL, gauge: Gauge) -> None:
        super().__init__(study, gauge)
        self._metavl, self._sizes = study.config, DataSizes(study.config, gauge)
        self._language_model = cache(self._read_language_model)
        self._encoder = cache(self._build_encoder)

    def _timed(self, stage: str, what: object, measure: Callable[[MetaVLProbe], float]) -> float:
        return float(self.gauge.timed(stage, what, lambda compute: measure(MetaVLProbe(compute))))

    def _read_language_model(self, name: str) -> tuple[Any, int]:
        manifest = self.study.language_model(name)
        config = shapes.language_model_config(self._metavl.language_models[name], manifest)
        return config, shapes.count_weights(config)

    def _build_encoder(self, name: str) -> tuple[Any, tuple[int, int]]:
        encoder = shapes.random_encoder(self._metavl.encoders[name], self.study.encoder(name))
        return encoder, encoder.output_shape()

    def model_bytes(self, manifest: str) -> int:
        """A language model's; GPT-J is fetched in 16 bits. Encoders and embedders are small."""
        used = {entry.language_model for entry in self._metavl.models.values()}
        for name in used:
            if self.study.language_model(name) == manifest:
                size = 4 * self._language_model(name)[1]
                return size // 2 if size > LARGE_MODEL_BYTES else size
        return 0

    def _image(self, stage: str, name: str) -> float:
        encoder, training = self._encoder(name)[0], stage == "align"
        return self._timed(stage, name, lambda probe: probe.image(encoder, training))

    def _live_image(self, stage: str, name: str) -> float:
        """A frozen encoder's features are stored."""
        return self._image(stage, name) if self._metavl.encoders[name].trainable else 0

    def meta_train(self, name: str) -> JobCost:
        settings, (config, weights) = self._metavl.meta_training(name), self._language_model(name)

        def seconds() -> Seconds:
            each = self._timed("meta_train", name, lambda probe: probe.episode(config, settings))
            return (total := settings.steps * settings.batch_size * each), total

        return JobCost(settings.steps, "steps", 4 * weights, seconds)

    def encode_images(self, encoder: str, image_set: str) -> JobCost:
        images, (tokens, width) = self._sizes.images(image_set), self._encoder(encoder)[1]

        def seconds() -> Seconds:
            return (total := images * self._image("encode_images", encoder)), total

        return JobCost(images, "images", 2 * images * tokens * width, seconds)

    def rank_images(self, encoder: str, dataset: str) -> JobCost:
        images = self._sizes.images(dataset)

        def seconds() -> Seconds:
            return (total := images * self._live_image("encode_images", encoder)), total

        return JobCost(images, "images", 0, seconds)

    def _parts(self, model: str) -> tuple[Any, int, tuple[int, int], Any]:
        """The language model's config and weights, the grid, and the settings of its alignment."""
        entry = self._metavl.models[model]
        job = AlignJob.model_validate(self.study.align(model).settings)
        return (
            *self._language_model(entry.language_model),
            self._encoder(entry.encoder)[1],
            job.align,
        )

    def align(self, model: str) -> JobCost:
        entry, parts = self._metavl.models[model], self._parts(model)
        (config, _, (_, width), settings), (train, held_out) = parts, self._sizes.captions()
        images = math.ceil(settings.caption_share * train)
        steps = math.ceil(settings.epochs * images / settings.batch_size)
        # And twice more, to check that the model uses the image.
        validations = math.ceil(steps / settings.validate_every_steps) + 2
        weights = width * config.hidden_size
        if settings.adapter_reduction:
            weights += (
                config.num_hidden_layers * 2 * config.hidden_size**2 // settings.adapter_reduction
            )
        if self._metavl.encoders[entry.encoder].trainable:
            weights += sum(each.numel() for each in self._encoder(entry.encoder)[0].parameters())

        def seconds() -> Seconds:
            what = [entry.language_model, entry.encoder, entry.adapters, settings.batch_size]
            each = self._timed("align", what, lambda probe: probe.caption(*parts))
            each += self._live_image("align", entry.encoder)
            captions = steps * settings.batch_size + _FORWARD_SHARE * validations * held_out
            return captions * each, captions * each

        return JobCost(steps, "steps", 4 * weights, seconds)

    def predict(self, model: str, dataset: str, condition: str) -> JobCost:
        entry, conditions = self._metavl.models[model], self.study.conditions
        settings, shots = (
            conditions.settings(dataset, condition),
            conditions.shots(model, condition),
        )
        questions, parts = self._sizes.questions(dataset), self._parts(model)

        def one_question(counts: list[int]) -> float:
            shape = [entry.language_model, entry.encoder, entry.adapters]
            what = [*shape, counts, settings.max_new_tokens, settings.shared_sets]
            each = self._timed("predict", what, lambda p: p.question(*parts, settings, counts))
            images = 1 if settings.shared_sets else 1 + max(counts)
            return each + images * self._live_image("predict", entry.encoder)

        def seconds() -> Seconds:
            return (
                total := questions * sum(map(one_question, nested_counts(settings, shots)))
            ), total

        answers = questions * len(shots)
        return JobCost(answers, "answers", answers * _BYTES_A_PREDICTION, seconds)
