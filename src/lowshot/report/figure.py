"""Drawing one figure by its name, and saving it with its run's name."""

import importlib

import matplotlib as mpl
from matplotlib.figure import Figure

from lowshot.core.files import atomic
from lowshot.core.job import Job
from lowshot.report.results import read_results
from lowshot.report.style import GREY, RC, wrapped

_NOTE_SIZE = 6.5
_DOTS_PER_INCH = 200
# Without a date, a figure drawn again has the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "png": {}}


def write_figure(job: Job) -> None:
    ((paper, results),) = read_results(job).items()
    name = f"{paper}_{job.settings['name']}"
    module = importlib.import_module(f"lowshot.report.figures.{name}")
    mpl.rcdefaults()  # whatever the user's matplotlibrc says
    with mpl.rc_context(RC):
        figure: Figure = module.draw(results)
        note = "\n".join(wrapped(results.run_note, figure.get_figwidth(), _NOTE_SIZE))
        figure.text(
            0.005,
            -0.04 / figure.get_figheight(),
            note,
            va="top",
            size=_NOTE_SIZE,
            color=GREY,
            style="italic",
        )
        for kind, metadata in _METADATA.items():
            with atomic(job.outputs[kind]) as partial:
                figure.savefig(partial, dpi=_DOTS_PER_INCH, bbox_inches="tight", metadata=metadata)
