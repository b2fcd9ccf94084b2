"""One miniature run through the real rules, from downloads to the report, and what reruns it."""

import csv
import hashlib
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from checkout import Checkout
from configs import DEFAULTS
from loopback import FileServer
from PIL import Image

from lowshot.core.files import read_json, read_json_lines
from lowshot.core.parquet import read_table
from lowshot.data.folder import DatasetFolder
from lowshot.data.questions import read_gqa

HOSTILE_LABEL = r"=<i>A&B</i> $5_$ 50% {\x}"
GPU_RULES = {"meta_train", "encode_images", "align", "predict", "train_classifier"}
REPORT = {"compare": 1, "write_report": 1}
METAVL_REPORT = {"table": 3, "figure": 8, **REPORT}
SAMPLESIZE_REPORT = {"table": 6, "figure": 3, **REPORT}


def miniature(tiny):
    clip = {"source": str(tiny / "clip"), "image_size": 64}
    resnet = {"library": "timm", "source": str(tiny / "resnet"), "image_size": 64}
    return {
        "run": "mini",
        "metavl": {
            "language_models": {"base": str(tiny / "gpt2"), "large": str(tiny / "gptj")},
            "encoders": {
                "main": resnet | {"trainable": False},
                "clip": clip | {"library": "open_clip"},
            },
            "models": {
                "frozen_a": {"label": HOSTILE_LABEL},
                "frozen_a_adapters": None,
                "frozen_b": {"encoder": "clip"},
                "metavl_adapters": None,
                "metavl_half": {"adapters": True},
            },
            "tasks": {"names": ["scene_facts", "scene_reasoning"]},
            "meta_train": {"demonstrations": 2, "max_sequence_tokens": 300, "steps": 2},
            "align": {"epochs": 1, "batch_size": 4},
            "datasets": {
                "vqa": {"subset": None},
                "okvqa": {"subset": None},
                "gqa": {"test_questions": 3},
            },
            "embedder": str(tiny / "embedder"),
        },
        "samplesize": {
            "percentages": [5, 10, 50, 100],
            "seeds": [0],
            "classifier": {"width": 8, "feed_forward": 8, "layers": 1, "heads": 2},
            "training": {"learning_rate": 0.01, "batch_size": 32, "max_epochs": 2},
            "fit": {"sparse_pilot": [5, 10, 50], "max_evaluations": 50, "descent_steps": 200},
        },
        "compute": {rule: {"threads": 1} for rule in sorted(GPU_RULES)},
    }


def official_files(archives):
    """Path on a mirror -> content."""
    files = {
        f"/{path.relative_to(archives).parts[0]}/{path.name}": path.read_bytes()
        for path in archives.rglob("*")
        if path.is_file()
    }
    questions = read_gqa(DatasetFolder(archives / "gqa").require(["val_balanced_questions.json"]))
    rows = [f"{n},{q.image},{q.question},{q.answer}\n" for n, q in enumerate(questions[::-2])]
    subset = "".join(["Unnamed: 0,image_id,question,answer\n", *rows])
    return files | {"/metavl_subsets/val_gqa_5000.csv": subset.encode()}


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny, archives):
    with FileServer() as mirror:
        mirror.files = official_files(archives)
        sources = {}
        for path, content in mirror.files.items():
            _, folder, name = path.split("/")
            if name in DEFAULTS["sources"][folder]:
                checksum = {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}
                sources.setdefault(folder, {})[name] = checksum
        config = miniature(tiny) | {"mirror": mirror.url, "sources": sources}
        checkout = Checkout(tmp_path_factory.mktemp("a run é"), config)
        checkout.snakemake("--resources", "gpu=8")
        yield checkout


@pytest.fixture(scope="module")
def results(run):
    return run.folder / "results" / "mini"


def test_every_table_and_figure_is_made_and_names_its_run(results):
    tables, figures = [*(results / "tables").iterdir()], [*(results / "figures").iterdir()]
    assert Counter(path.suffix for path in tables) == {".csv": 9, ".md": 9, ".tex": 9}
    assert Counter(path.suffix for path in figures) == {".pdf": 11, ".png": 11}
    assert all("Run: mini. Not at the paper's scale" in path.read_text() for path in tables)
    assert all(Image.open(path).width > 600 for path in figures if path.suffix == ".png")


