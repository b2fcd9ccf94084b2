"""The paper's learning curves, and their fits."""
