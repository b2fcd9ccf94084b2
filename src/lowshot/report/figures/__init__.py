"""One module a figure of the papers, each with a `draw` function."""
