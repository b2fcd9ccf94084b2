"""Whether a result is current, and keeping the costly ones that are not."""
