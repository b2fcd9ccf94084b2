"""Keeping each forecast, to set it beside what comes true."""

from collections.abc import Collection, Iterable
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from lowshot.core.digests import digest
from lowshot.core.files import Json, read_json, write_json
from lowshot.forecaster.fan import AHEAD
from lowshot.forecaster.pilot import MAX_SIZE
from lowshot.labelling.advice.answer import Curve

_MARKS, _SHARED, _SHOWN = 64, 0.8, 3


def marks_of(items: Iterable[object]) -> set[str]:
    """Digests that say which data a pilot is of, too short to give the data back."""
    return {digest(item)[:8] for item in items}


def _outcome(curve: Curve, entry: Json) -> Json:
    pilot, kept = curve.fitted.pilot, entry["curve"]
    size, measured = pilot.sizes[-1], float(curve.fitted.scale.to_values(pilot.scores[-1]))
    then = {
        name: float(np.interp(np.log(size), np.log(kept["size"]), kept[name]))
        for name in ("score", "low", "high")
    }
    facts = {"date": entry["date"], "in_hand": entry["in_hand"], "size": round(size)}
    return facts | then | {"measured": measured, "inside": then["low"] <= measured <= then["high"]}


def _read_entries(folder: Path) -> list[Json]:
    return sorted(map(read_json, folder.glob("[!.]*.json")), key=lambda each: each["date"])


class History:
    def __init__(self, folder: Path) -> None:
        self._folder, self._entries = folder, cache(_read_entries)

    def compare_and_keep(self, curve: Curve, model: object, marks: Collection[str]) -> None:
        """Fills in `curve.earlier`, from this `model`'s forecasts on data that `marks` include."""
        fitted, largest = curve.fitted, curve.fitted.pilot.sizes[-1]
        folder = self._folder / digest([model, fitted.scale.metric.name])[:16]
        earlier = {}
        for entry in self._entries(folder):
            shared = sum(mark in marks for mark in entry["marks"]) / len(entry["marks"])
            if shared >= _SHARED and entry["curve"]["size"][0] < largest:
                earlier[entry["in_hand"]] = _outcome(curve, entry)
        curve.earlier = [earlier[size] for size in sorted(earlier)[-_SHOWN:]]
        sample = sorted(marks)[:_MARKS]
        path = folder / f"{digest([fitted.in_hand, sample, [*curve.scores]])[:16]}.json"
        if not path.exists():
            columns = fitted.columns((largest * 2**AHEAD).clip(1, MAX_SIZE))
            entry = {"date": str(date.today()), "in_hand": fitted.in_hand, "marks": sample}
            write_json(
                path, entry | {"curve": {key: each.tolist() for key, each in columns.items()}}
            )
