"""From scores at some sizes to a forecast. docs/forecast.md has the method and its limits."""
