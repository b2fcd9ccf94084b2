"""Answering one question about one image with a run's trained model."""

from collections.abc import Sequence

import torch

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json, read_json
from lowshot.core.job import Job
from lowshot.core.runs import Run
from lowshot.core.settings import Execution
from lowshot.metavl.model.language_model import Tokenizer
from lowshot.metavl.model.vision_language import load_aligned
from lowshot.metavl.predict.generation import Decoding, generate
from lowshot.metavl.predict.prompts import conversation, require_fit, turns
from lowshot.metavl.settings import PredictJob, Prompt
from lowshot.training.devices import compute_for


def predict_settings(run: Run, model: str) -> PredictJob:
    """The prompt and decoding with which the run asked this model."""
    records = [*map(read_json, (run.folder / "predict" / model).glob("*/standard/record.json"))]
    if not records:
        raise LowshotError(f"{run.folder} has no predictions of {model}. Finish the run first.")
    # A dataset that the config has dropped leaves an older record behind.
    return PredictJob(**max(records, key=lambda record: record["finished"])["settings"])


def prompt_text(prompt: Prompt, question: Json, shots: Sequence[Json]) -> str:
    """The prompt for people to read, with each image's name in its place."""
    texts = turns(prompt, question, shots)
    return "".join("{before}<image {image}>{after}".format(**each) for each in texts)


def _job(run: Run, model: str, threads: int) -> Job:
    """What the model was built from, with a live encoder even where features were stored."""
    recorded = run.record("align", model)["inputs"]
    if "features" in recorded:
        (features,) = recorded["features"]
        recorded |= read_json(run.path(features).with_name("record.json"))["inputs"]
    inputs = {
        name: [*map(run.path, recorded.get(name, []))]
        for name in ("language_model", "meta_trained", "encoder")
    }
    inputs["aligned"] = [run.folder / "align" / model / "weights.safetensors"]
    if missing := [path for paths in inputs.values() for path in paths if not path.exists()]:
        raise LowshotError(f"{model} needs {missing[0]}. Copy it here, or run the workflow again.")
    execution = Execution(gpus=int(torch.cuda.is_available()), threads=threads)
    return Job("predict", {}, "", inputs, {}, execution, {"images": "."})


def ask(run: Run, model_name: str, query: Json, shots: Sequence[Json], threads: int) -> str:
    """`query` and `shots` give their images as paths."""
    settings, job = predict_settings(run, model_name), _job(run, model_name, threads)
    tokenizer = Tokenizer(job.input("language_model").parent)
    asked = conversation(settings.prompt, tokenizer.encode, query | {"id": "asked"}, shots)
    with compute_for(job) as compute:
        model = load_aligned(job, compute)
        require_fit(
            asked.length(len(shots), model.features.tokens) + settings.max_new_tokens,
            model.language_model.context,
            f"the question, at {len(shots)} shots,",
        )
        decoding = Decoding.of(settings, tokenizer.end)
        with compute.autocast():
            (tokens,) = generate(model, [asked], [len(shots)], decoding)[len(shots)]
    return tokenizer.decode(tokens)
