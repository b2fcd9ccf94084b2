"""Write the page of the evidence."""

from lowshot.report.page import write_report

main = write_report
