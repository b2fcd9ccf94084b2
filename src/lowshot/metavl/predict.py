"""Generating one model's raw answers to one dataset, at every shot count."""

import logging
import shutil
from collections.abc import Sequence

from lowshot.core.files import Json, read_json_lines, write_json_lines
from lowshot.core.job import Job
from lowshot.core.parquet import read_table
from lowshot.core.progress import Progress
from lowshot.metavl.generation import Decoding, generate
from lowshot.metavl.language_model import Tokenizer
from lowshot.metavl.model import build_model
from lowshot.metavl.prompts import conversation, draw_shots
from lowshot.metavl.settings import AlignJob, PredictJob
from lowshot.training.devices import Compute
from lowshot.training.loop import chunks
from lowshot.training.weights import load_weights, saved_settings

_log = logging.getLogger(__name__)
_QUESTION_FIELDS = ("image", "question", "answer", "answers", "answer_type")


def _generate_rows(
    settings: PredictJob, shot_counts: Sequence[int], job: Job, compute: Compute
) -> dict[int, list[Json]]:
    model = build_model(AlignJob.model_validate(saved_settings(job.input("aligned"))), job, compute)
    load_weights(job.input("aligned"), model)
    model.eval()
    tokenizer = Tokenizer(job.input("language_model").parent)
    questions = read_table(job.input("questions"), "test").to_pylist()
    pool = read_table(job.input("questions"), "train")

    most = max(shot_counts)
    shots, conversations = {}, []
    for question in questions:
        drawn = draw_shots(settings.seed, settings.dataset, question["id"], len(pool), most)
        shots[question["id"]] = rows = [pool.slice(row, 1).to_pylist()[0] for row in drawn]
        conversations.append(conversation(settings.prompt, tokenizer.encode, question, rows))
    longest = max(conversations, key=lambda each: each.length(most, model.features.tokens))
    model.language_model.require_fit(
        longest.length(most, model.features.tokens) + settings.max_new_tokens,
        f"question {longest.id} of {settings.dataset}, with {most} shots and its answer,",
        "Use fewer shots, or lower the encoder's `grid`.",
    )

    decoding = Decoding(tokenizer.end, settings.max_new_tokens, settings.temperature, settings.seed)
    conversations.sort(key=lambda each: len(each.query.after))  # less padding
    outputs: dict[tuple[str, int], str] = {}
    progress = Progress("answers", len(questions) * len(shot_counts))
    for batch in chunks(conversations, compute.execution.device_batch_size):
        with compute.autocast():
            generated = generate(model, batch, shot_counts, decoding)
        for count, answers in generated.items():
            for asked, tokens in zip(batch, answers, strict=True):
                outputs[asked.id, count] = tokenizer.decode(tokens)
        progress.update(len(outputs))

    def row(question: Json, count: int) -> Json:
        return {
            "dataset": settings.dataset,
            "question_id": question["id"],
            "shots": count,
            "shot_ids": [shot["id"] for shot in shots[question["id"]][:count]],
            "prediction": outputs[question["id"], count],
            **{field: question[field] for field in _QUESTION_FIELDS},
        }

    return {count: [row(question, count) for question in questions] for count in shot_counts}


def predict(settings: PredictJob, job: Job, compute: Compute) -> None:
    """Generate only the shot counts that no earlier job of the same identity has finished."""
    shot_counts = job.options["shots"]
    # Not a declared output: Snakemake deletes those before it runs a job again.
    # By precision too, so that one file never mixes two.
    key = f"{job.identity[:16]}-{str(compute.dtype).removeprefix('torch.')}"
    kept = job.outputs["predictions"].with_name("finished") / key
    files = {count: kept / f"{count}_shots.jsonl" for count in shot_counts}
    missing = [count for count, file in files.items() if not file.exists()]
    _log.info("Shot counts to generate: %s", missing)
    if missing:
        for count, rows in _generate_rows(settings, missing, job, compute).items():
            write_json_lines(files[count], rows)
    every_row = (row for file in files.values() for row in read_json_lines(file))
    write_json_lines(job.outputs["predictions"], every_row)
    for outdated in {*kept.parent.iterdir()} - {kept}:
        shutil.rmtree(outdated)
