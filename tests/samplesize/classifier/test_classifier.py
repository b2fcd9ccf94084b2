import pytest
import torch
from configs import PAPER, changed
from hypothesis import given
from hypothesis import strategies as st

from lowshot.core.errors import LowshotError
from lowshot.core.files import read_json
from lowshot.core.job import Job
from lowshot.core.parquet import write_rows
from lowshot.samplesize.classifier.subsets import subset, subset_size
from lowshot.samplesize.classifier.tokenize_texts import (
    SPLITS,
    UNKNOWN,
    read_tokens,
    tokenize_texts,
    words,
)
from lowshot.samplesize.classifier.train_classifier import train_classifier
from lowshot.samplesize.classifier.transformer import TransformerClassifier
from lowshot.samplesize.settings import Architecture, ClassifierJob, Tokenize
from lowshot.training.devices import Compute

SMALL = Architecture(width=16, feed_forward=16, layers=2, heads=2, dropout=0.1)
TOKENIZE = Tokenize(max_tokens=8, vocabulary_size=100, lowercase=False)


@pytest.mark.parametrize(
    ("percent", "pool", "size"), [(36, 17_500, 6_300), (51, 84_000, 42_840), (8, 47_144, 3_771)]
)
def test_subset_sizes_round_down(percent, pool, size):
    assert subset_size(percent, pool) == size


@given(st.integers(100, 999), st.integers(1, 99), st.integers(0, 9))
def test_nested_subsets_grow_by_adding_rows(pool, percent, seed):
    smaller, larger = (set(subset(pool, p, seed, nested=True)) for p in (percent, percent + 1))
    assert smaller < larger
    assert len(smaller) == percent * pool // 100


def test_other_seeds_and_fresh_draws_give_other_rows():
    rows = set(subset(1000, 10, 0, nested=True))
    assert rows != set(subset(1000, 10, 1, nested=True))
    assert not set(subset(1000, 10, 0, nested=False)) < set(subset(1000, 20, 0, nested=False))
    with pytest.raises(LowshotError, match="is no row"):
        subset(50, 1, 0, nested=True)


def test_words():
    assert words("It's good,<br />René! a b c", TOKENIZE) == [
        *("It", "'s", "good", ",", "<br />", "René", "!", "a")
    ]


def test_the_papers_model_has_its_76_million_parameters():
    with torch.device("meta"):
        model = TransformerClassifier(PAPER.samplesize.classifier, 30_522, 100, 2)
    assert sum(weight.numel() for weight in model.parameters()) // 10**6 == 76


def test_padding_changes_nothing_and_word_order_does():
    torch.manual_seed(0)
    model = TransformerClassifier(SMALL, 10, 8, 3).eval()
    logits = model(torch.tensor([[2, 3, 4, 0, 0], [4, 3, 2, 0, 0]]))
    torch.testing.assert_close(logits[:1], model(torch.tensor([[2, 3, 4]])))
    assert not torch.allclose(logits[0], logits[1], atol=1e-3)


def trained(folder, test_labels="xy", validation_labels="xy", classifier=SMALL, **changes):
    """The metrics on a task in which the first word gives the label."""
    rows = [
        {"split": split, "text": f"{'ab'[n % 2]} {split}", "label": labels[n % 2]}
        for split, labels in zip(SPLITS, ("xy", validation_labels, test_labels), strict=True)
        for n in range(40)
    ]
    write_rows(folder / "texts.parquet", rows)
    files = {"tokens": folder / "tokens.safetensors", "vocabulary": folder / "vocabulary.json"}
    tokenize_texts(TOKENIZE, folder / "texts.parquet", *files.values())
    outputs = {"metrics": folder / "metrics.json", "record": folder / "record.json"}
    job = Job("train_classifier", {}, "", {name: [path] for name, path in files.items()}, outputs)
    training = changed(PAPER.samplesize.training, learning_rate=1e-2, max_epochs=8, **changes)
    settings = ClassifierJob(classifier=classifier, training=training, percent=50, seed=0)
    train_classifier(settings, job, Compute())
    return read_json(outputs["metrics"])


def test_a_classifier_learns_and_the_test_split_shapes_nothing(tmp_path):
    right, flipped = trained(tmp_path, "xy"), trained(tmp_path, "yx")
    assert (right.pop("accuracy"), flipped.pop("accuracy")) == (1, 0)
    assert right == flipped
    assert (right["size"], right["majority_accuracy"]) == (20, 0.5)
    assert read_json(tmp_path / "vocabulary.json")["words"][2:] == ["pool", "a", "b"]
    assert set(read_tokens(tmp_path / "tokens.safetensors")["test_ids"][:, 1]) == {UNKNOWN}


def test_the_validation_loss_selects_and_stops_as_the_settings_say(tmp_path):
    def run(**changes):
        # With its labels flipped, the validation loss rises as the model learns.
        return trained(tmp_path, validation_labels="yx", **changes)

    best, last, stopped = run(patience=None), run(patience=None, keep="last"), run(patience=2)
    lowest_at, _ = min(best["validation_loss"], key=lambda point: point[1])
    assert best["kept_step"] == lowest_at < best["steps"] == last["kept_step"] == 8 * 3
    assert stopped["steps"] == lowest_at + 2 * 3 < best["steps"]


def test_the_authors_variant_is_a_setting_and_learns(tmp_path):
    theirs = trained(tmp_path, classifier=changed(SMALL, variant="authors", dropout=0))
    assert theirs["accuracy"] == 1
    # No gain and bias in two norms a layer, and one logit in place of two.
    assert trained(tmp_path)["parameters"] - theirs["parameters"] == 2 * 2 * 2 * 16 + 17
