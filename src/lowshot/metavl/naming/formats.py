"""The content of the naming stages' files."""

from typing import TypedDict

from lowshot.core.formats import Estimate

__fingerprinted__ = False

STANDARD, OTHER_IMAGE, SWAPPED_NAMES, TEXT = "standard", "other_image", "swapped_names", "text"


class ClassImage(TypedDict):
    """A row of classes.parquet."""

    image: str
    kind: str  # its class's real name
    text: str  # what stands in for it under the control `text`


class NamingAnswer(TypedDict):
    """A line of answers.jsonl."""

    ways: int
    shots: int
    condition: str
    group: int  # episodes of one group share their images
    rotation: int
    shown: list[tuple[str, str]]  # each shot's image and name, in the prompt's order
    image: str  # as the model got it
    name: str  # the right one
    chosen: str
    generated: str | None  # under the standard condition alone


class NamingCell(TypedDict):
    model: str
    dataset: str
    ways: int
    shots: int
    condition: str
    accuracy: Estimate
    generated: Estimate | None
    by_seed: list[float]


class NamingClaim(TypedDict):
    dataset: str
    claim: str
    ways: int
    shots: int
    difference: Estimate
    by_seed: list[float]
    verdict: str


class NamingFile(TypedDict):
    datasets: dict[str, dict[str, int]]  # each one's numbers of classes and images
    cells: list[NamingCell]
    claims: list[NamingClaim]
