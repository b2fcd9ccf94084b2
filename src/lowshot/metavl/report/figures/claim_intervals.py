"""The difference behind each claim, under each scorer."""

from lowshot.metavl.report.results import MetaVLResults, shown_scorers
from lowshot.metavl.report.tables.claims import WORDINGS, overall
from lowshot.report.chart import Chart, key
from lowshot.report.exhibit import report_figure
from lowshot.report.forest import forest, forest_height, row_label
from lowshot.report.lines import Series
from lowshot.report.style import Mark, ink

# Unlike any of the paper's models.
_MARKS = {
    "authors": Mark("#882255", "s", ""),
    "matched": Mark("#999933", "^", ""),
    "vqa": Mark("#332288", "o", "", "none"),
}
_WIDTH_FOR_VERDICTS = 2.4  # twice this leaves room for them on the right


@report_figure(
    "The intervals behind the verdicts",
    "The paired difference behind each claim, under each scorer. An interval passes the test if "
    "it lies wholly to the right of the claim's bar.",
    series=_MARKS,
)
def claim_intervals(results: MetaVLResults) -> Chart:
    chart, claims = Chart(), results.claims["claims"]
    if not chart.look.empty_panels:
        claims = {name: claim for name, claim in claims.items() if claim["scorers"]} or claims
    is_wide = chart.across(_WIDTH_FOR_VERDICTS) > 1
    labels = {
        name: row_label(chart, WORDINGS[name].claim) + ("" if is_wide else f"\n({each['verdict']})")
        for name, each in claims.items()
    }
    marks = {each: chart.look.mark(each, _MARKS[each]) for each in results.scorer_labels()}
    series = [
        Series(mark, {name: overall(claims[name], scorer) for name in claims}, {"scorer": scorer})
        for scorer, mark in marks.items()
    ]
    (axes,) = chart.panels(1, 1, forest_height(chart, labels.values(), len(series)))
    forest(chart, axes, "claim", labels, series)
    for row, claim in enumerate(claims.values()):
        axes.vlines(100 * claim["threshold"], row - 0.4, row + 0.4, color=ink(), linewidth=1.6)
    for line in chart.numbers:
        claim = claims[line["claim"]]
        line |= {"threshold": 100 * claim["threshold"], "verdict": claim["verdict"]}
    if is_wide:
        right, verdicts = axes.secondary_yaxis("right"), [c["verdict"] for c in claims.values()]
        right.set_yticks(range(len(claims)), verdicts, weight="bold")
        right.tick_params(length=0)
    counted = shown_scorers(results.leading())
    keys = [
        key(label if scorer in counted else f"{label} (not in the verdict)", marks[scorer])
        for scorer, label in results.scorer_labels().items()
    ]
    bar = key("the claim needs more than this", Mark(None, "|", ""), ms=8, markeredgewidth=1.6)
    chart.explain([*keys, bar])
    return chart.finish(
        "Paired difference in points, mean over the paper's datasets, with 95% intervals"
    )