def test_the_latex_tables_compile(results, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = "\\clearpage\n".join(path.read_text() for path in (results / "tables").glob("*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{tables}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stdout
    assert "Overfull" not in compiled.stdout


def test_the_report_is_whole_and_keeps_labels_as_text(results):
    page = (results / "report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == 11
    assert "&lt;i&gt;A&amp;B" in page
    assert "<i>" not in page


def test_the_comparison_finds_each_published_cell_that_was_run(results):
    with (results / "comparison.csv").open() as file:
        rows = [*csv.DictReader(file)]
    for row in rows:
        dropped = "_adapters/" in row["column"]
        expected = "not judged" if row["row"].startswith("human") else "not comparable"
        assert row["status"] == ("not run" if dropped else expected), row
    scores = read_json(results / "score" / "metavl" / "scores.json")["scores"]
    wanted = {"dataset": "vqa", "shots": 3, "scorer": "authors"}
    (score,) = [entry for entry in scores if wanted.items() <= entry.items()]
    (cell,) = [row for row in rows if (row["table"], row["published"]) == ("1", "33.12")]
    assert float(cell["reproduced"]) == pytest.approx(100 * score["accuracy"], abs=1e-3)


def test_predictions_carry_their_shots_and_all_models_share_them(results):
    def read(model):
        return read_json_lines(results / "predict" / model / "vqa/standard/predictions.jsonl")

    pool = read_table(results / "prepare_questions/vqa/questions.parquet", "train")[
        "id"
    ].to_pylist()
    rows = read("metavl")
    assert Counter(row["shots"] for row in rows) == dict.fromkeys(range(4), 16)
    assert all(
        len(row["shot_ids"]) == row["shots"] and {*row["shot_ids"]} < {*pool} for row in rows
    )
    assert [row["shot_ids"] for row in read("frozen_b")] == [row["shot_ids"] for row in rows[48:]]


def test_models_differ_as_their_entries_say(results):
    metrics = {path.parent.name: read_json(path) for path in results.glob("align/*/metrics.json")}
    assert (metrics["metavl"]["train_images"], metrics["metavl_half"]["train_images"]) == (12, 6)
    assert metrics["metavl_half"]["trained_parameters"] > metrics["metavl"]["trained_parameters"]
    assert metrics["frozen_b"]["encoder_trained"]
    # These two differ only in meta-training.
    assert metrics["metavl"]["training_loss"] != metrics["frozen_a"]["training_loss"]


def test_a_record_says_what_made_its_outputs(run, results):
    record = read_json(results / "align" / "metavl" / "record.json")
    ((path, digest),) = record["outputs"]["weights"].items()
    assert digest == hashlib.sha256((run.folder / path).read_bytes()).hexdigest()
    assert record["settings"]["align"]["batch_size"] == 4
    assert (record["seed"], bool(record["device"])) == (0, True)
    assert {"torch", "transformers"} <= record["packages"].keys()


def test_every_job_states_its_needs(run):
    output = run.snakemake("--dry-run", "--forceall")
    jobs = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", output, re.MULTILINE)
    assert {rule for rule, _ in jobs} > GPU_RULES
    for rule, text in jobs:
        if rule != "all":
            assert all(need in text for need in ("log: ", "mem_mb=", "runtime=")), rule
            assert ("gpu=1" in text) == (rule in GPU_RULES), rule


def test_a_second_call_does_nothing(run):
    assert run.planned() == {}


def test_comments_touches_and_hardware_rerun_nothing(run):
    for path in (run.folder / "workflow" / "scripts").iterdir():
        os.utime(path)
    hardware = {"compute": {"align": {"device_batch_size": 1, "threads": 2}}, "mirror": None}
    with run.appended("src/lowshot/training/loop.py", "\n# A remark.\n"):
        assert run.planned("--resources", "gpu=1", config=hardware) == {}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("report/figures/metavl_figure4", {"figure": 1, "write_report": 1}),
        ("report/curve_panels", {"figure": 3, "write_report": 1}),
        ("report/style", {"figure": 11, "write_report": 1}),
        ("samplesize/curves", {"fit_curves": 4, **SAMPLESIZE_REPORT}),
        ("samplesize/classifier", {"train_classifier": 16, "fit_curves": 4, **SAMPLESIZE_REPORT}),
        ("metavl/scorers", {"score": 4, "pick_examples": 1, **METAVL_REPORT}),
    ],
)
def test_a_change_of_code_reruns_what_imports_it(run, module, expected):
    with run.appended(f"src/lowshot/{module}.py", "\nCHANGED = 1\n"):
        assert run.planned() == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"metavl": {"models": {"frozen_a": {"align": {"prefix_learning_rate": 1e-4}}}}},
            {"align": 1, "predict": 3, "score": 1, **METAVL_REPORT},
        ),
        (
            {"metavl": {"align": {"encoder_learning_rate": 1e-4}}},
            {"align": 1, "predict": 3, "score": 1, **METAVL_REPORT},
        ),
        ({"metavl": {"models": {"frozen_a": {"label": "Baseline"}}}}, METAVL_REPORT),
        (
            {"samplesize": {"percentages": [100.0, 75, 50, 10, 5]}},
            {"train_classifier": 4, "fit_curves": 4, **SAMPLESIZE_REPORT},
        ),
    ],
    ids=["one model's rate", "a rate that one model uses", "a label", "a percentage"],
)
def test_a_change_of_settings_reruns_what_uses_it(run, change, expected):
    assert run.planned(config=change) == expected


