"""A chapter's small result files, as its tables and figures read them."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.core.settings import Settings

NOT_RUN, NOT_JUDGED = "not run", "not judged"


class Labelled(Settings):
    key: str
    label: str


def label_of(entries: list[Labelled], key: str) -> str:
    return next((entry.label for entry in entries if entry.key == key), key)


class Presentation(Settings):
    """What a table or figure needs to know of its run's config."""

    run: str
    generated_data: bool
    paper_settings: bool


class PageSection(NamedTuple):
    id: str
    title: str
    template: str
    content: Json  # the template's one variable


class Results:
    presented_by: ClassVar[type[Presentation]] = Presentation

    def __init__(self, presentation: Json, files: Mapping[str, list[Json]]) -> None:
        """`files` has the content of each input's JSON files, by the input's name."""
        self.presentation, self.files = self.presented_by.model_validate(presentation), files

    @property
    def has_full_data(self) -> bool:
        """A full-scale config can still be pointed at a sample of the data."""
        return True

    @property
    def at_paper_scale(self) -> bool:
        presentation = self.presentation
        return (
            presentation.paper_settings and self.has_full_data and not presentation.generated_data
        )

    @property
    def run_note(self) -> str:
        """What every table and figure says of its run."""
        parts = [f"Run: {self.presentation.run}."]
        if self.presentation.generated_data:
            parts.append("Its data is generated.")
        if not self.at_paper_scale:
            parts.append("Not at the paper's scale or settings.")
        return " ".join(parts)

    def page_sections(self) -> list[PageSection]:
        """What the chapter adds to the page, beside its tables and figures."""
        return []


def read_results(job: Job) -> dict[str, Results]:
    """Those of each chapter that the job presents. Its inputs are named `<chapter>__<input>`."""
    found = {}
    for chapter, kind in job.options["results"].items():
        files = {
            name.removeprefix(f"{chapter}__"): [*map(read_json, paths)]
            for name, paths in job.inputs.items()
            if name.startswith(f"{chapter}__")
        }
        found[chapter] = resolve_name(kind)(job.settings["presentations"][chapter], files)
    return found


def makers_of(job: Job) -> dict[str, Any]:
    """The functions of the job's tables or figure, by their files' stems."""
    return {stem: resolve_name(name) for stem, name in job.options["makers"].items()}
