"""Draw one figure."""

from lowshot.core.job import run
from lowshot.report.figure import write_figure

if __name__ == "__main__":
    run(write_figure)
