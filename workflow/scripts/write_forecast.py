"""Forecast beyond a user's labels."""

from lowshot.labelling.report.write_forecast import write_forecast

main = write_forecast
