"""What a table or figure needs to know of its run."""

from lowshot.core.settings import Settings


class Labelled(Settings):
    key: str
    label: str


class Presentation(Settings):
    run: str
    generated_data: bool
    paper_settings: bool
    datasets: list[Labelled]
