"""The scored predictions of a run, without running one."""

from lowshot.core.files import write_json, write_json_lines
from lowshot.metavl.scoring.rules import score_outputs

REFERENCES = ["red"] * 7 + ["dark red"] * 2 + ["pink"]
INTERVALS = {"resamples": 200, "seed": 5}


def predictions(dataset, shots, outputs):
    """Three questions an image. As GQA does, `gqa` has one answer a question."""
    return [
        {
            "dataset": dataset,
            "condition": "standard",
            "question_id": f"{dataset}{number}",
            "shots": shots,
            "prediction": output,
            "image": str(number // 3),
            "question": f"What colour is thing {number}?",
            "answer": "red",
            "answers": ["red"] if dataset == "gqa" else REFERENCES,
        }
        for number, output in enumerate(outputs)
    ]


def made_up_run(folder, models, own=(), code="today"):
    """`models` has each model's predictions. Every output that must be matched is nearest red."""
    for model, rows in models.items():
        scored = []
        for row in rows:
            is_own = row["dataset"] in own
            found = score_outputs([row["prediction"]], [row], lambda _: ["red"], own=is_own)
            scores = {name: verdicts[0].score for name, verdicts in found.items()}
            scored.append({"model": model, **row, "scores": scores})
        write_json_lines(folder / "score" / model / "scored.jsonl", scored)
        settings = INTERVALS | ({"own": [*own]} if own else {})
        record = {"settings": settings, "code": code, "inputs": {"embedder": {"path": "digest"}}}
        write_json(folder / "score" / model / "record.json", record)
    return folder
