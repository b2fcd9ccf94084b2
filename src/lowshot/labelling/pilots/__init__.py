"""Measuring a learning curve on a user's own labels, with a choice of classifier."""
