"""The sample-size paper's figures."""
