"""What a table or figure needs to know of its run."""

from lowshot.core.settings import Settings
from lowshot.metavl.settings import Scorer


class Labelled(Settings):
    key: str
    label: str


class Presentation(Settings):
    run: str
    generated_data: bool
    paper_settings: bool
    datasets: list[Labelled]


class MetaVLPresentation(Presentation):
    models: list[Labelled]
    featured_model: str
    headline_shots: int
    scorer: Scorer


class SampleSizePresentation(Presentation):
    ablation_dataset: str
