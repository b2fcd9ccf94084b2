"""Prompts, and the answers that a trained model gives to them."""