def test_a_figure_drawn_again_has_the_same_bytes(run, results):
    figure = results / "figures" / "metavl_figure2.pdf"
    before, drawn_at = figure.read_bytes(), figure.stat().st_mtime_ns
    run.snakemake("--force", str(figure.relative_to(run.folder)))
    assert figure.stat().st_mtime_ns > drawn_at
    assert figure.read_bytes() == before
    run.snakemake()


@pytest.fixture
def copy(run, tmp_path):
    """A fresh checkout with the run's results, for tests that change them."""
    checkout = Checkout(tmp_path, run.config)
    for name in ("results", ".snakemake"):
        shutil.copytree(run.folder / name, tmp_path / name)
    return checkout


PREDICTIONS = "results/mini/predict/metavl_half/gqa/standard/predictions.jsonl"


def test_a_fresh_checkout_with_the_results_reruns_nothing(copy):
    assert copy.planned() == {}


def test_a_new_shot_count_is_all_that_is_generated(copy):
    before = read_json_lines(copy.folder / PREDICTIONS)
    copy.snakemake(PREDICTIONS, config={"metavl": {"models": {"metavl_half": {"shots": [1, 3]}}}})
    log = copy.folder / "results/mini/logs/predict/metavl_half/gqa/standard.log"
    assert "Shot counts to generate: [1]" in log.read_text()
    after = read_json_lines(copy.folder / PREDICTIONS)
    assert [row["shots"] for row in after] == [1] * 3 + [3] * 3
    assert after[3:] == before


def test_a_prompt_that_overflows_the_context_is_refused_not_cut(copy):
    change = {"metavl": {"models": {"metavl_half": {"shots": [9]}}}}
    output = copy.snakemake(PREDICTIONS, config=change, succeeds=False)
    assert re.search(r"with 9 shots and its answer, needs \d+ positions.* has 512", output)
    assert "Traceback" not in output


def test_generated_data_is_declared_on_every_table(tmp_path, tiny):
    only_one = dict.fromkeys(["sst2", "ag_news", "dbpedia"])
    config = miniature(tiny) | {"papers": ["samplesize"], "generated_data": {"train_texts": 100}}
    Checkout(tmp_path, config).snakemake(config={"samplesize": {"datasets": only_one}})
    results = tmp_path / "results" / "mini"
    texts = [path.read_text() for path in [*results.glob("tables/*"), results / "report.html"]]
    assert len(texts) == 6 * 3 + 1
    assert all("Its data is generated." in text for text in texts)
