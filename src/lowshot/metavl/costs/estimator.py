"""Each long job's steps, work, memory and disk."""

import math
from functools import cache

from lowshot.metavl.costs import shapes
from lowshot.metavl.costs.shapes import EncoderShape, LanguageModelShape
from lowshot.metavl.costs.sizes import DataSizes
from lowshot.metavl.jobs import MetaVL
from lowshot.metavl.predict.shots import nested_counts
from lowshot.metavl.settings import Align
from lowshot.pipeline.cards import Work, updating
from lowshot.pipeline.estimator import Estimator, Gauge, JobCost, Unknown

# Mean tokens of real data: a MetaICL example as it is cut and its output, a COCO caption, a
# question with its prompt and answer, and the words around a naming shot.
_EXAMPLE, _OUTPUT, _CAPTION, _QUESTION, _NAME = 53, 4, 12, 21, 8
_BYTES_A_PREDICTION = 1_500  # its line, in three files
_TABLE_BYTES = 10**9  # a prepared dataset, and the index of its images
_TRAINING_BYTES = 20  # a weight, its gradient, Adam's two moments and the exchange's buffer
_CACHE_COPIES = 3  # the demonstrations', a branch's, and a branch that is growing


class MetaVLEstimator(Estimator):
    chain = ("meta_train", "align", "predict")
    study: MetaVL

    def __init__(self, study: MetaVL, gauge: Gauge) -> None:
        super().__init__(study, gauge)
        self._metavl, self._sizes = study.config, DataSizes(study.config, gauge)
        self._language_model, self._encoder = cache(self._find_model), cache(self._find_encoder)

    def _find_model(self, name: str) -> LanguageModelShape:
        source = self._metavl.language_models[name]
        return shapes.language_model_shape(source, self.study.language_model(name))

    def _find_encoder(self, name: str) -> EncoderShape:
        return shapes.encoder_shape(self._metavl.encoders[name], self.study.encoder(name))

    def model_bytes(self, manifest: str) -> int:
        """A language model's. Encoders and embedders are small."""
        for name in {entry.language_model for entry in self._metavl.models.values()}:
            if self.study.language_model(name) == manifest:
                try:
                    return self._language_model(name).stored_bytes
                except Unknown:
                    break
        return 0

    def meta_train(self, language_model: str) -> JobCost:
        settings, budget = self._metavl.meta_training(language_model), self.compute.meta_train
        shape, longest = self._language_model(language_model), settings.max_sequence_tokens
        example = min(_EXAMPLE, settings.max_example_tokens)
        usual = min(longest, (settings.demonstrations + 1) * example)
        rows = min(budget.device_batch_size, settings.batch_size)
        episode = shape.forward(usual, usual, _OUTPUT) + shape.call() * (1 / rows)
        passes = 3 + budget.gradient_checkpointing
        step = episode * (passes * settings.batch_size) + updating(shape.weights)
        activations = rows * shape.activation_bytes(longest, trained=True)
        if budget.gradient_checkpointing:
            activations = activations * 2 // shape.layers
        return JobCost(
            settings.steps,
            "steps",
            step * settings.steps,
            gpu_bytes=(_TRAINING_BYTES + 2) * shape.weights + activations,
            # A checkpoint is read whole: the weights and both moments.
            ram_bytes=_TABLE_BYTES + 16 * shape.weights,
            bytes=4 * shape.weights,
        )

    def _encoding(self, encoder: str, images: int, stored: bool) -> JobCost:
        shape, rows = self._encoder(encoder), self.compute.encode_images.device_batch_size
        return JobCost(
            images,
            "images",
            shape.forward(images, rows),
            gpu_bytes=6 * shape.weights + rows * shape.activation_bytes / 4,
            ram_bytes=_TABLE_BYTES + 8 * shape.weights,
            bytes=2 * images * shape.tokens * shape.width * stored,
        )

    def encode_images(self, encoder: str, image_set: str) -> JobCost:
        return self._encoding(encoder, self._sizes.images(image_set), stored=True)

    def encode_classes(self, encoder: str, dataset: str) -> JobCost:
        return self._encoding(encoder, self._sizes.class_images(dataset), stored=True)

    def rank_images(self, encoder: str, dataset: str) -> JobCost:
        is_live = self._metavl.encoders[encoder].trainable
        return self._encoding(encoder, self._sizes.images(dataset) * is_live, stored=False)

    def _parts(self, model: str) -> tuple[LanguageModelShape, EncoderShape, bool]:
        """The last is whether the encoder runs in the job: a frozen one's features are stored."""
        entry = self._metavl.models[model]
        is_live = self._metavl.encoders[entry.encoder].trainable
        return self._language_model(entry.language_model), self._encoder(entry.encoder), is_live

    def _trained_weights(self, model: str, settings: Align) -> int:
        shape, encoder, is_live = self._parts(model)
        weights = encoder.width * shape.width + is_live * encoder.weights
        if self._metavl.models[model].adapters and settings.adapter_reduction:
            weights += shape.layers * 2 * shape.width**2 // settings.adapter_reduction
        return weights

    def align(self, model: str) -> JobCost:
        settings, budget = self.study.align_job(model).align, self.compute.align
        (shape, encoder, is_live), (train, held_out) = self._parts(model), self._sizes.captions()
        images = math.ceil(settings.caption_share * train)
        steps = math.ceil(settings.epochs * images / settings.batch_size)
        # And twice more, to check that the model uses the image.
        validations = math.ceil(steps / settings.validate_every_steps) + 2
        rows, again = (
            min(budget.device_batch_size, settings.batch_size),
            budget.gradient_checkpointing,
        )
        trained, usual = self._trained_weights(model, settings), encoder.tokens + _CAPTION
        text = shape.forward(usual, usual, _CAPTION) + shape.call() * (1 / rows)
        image = encoder.forward(is_live, rows)
        # A frozen model's backward pass makes no gradients for its weights.
        step = (text * (2 + again) + image * (3 + again)) * settings.batch_size + updating(trained)
        of_text = shape.activation_bytes(encoder.tokens + settings.max_caption_tokens)
        of_image = is_live * encoder.activation_bytes
        activations = of_text * 3 / shape.layers + 0.4 * of_image if again else of_text + of_image
        logits = 8 * settings.max_caption_tokens * shape.vocabulary
        return JobCost(
            steps,
            "steps",
            step * steps + (text + image) * (validations * held_out),
            gpu_bytes=shape.frozen_bytes
            + _TRAINING_BYTES * trained
            + rows * (activations + logits),
            ram_bytes=_TABLE_BYTES + max(shape.stored_bytes, 20 * trained),
            bytes=4 * trained,
        )

    def _answering(self, model: str, count: int, work: Work, rows: int, longest: int) -> JobCost:
        shape, encoder, is_live = self._parts(model)
        held = shape.frozen_bytes + is_live * 6 * encoder.weights
        each = _CACHE_COPIES * shape.cache_bytes(longest) + is_live * encoder.activation_bytes / 4
        ram = _TABLE_BYTES + shape.stored_bytes
        return JobCost(count, "answers", work, held + rows * each, ram, count * _BYTES_A_PREDICTION)

    def predict(self, model: str, dataset: str, condition: str) -> JobCost:
        (shape, encoder, is_live), conditions = self._parts(model), self.study.conditions
        settings, shots = (
            conditions.settings(dataset, condition),
            conditions.shots(model, condition),
        )
        questions, turn = self._sizes.questions(dataset), encoder.tokens + _QUESTION
        rows, new = min(self.compute.predict.device_batch_size, questions), settings.max_new_tokens
        longest, work = (max(shots) + 1) * turn + new, Work()
        for counts in nested_counts(settings, shots):
            shown = 0 if settings.shared_sets else max(counts)
            positions = shown * turn + len(counts) * (turn + new)
            work += shape.forward(positions, longest, len(counts) * new)
            work += shape.call() * ((max(counts) + len(counts) * new) / rows)
            work += encoder.forward(is_live * (1 + shown), rows)
        return self._answering(model, questions * len(shots), work * questions, rows, longest)

    def name_images(self, model: str, dataset: str) -> JobCost:
        (shape, encoder, is_live), naming = self._parts(model), self._metavl.naming
        images, turn = self._sizes.class_images(dataset), encoder.tokens + _NAME
        rows, most = self.compute.predict.device_batch_size, max(naming.shots)
        # Each rotation asks about one image of every pile, under the standard and three controls.
        queries = images // (most + 1) * (naming.rotations + 3 * naming.control_rotations)
        work, count = encoder.forward(is_live * images, rows), 0
        for ways in naming.ways:
            fitting = [shots for shots in naming.shots if (shots * ways + 1) * turn <= 1024] or [0]
            positions = (max(fitting) + 2 * len(fitting)) * turn
            each = shape.forward(positions, max(fitting) * ways * turn, len(fitting) * _NAME)
            work += (each + shape.call() * (len(fitting) * _NAME / rows)) * queries
            count += queries * len(fitting)
        return self._answering(
            model, count, work, rows, min(320, (most * max(naming.ways) + 1) * turn)
        )
