"""What the MetaVL paper says, what its authors' code does, and what a config does."""

from collections.abc import Collection

from lowshot.core.files import Json
from lowshot.metavl.config import MetaVLConfig
from lowshot.metavl.data.formats import InstructionsFile
from lowshot.metavl.data.paper_instructions import PAPER_SET, instructions_of, listed
from lowshot.metavl.settings import AlignJob
from lowshot.pipeline.deviations import Matter, departing, either

_TASKS = "Meta-training tasks"
_AUTHORS_PROMPT = (
    "Please answer the question.",
    "Question: {question} Answer: {answer}",
    "Question: {question} Answer:",
)


def _name(source: str) -> str:
    return source.partition("@")[0].rstrip("/").rpartition("/")[2]


def _language_model(config: MetaVLConfig, model: str) -> str:
    entry = config.models.get(model)
    return _name(config.language_models[entry.language_model]) if entry else "not run"


def _instructions(tasks: Collection[str]) -> Matter:
    whole = instructions_of()
    lacking = {*whole} - {*tasks}
    run = f"{len(whole) - len(lacking)} of {len(whole)}"
    return (
        "Instructions",
        str(len(whole)),
        "",
        f"{run}. Missing: {listed(lacking)}" if lacking else str(len(whole)),
    )


def with_prepared(stated: list[Json], prepared: InstructionsFile) -> list[Json]:
    """Adds what only `prepare_tasks` can tell, after the task set."""
    source = "read from ready files"
    if prepared["built"]:
        dropped = sum(prepared["dropped"].values())
        source = f"rebuilt from plain rows, of which {dropped:,} could not be split into fields"
    rows = (
        "Instruction rows",
        "made from the original datasets",
        "",
        f"{sum(prepared['rows'].values()):,}, {source}",
    )
    added = departing([_instructions(prepared["rows"]), rows])
    return [row for each in stated for row in [each, *(added if each["matter"] == _TASKS else [])]]


def _meta_training(config: MetaVLConfig, model: str) -> list[Matter]:
    entry = config.models[model]
    settings, labels = config.meta_training(entry.language_model), "true"
    if (new := settings.new_labels) and new.task_share + new.keyword_share:
        labels = f"new in {new.task_share:.0%}, keyword episodes in {new.keyword_share:.0%}"
    rows = [
        (_TASKS, PAPER_SET, "", config.task_set),
        ("Meta-training steps", "80,000 of 8", "", f"{settings.steps:,} of {settings.batch_size}"),
        ("Task of a step", "uniform", "by size", settings.task_sampling.replace("_", " ")),
        ("Demonstrations in meta-training", "", "16", str(settings.demonstrations)),
        ("Labels of episodes", "true", "true", labels),
        ("Dropout in meta-training", "", "on", either(settings.dropout, "on", "off")),
        ("Meta-training optimiser", "", "8-bit Adam", "Adam"),
    ]
    if config.task_set == PAPER_SET:  # which has every instruction of its datasets, or is refused
        rows.insert(1, _instructions(instructions_of(config.tasks.names)))
    if source := config.meta_trained_from.get(entry.language_model):
        return [("Meta-training", "own run", "own run", f"taken from {_name(source)}")]
    return rows if entry.meta_trained else []


def _alignment(config: MetaVLConfig, model: str, job: AlignJob) -> list[Matter]:
    align, captions = job.align, config.captions
    source = _name(config.encoders[config.models[model].encoder].source)
    encoder = "RN50x16" if source == "resnet50x16_clip.openai" else source
    pooled = f", pooled to {job.encoder.grid} x {job.encoder.grid}" if job.encoder.grid else ""
    pooled = ", its own pooled feature" if job.encoder.pooled else pooled
    prefix = either(align.prefix.input_norm, "norm, linear, norm", "linear, norm")
    images = f"{captions.train_images:,} at most" if captions.train_images else "all"
    return [
        ("Encoder", "RN50x16", "RN50x16", encoder + pooled),
        (
            "Encoder's weights",
            "trained",
            "trained",
            either(job.encoder.trainable, "trained", "frozen"),
        ),
        ("Prefix", "MLP to 768", "linear, norm", prefix),
        ("Prefix starts from", "random", "random", align.prefix.start),
        ("Attention over the prefix", "PrefixLM", "causal", "causal"),
        ("COCO year", "", "2017", str(captions.year)),
        ("Caption images", "all", "all", images),
        ("Alignment batch", "32", "256", str(align.batch_size)),
        ("Alignment epochs", "8", "", f"{align.epochs:g}"),
        ("Prefix's learning rate", "5e-05", "5e-05", f"{align.prefix_learning_rate:g}"),
        ("BatchNorm statistics", "", "live", either(align.live_batch_norm, "live", "frozen")),
        ("Frozen model's dropout", "", "on", either(align.language_model_dropout, "on", "off")),
    ]


def _evaluation(config: MetaVLConfig) -> list[Matter]:
    predict, prompt = config.predict, config.prompts[config.predict.prompt]
    pieces = (prompt.before_image, prompt.demonstration, prompt.query)
    is_authors = pieces == _AUTHORS_PROMPT
    papers = [each for name, each in config.datasets.items() if name not in config.own_datasets]
    subsets = papers and all(d.subset and d.test_questions in (None, 5000) for d in papers)
    decoding = either(predict.temperature, f"sampled at {predict.temperature:g}", "greedy")
    embedder = "paraphrase-MiniLM-L6-v2"
    return [
        (
            "Prompt",
            "",
            "no separators",
            either(is_authors, "no separators", f"“{predict.prompt}”"),
        ),
        ("Choice of shots", "", "random", predict.selector),
        ("Decoding", "", "sampled at 0.1", decoding),
        ("Most new tokens", "", "7", str(predict.max_new_tokens)),
        ("Test questions", "", "the authors'", either(subsets, "the authors'", "others")),
        ("Leading scorer", "matched", "authors", config.scorer),
        ("Embedder", "", embedder, _name(config.embedder)),
        ("Candidates from", "train", "train and val", "train"),
        ("People judge", "further questions", "", "the test questions"),
    ]


def deviations(config: MetaVLConfig, model: str, job: AlignJob, bf16_on_cpu: bool) -> list[Json]:
    """Each matter in which `model` departs from a source."""
    rows = [
        ("Language model", "gpt2-medium", "gpt2-medium", _language_model(config, model)),
        ("Frozen_B's language model", "gpt-j-6b", "gpt-j-6b", _language_model(config, "frozen_b")),
        *_meta_training(config, model),
        *_alignment(config, model, job),
        *_evaluation(config),
    ]
    if bf16_on_cpu:
        rows.append(("Precision", "", "fp16 in meta-training", "bf16, also on a CPU that has it"))
    return departing(rows)
