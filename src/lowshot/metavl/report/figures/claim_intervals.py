"""The difference behind each claim, under each scorer."""

from matplotlib.figure import Figure

from lowshot.metavl.report.results import MetaVLResults
from lowshot.metavl.report.tables.claims import WORDINGS, overall
from lowshot.report.exhibit import report_figure
from lowshot.report.forest import forest
from lowshot.report.style import INK, PAGE_WIDTH


@report_figure(
    "The intervals behind the verdicts",
    "The paired difference behind each claim, under each scorer. An interval supports a claim if "
    "it lies wholly to the right of the claim's bar.",
)
def claim_intervals(results: MetaVLResults) -> Figure:
    claims = results.claims["claims"]
    figure = Figure((PAGE_WIDTH, 3.2), layout="constrained")
    axes = figure.subplots()
    series = {
        label: [overall(claim, scorer) for claim in claims.values()]
        for scorer, label in results.scorer_labels().items()
    }
    forest(axes, [WORDINGS[key].claim for key in claims], series)
    rows = range(len(claims))
    thresholds = [100 * claim["threshold"] for claim in claims.values()]
    tops, bottoms = ([row + side for row in rows] for side in (-0.4, 0.4))
    axes.vlines(
        thresholds, tops, bottoms, color=INK, linewidth=1.6, label="the claim needs more than this"
    )
    verdicts = axes.secondary_yaxis("right")
    verdicts.set_yticks(rows, [claim["verdict"] for claim in claims.values()], weight="bold")
    verdicts.tick_params(length=0)
    axes.set_xlabel(
        "Paired difference in points, mean over the paper's datasets, with 95% intervals"
    )
    figure.legend(loc="outside upper center", ncols=4)
    return figure
