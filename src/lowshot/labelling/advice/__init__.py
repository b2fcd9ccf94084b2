"""From forecasts to a decision: what a target takes, what money buys, and which model to use."""
