"""Write one table in every format."""

from lowshot.core.job import run
from lowshot.report.tables import write_table

if __name__ == "__main__":
    run(write_table)
