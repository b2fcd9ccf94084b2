"""The base names under which each dataset's files are looked for, in order of preference."""

import re

# Where the questions that the MetaVL authors asked are kept.
SUBSETS_FOLDER = "metavl_subsets"

# The Large Movie Review Dataset's layout: aclImdb/train/pos/0_9.txt.
REVIEW_PATH = re.compile(r"(?:^|/)(?P<split>train|test)/(?P<label>neg|pos)/\d+_\d+\.txt$")

# The seed whose test file stands for all: MetaICL writes the same rows for each.
_TEST_SEED = 100


def task_names(task: str) -> list[str]:
    return [f"{task}_16384_100_train.jsonl", f"{task}_train.jsonl"]


def target_names(task: str, seed: int | None) -> list[str]:
    """Of a target task's demonstrations under a seed, or with None of its test rows."""
    endings = [f"16_{_TEST_SEED}_test", "test"] if seed is None else [f"16_{seed}_train"]
    return [f"{start}{task}_{ending}.jsonl" for start in ("", "inst:") for ending in endings]


def caption_names(split: str, year: int) -> list[str]:
    return [f"captions_{split}{year}.json"]


def instance_names(year: int) -> list[str]:
    return [f"instances_val{year}.json"]


def table_names(split: str) -> list[str]:
    suffixes = ("csv", "tsv", "jsonl", "ndjson", "json", "parquet", "xlsx")
    return [f"{split}.{suffix}" for suffix in suffixes]
