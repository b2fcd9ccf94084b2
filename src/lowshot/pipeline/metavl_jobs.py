"""The MetaVL jobs of a config. A method named after a stage gives that stage's Spec."""

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.data import names
from lowshot.data.settings import Questions
from lowshot.metavl.settings import Align, AlignJob, Encoder
from lowshot.pipeline.config import merged, validated
from lowshot.pipeline.metavl_config import CAPTIONS
from lowshot.pipeline.origins import Located, Origins, reading
from lowshot.pipeline.pretrained import Pretrained
from lowshot.pipeline.settings import Config
from lowshot.pipeline.spec import Spec, labelled, narrowed, plain

# The only condition so far: each question with its own image and random demonstrations.
STANDARD = "standard"
_PAPER_SHOTS = 3


class MetaVLJobs:
    def __init__(self, config: Config, origins: Origins, pretrained: Pretrained) -> None:
        self.config = config.metavl
        self.models, self.datasets = [*self.config.models], [*self.config.datasets]
        # The model whose predictions the figures show.
        self.featured = "metavl" if "metavl" in self.models else self.models[0]
        self._compute, self._origins, self._pretrained = config.compute, origins, pretrained
        self._align_jobs = {model: self._align_job(model) for model in self.models}
        self._images: dict[str, Located] = {}
        self.tables = [f"table{number}" for number in range(1, 4)]
        self.figures = [f"figure{number}" for number in range(1, 9)]

    def presentation(self) -> Json:
        shots = self.config.shots
        return {
            "models": labelled(self.config.models),
            "featured_model": self.featured,
            "headline_shots": _PAPER_SHOTS if _PAPER_SHOTS in shots else max(shots),
            "scorer": self.config.scorer,
        }

    def folders(self) -> set[str]:
        found = {self.config.tasks.folder, self.config.captions.folder}
        for entry in self.config.datasets.values():
            found |= {entry.folder, entry.image_folder}
        return found

    def located(self) -> list[Located]:
        """All the data that these jobs read."""
        found = [self.captions(), self.images(CAPTIONS)]
        if any(self.meta_trained(model) for model in self.models):
            found.append(self.tasks())
        for dataset in self.datasets:
            found += self.question_files(dataset).values()
        return found

    def manifests(self) -> list[str]:
        """All the pretrained models that these jobs load."""
        entries = self.config.models.values()
        language_models = [self.language_model(entry.language_model) for entry in entries]
        encoders = [self.encoder(entry.encoder) for entry in entries]
        return sorted({*language_models, *encoders, self.embedder()})

    def tasks(self) -> Located:
        wanted = [names.task_names(task) for task in self.config.tasks.names]
        return self._origins.tables(self.config.tasks.folder, wanted, [n[0] for n in wanted])

    def captions(self) -> Located:
        folder, year = self.config.captions.folder, self.config.captions.year
        wanted = [names.caption_names(split, year) for split in ("train", "val")]
        return self._origins.tables(folder, wanted, [f"annotations_trainval{year}.zip"])

    def images(self, image_set: str) -> Located:
        """The images of the captions, or of a VQA dataset."""
        is_captions = image_set == CAPTIONS
        entries = self.config.datasets
        folder = self.config.captions.folder if is_captions else entries[image_set].image_folder
        if folder not in self._images:
            self._images[folder] = self._origins.images(folder)
        return self._images[folder]

    def question_files(self, dataset: str) -> dict[str, Located]:
        entry = self.config.datasets[dataset]
        wanted = [[name] for name in entry.train_files + entry.test_files]
        found = {"data": self._origins.tables(entry.folder, wanted), "images": self.images(dataset)}
        if subset := entry.subset:
            found["subsets"] = self._origins.tables(names.SUBSETS_FOLDER, [[subset]], [subset])
        return found

    def language_model(self, name: str) -> str:
        return self._pretrained.manifest("language_model", self.config.language_models[name])

    def encoder(self, name: str) -> str:
        entry = self.config.encoders[name]
        return self._pretrained.manifest(entry.library, entry.source)

    def embedder(self) -> str:
        return self._pretrained.manifest("embedder", self.config.embedder)

    def meta_trained(self, model: str) -> list[str]:
        """The name of the model's language model if it is meta-trained, else nothing."""
        entry = self.config.models[model]
        return [entry.language_model] if entry.meta_trained else []

    def prepare_tasks(self) -> Spec:
        tasks = plain(self.config.tasks) | {"names": sorted(set(self.config.tasks.names))}
        return reading({"tasks": tasks}, {"data": self.tasks()})

    def prepare_captions(self) -> Spec:
        located = {"data": self.captions(), "images": self.images(CAPTIONS)}
        return reading({"captions": plain(self.config.captions)}, located)

    def prepare_questions(self, dataset: str) -> Spec:
        settings = narrowed(self.config.datasets[dataset], Questions)
        return reading({"questions": plain(settings)}, self.question_files(dataset))

    def meta_train(self, language_model: str) -> Spec:
        return Spec(plain(self.config.meta_train))

    def encode_images(self, encoder: str, image_set: str) -> Spec:
        settings = narrowed(self.config.encoders[encoder], Encoder)
        return Spec(plain(settings), options={"images": self.images(image_set).folder})

    def _align_job(self, model: str) -> AlignJob:
        entry, place = self.config.models[model], f"metavl.models.{model}"
        align = validated(Align, merged(plain(self.config.align), entry.align), f"{place}.align")
        encoder = narrowed(self.config.encoders[entry.encoder], Encoder)
        if entry.adapters and not align.adapter_reduction:
            raise LowshotError(f"{place} has adapters, so align.adapter_reduction must be set.")
        if encoder.trainable and not align.encoder_learning_rate:
            raise LowshotError(f"{place} trains its encoder: set align.encoder_learning_rate.")
        # A setting that this model does not use must not rerun it.
        if not entry.adapters:
            align = align.model_copy(update={"adapter_reduction": None})
        if not encoder.trainable:
            unused = {"encoder_learning_rate": None, "live_batch_norm": False}
            align = align.model_copy(update=unused)
        batch_size = self._compute.align.device_batch_size if align.live_batch_norm else None
        return AlignJob(align=align, encoder=encoder, device_batch_size=batch_size)

    def align(self, model: str) -> Spec:
        return Spec(plain(self._align_jobs[model]), {"images": self.images(CAPTIONS).folder})

    def predict(self, model: str, dataset: str, condition: str) -> Spec:
        return Spec(
            plain(self.config.predict) | {"dataset": dataset},
            options={"images": self.images(dataset).folder},
            choices={"shots": self.config.models[model].shots or self.config.shots},
        )

    def score(self, model: str) -> Spec:
        return Spec(plain(self.config.intervals) | {"model": model})

    def pick_examples(self) -> Spec:
        return Spec(
            plain(self.config.examples) | {"scorer": self.config.scorer},
            options={
                "caption_images": self.images(CAPTIONS).folder,
                "question_images": {name: self.images(name).folder for name in self.datasets},
            },
        )
