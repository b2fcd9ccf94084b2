"""The sample-size paper's chapter of the report."""
