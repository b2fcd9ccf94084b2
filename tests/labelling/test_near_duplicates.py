import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from configs import PAPER

from lowshot.core.digests import digest
from lowshot.core.errors import LowshotError
from lowshot.core.parquet import read_table
from lowshot.labelling.near_duplicates import near_duplicate_groups
from lowshot.labelling.pilots.labelled import LabelledTexts
from lowshot.labelling.prepare_labels import prepare_labels
from lowshot.labelling.settings import LabelColumns

TEXT = "the parcel that I ordered on Monday has still not come to my door and nobody answers"
CHINESE = "我上周一订购的包裹到现在还没有送到家门口而且客服电话一直没有人接听"


def sentence(seed):
    return " ".join(f"w{n}" for n in random.Random(seed).sample(range(500), 20))


def prepared(folder, rows):
    (folder / "l.csv").write_text("\n".join(["text,label", *map(",".join, rows)]))
    outputs = folder / "texts.parquet", folder / "summary.json"
    prepare_labels(LabelColumns(), PAPER.forecast.test, folder / "l.csv", *outputs)
    return read_table(outputs[0]).to_pylist()


@pytest.mark.parametrize(
    ("one", "other", "near"),
    [
        (TEXT, f"RE: {TEXT.upper()}!!", True),
        (TEXT, TEXT.replace("Monday", "Mnoday"), True),
        (TEXT, f"{TEXT}. Sent from my phone", True),
        ("Thank you", "thank you!", True),
        (CHINESE, CHINESE.replace("一订", "二订"), True),
        (TEXT, "the parcel that I ordered on Monday came broken and I want a refund", False),
        (CHINESE, CHINESE[:12] + "已经收到非常满意", False),
        ("ticket 1", "ticket 2", False),
        (":)", ":(", False),
    ],
)
def test_what_counts_as_nearly_the_same(one, other, near):
    assert near_duplicate_groups([one, "unrelated", other]) == [0, 1, 0 if near else 2]


def test_near_duplicates_stay_on_one_side_of_both_splits(tmp_path):
    rows = [(f"{sentence(n)} copy{k}", "ab"[n % 2]) for n in range(100) for k in range(1 + n % 5)]
    found, sides = prepared(tmp_path, rows), defaultdict(set)
    for row in found:
        sides[row["text"].partition(" copy")[0]].add(row["split"])
    assert {len(each) for each in sides.values()} == {1}
    tested = Counter(row["label"] for row in found if row["split"] == "test")
    assert tested == pytest.approx({"a": 30, "b": 30}, abs=5)
    assert prepared(tmp_path, rows[::-1]) == found

    data = LabelledTexts.read(tmp_path / "texts.parquet")
    subset = np.random.default_rng(0).permutation(len(data.pool_texts))[:200]
    ordered, held = data.validation_first(subset, 0.15)
    originals = [data.pool_texts[row].partition(" copy")[0] for row in ordered]
    assert (held, sorted(ordered)) == (30, sorted(subset))
    assert {*originals[:held]}.isdisjoint(originals[held:])


def test_a_file_without_any_is_prepared_as_by_the_first_release(tmp_path):
    found = prepared(tmp_path, [(sentence(n), "aabbbc"[n % 6]) for n in range(103)])
    assert digest(found)[:16] == "d5dd5547dcf1a422"
    ordered, held = LabelledTexts.read(tmp_path / "texts.parquet").validation_first(
        np.arange(40), 0.15
    )
    assert (ordered.tolist(), held) == ([*range(40)], 6)


def test_a_few_large_groups_still_test_every_class(tmp_path):
    rows = [(f"{sentence(n % 9)} {n}", "abc"[n % 3]) for n in range(90)]
    tested = Counter(row["label"] for row in prepared(tmp_path, rows) if row["split"] == "test")
    assert tested == {"a": 10, "b": 10, "c": 10}


def test_a_file_of_nothing_but_copies_is_refused(tmp_path):
    with pytest.raises(LowshotError, match="60 of 60 texts nearly repeat another"):
        prepared(tmp_path, [(f"{sentence(n % 2)} {n}", "ab"[n % 2]) for n in range(60)])
