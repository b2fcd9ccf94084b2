"""Writing the forecast for a user's own labels: as JSON, as a table and as a figure."""

from matplotlib.figure import Figure

from lowshot.core.files import Json, read_json, write_json, write_text
from lowshot.core.job import Job
from lowshot.labelling.outlook import outlook
from lowshot.labelling.report.plot import Panel, draw_forecast
from lowshot.labelling.report.table import METRICS, answer, outlook_table, run_note
from lowshot.labelling.settings import ForecastQuestions
from lowshot.report.saving import save_figure
from lowshot.report.style import wrapped
from lowshot.report.table_formats import FORMATS

_WIDTH, _TEXT_SIZE = 5.2, 7.5


def _draw(found: Json) -> Figure:
    lines = wrapped(answer(found), _WIDTH - 0.2, _TEXT_SIZE)
    figure = Figure((_WIDTH, 3.2 + 0.125 * len(lines)), layout="constrained")
    axes = figure.subplots()
    sizes, scores = ([run[name] for run in found["measured"]] for name in ("size", found["metric"]))
    target = found["target"] and found["target"]["score"]
    draw_forecast(axes, Panel("", sizes, scores, found["curve"]), target, found["chance"])
    axes.set_ylabel(METRICS[found["metric"]])
    axes.set_title("\n".join(lines), loc="left", size=_TEXT_SIZE)
    figure.suptitle(wrapped(found["label"], _WIDTH - 0.6, 9, 1)[0], size=9, weight="bold")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=5, columnspacing=1.2)
    return figure


def write_forecast(job: Job) -> None:
    runs = [run for path in job.inputs["scores"] for run in read_json(path)["runs"]]
    questions = ForecastQuestions(**job.settings["questions"])
    found = job.settings["about"] | outlook(questions, read_json(job.input("summary")), runs)
    write_json(job.outputs["json"], found)
    table = outlook_table(found)
    for kind, render in FORMATS.items():
        write_text(job.outputs[kind], render(table))
    save_figure(lambda: _draw(found), run_note(found), job.outputs)
