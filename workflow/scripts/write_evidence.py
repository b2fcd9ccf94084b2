"""Write the page of the evidence."""

from lowshot.core.job import run
from lowshot.report.page import write_report

if __name__ == "__main__":
    run(write_report)
