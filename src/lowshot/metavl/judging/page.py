"""The page on which people judge answers."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path

import jinja2

from lowshot.core.digests import digest
from lowshot.core.files import Json
from lowshot.core.streams import shuffled
from lowshot.data.images import ImageStore
from lowshot.data.thumbnails import thumbnail
from lowshot.metavl.judging.judgements import FORMAT, JudgedAnswer, Sample
from lowshot.metavl.scoring.formats import ScoredPrediction

_IMAGE_PIXELS, _IMAGE_QUALITY = 448, 70


def cards_of(
    runs: Iterable[Sequence[ScoredPrediction]], sample: Sample, judged: Container[JudgedAnswer] = ()
) -> list[Json]:
    """One card a question, with its distinct answers. Neither order tells of a model.

    Each of `runs` is one model's predictions on one dataset at one shot count.
    """
    answers, references = defaultdict(set), {}
    for row in (row for rows in runs for row in sample.draw(rows)):
        if (item := JudgedAnswer.of(row)) not in judged:
            answers[item[:3]].add(item.answer)
            references[item[:3]] = [*dict.fromkeys([row["answer"], *row["answers"]])]
    return [
        {
            **dict(zip(JudgedAnswer._fields, key, strict=False)),
            "references": references[key],
            "answers": shuffled(sorted(answers[key]), None, sample.seed, "answers", *key),
        }
        for key in shuffled(sorted(answers), None, sample.seed, "cards")
    ]


def judge_page(cards: Sequence[Json], sample: Sample, images: Mapping[str, ImageStore]) -> str:
    places = {key: n for n, key in enumerate({(c["dataset"], c["image"]): 0 for c in cards})}

    def shown(card: Json) -> Json:
        # Progress is kept under these, so it carries over to any page with the same answer.
        ids = [
            digest([card[f] for f in JudgedAnswer._fields[:3]] + [a])[:12] for a in card["answers"]
        ]
        return card | {"ids": ids, "picture": places[card["dataset"], card["image"]]}

    content = {"sample": sample.model_dump(), "cards": [*map(shown, cards)]}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    return environment.get_template("judge.html").render(
        content=content | {"format": FORMAT, "page": digest(content)[:6]},
        pictures=[
            thumbnail(images[dataset], image, _IMAGE_PIXELS, _IMAGE_QUALITY)
            for dataset, image in places
        ],
    )


def is_judge_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"<title>Judge the answers</title>" in file.read(1000)
