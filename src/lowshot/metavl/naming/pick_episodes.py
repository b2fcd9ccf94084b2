"""Drawing the naming episodes that the report shows as cards."""

from collections.abc import Iterator
from pathlib import Path

from lowshot.core.files import Json, write_json
from lowshot.core.job import Job
from lowshot.core.streams import shuffled
from lowshot.data.images import ImageStore
from lowshot.data.thumbnails import thumbnail
from lowshot.metavl.naming.formats import STANDARD
from lowshot.metavl.naming.score_naming import Answers, read_answers
from lowshot.metavl.naming.settings import CardsJob

_PIXELS, _QUALITY = 150, 65


def _cards(answers: Answers, dataset: str, settings: CardsJob) -> Iterator[Json]:
    """At the fewest ways and shots, at random, and one a group."""
    keys = [k for k in answers if (k.dataset, k.condition) == (dataset, STANDARD) and k.shots]
    fewest = min(((key.ways, key.shots) for key in keys), default=None)
    rows = {key.model: answers[key][0] for key in keys if (key.ways, key.shots) == fewest}
    first = next(iter(rows.values()), [])
    order = shuffled(range(len(first)), None, settings.seed, "naming cards")
    for at in [*{first[at]["group"]: at for at in order}.values()][: settings.cards]:
        row = first[at]
        yield {
            "dataset": dataset,
            "shown": row["shown"],
            "image": row["image"],
            "name": row["name"],
            "answers": {
                model: {"chosen": own[at]["chosen"], "generated": own[at]["generated"]}
                for model, own in rows.items()
            },
        }


def pick_episodes(settings: CardsJob, job: Job) -> None:
    answers, cards = read_answers(settings, job.inputs["answers"]), []
    for dataset, folder in job.options["images"].items():
        images = ImageStore(Path(folder))
        for card in _cards(answers, dataset, settings):
            shown = [card["image"], *(image for image, _ in card["shown"])]
            cards.append(
                card | {"thumbnails": {i: thumbnail(images, i, _PIXELS, _QUALITY) for i in shown}}
            )
    write_json(job.outputs["cards"], {"cards": cards})
