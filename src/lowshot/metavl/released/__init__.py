"""Released models, as an outside yardstick for the questions and the scorers."""
