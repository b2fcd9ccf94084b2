"""A forecast and its decision as text, as a table, as a plot and as a page."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
