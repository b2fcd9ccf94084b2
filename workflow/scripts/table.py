"""Write one table in every format."""

from lowshot.report.tables import write_table

main = write_table
