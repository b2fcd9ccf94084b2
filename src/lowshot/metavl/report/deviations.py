"""What the MetaVL paper says, what its authors' code does, and what a config does."""

from collections.abc import Collection

from lowshot.core.files import Json
from lowshot.metavl.config import MetaVLConfig, QuestionsEntry
from lowshot.metavl.data.formats import InstructionsFile
from lowshot.metavl.data.paper_instructions import PAPER_SET, instructions_of, listed
from lowshot.metavl.settings import AlignJob, Prompt
from lowshot.report.deviations import Matter, departing, described, either, plural

_TASKS = "Meta-training tasks"
_PLAIN_SET = "hr_to_lr"
_MOST_NAMES = 5
_SELECTORS = {
    "random": "at random for each question",
    "shared": "at random, in sets that questions share",
    "similar": "by the likeness of their images",
    "alike": "questions that open with the same words",
}
_SCORERS = {"authors": "the authors' rule", "matched": "matched", "vqa": "the official metric"}


def _name(source: str) -> str:
    return source.partition("@")[0].rstrip("/").rpartition("/")[2]


def _language_model(config: MetaVLConfig, model: str) -> str:
    entry = config.models.get(model)
    return _name(config.language_models[entry.language_model]) if entry else "not run"


def _encoder(config: MetaVLConfig, model: str) -> str:
    entry = config.encoders[config.models[model].encoder]
    source = _name(entry.source)
    pooled = f", pooled to {entry.grid} x {entry.grid}" if entry.grid else ""
    pooled = ", its own pooled feature" if entry.pooled else pooled
    return ("RN50x16" if source == "resnet50x16_clip.openai" else source) + pooled


def model_notes(config: MetaVLConfig) -> dict[str, str]:
    """What each model is, by its key."""
    notes, encoders = {}, {entry.encoder for entry in config.models.values()}
    for model, entry in config.models.items():
        trained = either(entry.meta_trained, "meta-trained", "not meta-trained")
        if entry.meta_trained and entry.language_model in config.meta_trained_from:
            trained += " elsewhere"
        elif entry.meta_trained and config.meta_train_for.get(entry.language_model):
            trained += " under settings of its own"
        parts = [f"{_language_model(config, model)}, {trained}"]
        if len(encoders) > 1:
            parts.append(f"with the encoder {_encoder(config, model)}")
        if entry.adapters:
            parts.append("with adapters, small layers that train inside the frozen model")
        if (share := config.alignment(model).caption_share) < 1:
            parts.append(f"aligned on {100 * share:g}% of the images")
        if entry.align.keys() - {"caption_share"}:
            parts.append("aligned under settings of its own")
        notes[model] = f"{', '.join(parts)}."
    return notes


def _tasks(config: MetaVLConfig, paper: MetaVLConfig, generated: bool) -> Matter:
    """By what the set holds: a config can give any tasks under any set's name."""
    names, plain = {*config.tasks.names}, {*paper.task_sets[_PLAIN_SET].names}
    whole = {*paper.task_sets[PAPER_SET].names}
    theirs = f"MetaICL's set with instructions ({len(whole)} datasets)"
    named = f": {', '.join(sorted(names))}" if len(names) <= _MOST_NAMES else ""
    if generated:
        ours = plural(len(names), "generated task") + named
    elif config.task_set == PAPER_SET:
        ours = theirs if names == whole else f"{plural(len(names), 'dataset')} with instructions"
    elif config.tasks.instructions:
        ours = either(config.tasks.build_from, "rebuilt", "ready") + " tasks with instructions"
    elif names <= plain:
        part = f"{len(names)} of " * (names != plain)
        ours = f"{part}MetaICL's {len(plain)} tasks without instructions{named}"
    else:
        ours = f"{plural(len(names), 'task')} without instructions{named}"
    return _TASKS, theirs, "", ours


def _headlines(
    config: MetaVLConfig, paper: MetaVLConfig, model: str, generated_tasks: bool
) -> list[Matter]:
    entry, larger = config.models[model], _language_model(config, "frozen_b")
    rows = [
        ("Language model", "gpt2-medium", "gpt2-medium", _language_model(config, model)),
        ("Larger baseline (Frozen_B)", "gpt-j-6b", "gpt-j-6b", larger),
        ("Image encoder", "RN50x16", "RN50x16", _encoder(config, model)),
    ]
    if not entry.meta_trained:
        return rows
    if source := config.meta_trained_from.get(entry.language_model):
        return [*rows, ("Meta-training", "own run", "own run", f"taken from {_name(source)}")]
    theirs, ours = (
        f"{plural(each.steps, 'step')}, with batches of {each.batch_size}"
        for each in (paper.meta_train, config.meta_training(entry.language_model))
    )
    return [*rows, ("Meta-training", theirs, "", ours), _tasks(config, paper, generated_tasks)]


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
    if not entry.meta_trained or entry.language_model in config.meta_trained_from:
        return []
    settings = config.meta_training(entry.language_model)
    labels = true = "the tasks' own"
    if (new := settings.new_labels) and new.task_share + new.keyword_share:
        labels = (
            f"drawn anew in {new.task_share:.0%}; another {new.keyword_share:.0%} "
            "are episodes of keywords"
        )
    alike, by_size = "each is as likely", "a larger one is likelier"
    rows = [
        ("Rows of a task", "", "16,384 at most", f"{config.tasks.rows_per_task:,} at most"),
        (
            "Task of a step",
            alike,
            by_size,
            either(settings.task_sampling == "uniform", alike, by_size),
        ),
        ("Demonstrations in meta-training", "", "16", str(settings.demonstrations)),
        ("Labels of episodes", true, true, labels),
        ("Dropout in meta-training", "", "on", either(settings.dropout, "on", "off")),
        ("Meta-training optimiser", "", "8-bit Adam", "Adam"),
    ]
    if config.task_set == PAPER_SET:  # which has every instruction of its datasets, or is refused
        rows.insert(0, _instructions(instructions_of(config.tasks.names)))
    return rows


