"""Settings of the naming stages. config/config.yaml explains each."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from lowshot.core.settings import Name, Seed, Settings

__fingerprinted__ = False

Ways = Annotated[int, Field(ge=2)]


class ClassesJob(Settings):
    source: Literal["captions", "instances", "folders"]
    year: int | None  # of COCO
    classes: dict[str, list[str]]  # each one's further words
    ignore: list[str]
    left_out: list[str]  # the other split's classes
    images_per_class: PositiveInt | None
    fewest_images: PositiveInt
    seed: Seed


class NamingPrompt(Settings):
    before_image: str
    before_name: Annotated[str, Field(min_length=1)]
    after_name: Annotated[str, Field(min_length=1)]


class EpisodeDraw(Settings):
    ways: list[Ways]
    shots: list[NonNegativeInt]
    rotations: PositiveInt
    control_rotations: NonNegativeInt
    names: list[str]
    seed: Seed


class NamingJob(EpisodeDraw):
    prompt: NamingPrompt


class NamingScoreJob(Settings):
    trainings: list[list[Name]]  # each model, and its repeats after it
    datasets: list[str]


class CardsJob(NamingScoreJob):
    cards: NonNegativeInt
    seed: Seed
