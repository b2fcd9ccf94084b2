"""Meta-training and alignment."""
