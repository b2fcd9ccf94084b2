"""The sample-size paper's tables."""
