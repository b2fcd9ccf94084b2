"""Forecasting a learning curve from a pilot. docs/forecast.md has the method and its limits."""

from lowshot.samplesize.forecast.answers import Forecast, SizeNeeded, forecast
from lowshot.samplesize.forecast.backtest import Backtest

__all__ = ["Backtest", "Forecast", "SizeNeeded", "forecast"]
