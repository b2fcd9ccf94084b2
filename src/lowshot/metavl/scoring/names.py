"""The names under which scores are saved."""

from collections.abc import Container

# The scorers that every dataset has, `vqa` standing for the dataset's official metric.
SCORERS = ("authors", "matched", "vqa")


def applicable(scorer: str, saved: Container[str]) -> str:
    """Where ten-answer accuracy does not apply, the official metric is an exact match."""
    return "exact" if scorer == "vqa" and "exact" in saved else scorer
