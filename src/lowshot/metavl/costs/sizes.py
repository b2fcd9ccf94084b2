"""How much data each of MetaVL's jobs has: counted where it is prepared, and else expected."""

from dataclasses import dataclass

from lowshot.metavl.config import CAPTIONS, MetaVLConfig
from lowshot.pipeline.estimator import Gauge, Unknown, at_most

# Of the official releases, by folder.
_COCO_IMAGES = {2014: 82_783, 2017: 118_287}
_POOL_IMAGES = {"vqav2": 82_783, "okvqa": 8_998, "gqa": 148_854}  # at most
_USUAL_TEST_QUESTIONS = 5_000


@dataclass(frozen=True)
class DataSizes:
    config: MetaVLConfig
    gauge: Gauge

    def captions(self) -> tuple[int, int]:
        """Images to train on, and to validate on."""
        if counts := self.gauge.counted("captions", "prepare_captions"):
            return counts["train"], counts["validation"]
        config = self.config.captions
        train = held_out = _COCO_IMAGES[config.year]
        if generated := self.gauge.expect(config.folder):
            train, held_out = generated.train_scenes, generated.val_scenes
        return at_most(train, config.train_images), at_most(held_out, config.validation_images)

    def questions(self, dataset: str) -> int:
        if counts := self.gauge.counted("questions", "prepare_questions", dataset=dataset):
            return counts["test"]
        entry = self.config.datasets[dataset]
        if entry.file or not (entry.test_questions or entry.subset):
            raise Unknown(f"the size of {dataset}")
        self.gauge.expect(str(entry.folder))
        return entry.test_questions or _USUAL_TEST_QUESTIONS

    def images(self, image_set: str) -> int:
        """At most, where they are not yet counted."""
        if image_set == CAPTIONS:
            return sum(self.captions())
        if counts := self.gauge.counted("questions", "prepare_questions", dataset=image_set):
            return counts["images"]
        entry, test = self.config.datasets[image_set], self.questions(image_set)
        if generated := self.gauge.expect(str(entry.folder)):
            return generated.train_scenes + min(test, generated.val_scenes)
        if entry.folder not in _POOL_IMAGES:
            raise Unknown(f"the size of {image_set}")
        return test + at_most(_POOL_IMAGES[entry.folder], entry.train_questions)

    def class_images(self, dataset: str) -> int:
        """At most, where they are not yet counted."""
        if counts := self.gauge.counted("classes", "prepare_classes", dataset=dataset):
            return counts["images"]
        naming = self.config.naming
        if (entry := naming.datasets[dataset]).images or not entry.images_per_class:
            raise Unknown(f"the size of {dataset}")
        held_out = len(naming.validation_classes)
        by_split = {"validation": held_out, "test": len(naming.classes) - held_out}
        images = entry.images_per_class * by_split.get(entry.split, len(naming.classes))
        generated = self.gauge.expect(self.config.captions.folder)
        return at_most(images, generated.val_scenes if generated else None)
