"""Write the report."""

from lowshot.report.page import write_report

main = write_report
