"""Forecast beyond a user's labels."""

from lowshot.core.job import run
from lowshot.report.write_forecast import write_forecast

if __name__ == "__main__":
    run(write_forecast)
