"""`lowshot ask`."""

import json
import logging
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from lowshot.core.errors import LowshotError


def _listed_shots(path: Path) -> list[dict[str, Any]]:
    from lowshot.metavl.data.own_questions import read_own
    from lowshot.metavl.data.settings import OwnQuestions

    rows = [question._asdict() for _, question in read_own(path, OwnQuestions())]
    return [row | {"image": str(path.absolute().parent / row["image"])} for row in rows]


def ask(
    run: Annotated[Path, typer.Argument(help="A run's folder, such as results/small.")],
    image: Annotated[Path, typer.Argument(help="The image to ask about.")],
    question: Annotated[str, typer.Argument(help="The question, in quotes.")],
    model: Annotated[str, typer.Option(help="One of the run's models.")] = "metavl",
    shot_image: Annotated[list[Path] | None, typer.Option(help="A demonstration's image.")] = None,
    shot_question: Annotated[list[str] | None, typer.Option(help="Its question.")] = None,
    shot_answer: Annotated[list[str] | None, typer.Option(help="Its answer.")] = None,
    shots: Annotated[
        Path | None, typer.Option(help="A table of demonstrations: image, question, answer.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Also give the raw output and the exact prompt.")
    ] = False,
) -> None:
    """Answer a question about an image with a trained model.

    Repeat the three --shot options for each demonstration.
    """
    from lowshot.core.runs import Run
    from lowshot.data.images import ImageStore

    paths, questions, answers = shot_image or [], shot_question or [], shot_answer or []
    if not len(paths) == len(questions) == len(answers):
        raise LowshotError("give --shot-image, --shot-question and --shot-answer equally often.")
    if not question.strip():
        raise LowshotError("the question is empty.")
    shown = _listed_shots(shots) if shots else []
    shown += [
        {"image": str(path.absolute()), "question": asked, "answer": answer}
        for path, asked, answer in zip(paths, questions, answers, strict=True)
    ]
    query = {"image": str(image.absolute()), "question": question}
    # Before the seconds that torch takes to load.
    finished = Run(run)
    finished.record("align", model)
    for row in [*shown, query]:
        ImageStore(Path()).load(row["image"])

    from lowshot.metavl.predict import ask as asking
    from lowshot.metavl.scoring.rules import first_answer

    # So that a wait for a GPU is announced.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lowshot").setLevel(logging.INFO)
    output = asking.ask(finished, model, query, shown, threads=os.cpu_count() or 1)
    answer = first_answer(output)
    if as_json:
        prompt = asking.prompt_text(asking.predict_settings(finished, model).prompt, query, shown)
        answer = json.dumps({"answer": answer, "output": output, "prompt": prompt})
    typer.echo(answer)