def _alignment(config: MetaVLConfig, job: AlignJob) -> list[Matter]:
    align, linear, random = job.align, "a linear layer, then a norm", "random weights"
    prefix = either(align.prefix.input_norm, "a linear layer between two norms", linear)
    start = either(align.prefix.start == "random", random, "a fit to the captions' words")
    weights = either(job.encoder.trainable, "trained", "frozen")
    return [
        ("Encoder's weights", "trained", "trained", weights),
        ("Prefix", "an MLP, to width 768", linear, prefix),
        ("Prefix starts from", random, random, start),
        ("Attention over the prefix", "both ways (PrefixLM)", "causal", "causal"),
        ("COCO year", "", "2017", str(config.captions.year)),
        ("Alignment batch", "32", "256", str(align.batch_size)),
        ("Alignment epochs", "8", "", f"{align.epochs:g}"),
        ("Prefix's learning rate", "5e-05", "5e-05", f"{align.prefix_learning_rate:g}"),
        ("BatchNorm statistics", "", "live", either(align.live_batch_norm, "live", "frozen")),
        ("Frozen model's dropout", "", "on", either(align.language_model_dropout, "on", "off")),
    ]


def _prompt(theirs: Prompt, ours: Prompt) -> list[Matter]:
    pieces = {
        "Text before an image": (theirs.before_image, ours.before_image),
        "Text after a shot's image": (theirs.demonstration, ours.demonstration),
        "Text after the question's image": (theirs.query, ours.query),
    }

    def quoted(text: str) -> str:
        return f"“{text}”".replace("\n", "\\n")

    return [(matter, "", quoted(code), quoted(run)) for matter, (code, run) in pieces.items()]


def _choice(entry: QuestionsEntry, theirs: QuestionsEntry | None) -> str:
    if entry.file:
        return "your own table"
    if not entry.subset:
        return either(entry.test_questions, "a random draw", "the whole split")
    if not theirs or entry.subset != theirs.subset:
        return f"the list {entry.subset}"
    is_whole = entry.test_questions in (None, theirs.test_questions)
    return either(is_whole, "the authors' list", "a draw from the authors' list")


def _test_questions(config: MetaVLConfig, paper: MetaVLConfig) -> str:
    ways = [
        (entry.label or name, _choice(entry, paper.datasets.get(name)))
        for name, entry in config.datasets.items()
    ]
    if len({way for _, way in ways}) == 1:
        return ways[0][1]
    return "; ".join(f"{label}: {way}" for label, way in ways)


def _evaluation(config: MetaVLConfig, paper: MetaVLConfig) -> list[Matter]:
    predict = config.predict
    decoding = either(predict.temperature, f"sampled at {predict.temperature:g}", "greedy")
    embedder, training = "paraphrase-MiniLM-L6-v2", "the training split"
    return [
        *_prompt(paper.prompts["authors"], config.prompts[predict.prompt]),
        ("Choice of shots", "", _SELECTORS["random"], _SELECTORS[predict.selector]),
        ("Decoding", "", "sampled at 0.1", decoding),
        ("Most new tokens", "", "7", str(predict.max_new_tokens)),
        ("Choice of test questions", "", "the authors' list", _test_questions(config, paper)),
        ("Leading scorer", _SCORERS["matched"], _SCORERS["authors"], _SCORERS[config.scorer]),
        ("Model that matches answers", "", embedder, _name(config.embedder)),
        ("Answers to match come from", training, "the training and validation splits", training),
        ("People judge", "further questions", "", "the test questions"),
    ]


def setup(
    config: MetaVLConfig, paper: MetaVLConfig, model: str, generated_tasks: bool
) -> list[Json]:
    """What `model` is made of. `paper` is the default config."""
    return described(_headlines(config, paper, model, generated_tasks))


def deviations(
    config: MetaVLConfig,
    paper: MetaVLConfig,
    model: str,
    job: AlignJob,
    generated_tasks: bool,
    bf16_on_cpu: bool,
) -> list[Json]:
    """Each matter in which `model` departs from a source."""
    rows = [
        *_headlines(config, paper, model, generated_tasks),
        *_meta_training(config, model),
        *_alignment(config, job),
        *_evaluation(config, paper),
    ]
    if bf16_on_cpu:
        rows.append(("Precision", "", "fp16 in meta-training", "bf16, also on a CPU that has it"))
    return departing(rows)
