"""The names under which scores are saved."""

from collections.abc import Container

# `vqa` stands for the dataset's official metric. Only the paper's datasets have `authors`.
SCORERS = ("authors", "matched", "vqa")


def applicable(scorer: str, saved: Container[str]) -> str:
    """Where ten-answer accuracy does not apply, the official metric is an exact match."""
    return "exact" if scorer == "vqa" and "exact" in saved else scorer


def scorers_in(saved: Container[str]) -> list[str]:
    """Those of `SCORERS` that a dataset has."""
    return [scorer for scorer in SCORERS if applicable(scorer, saved) in saved]


def leading(configured: str, saved: Container[str]) -> str:
    """A dataset that lacks the config's scorer leads with its official metric."""
    return configured if configured in scorers_in(saved) else "vqa"
