"""The base names under which each dataset's files are looked for, in order of preference."""

import re

# Where the questions that the MetaVL authors asked are kept.
SUBSETS_FOLDER = "metavl_subsets"

# The Large Movie Review Dataset's layout: aclImdb/train/pos/0_9.txt.
REVIEW_PATH = re.compile(r"(?:^|/)(?P<split>train|test)/(?P<label>neg|pos)/\d+_\d+\.txt$")


def task_names(task: str) -> list[str]:
    return [f"{task}_16384_100_train.jsonl", f"{task}_train.jsonl"]


def caption_names(split: str, year: int) -> list[str]:
    return [f"captions_{split}{year}.json"]


def table_names(split: str) -> list[str]:
    return [f"{split}.csv", f"{split}.tsv"]
