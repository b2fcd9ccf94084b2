"""Draw one figure."""

from lowshot.report.figure import write_figure

main = write_figure
