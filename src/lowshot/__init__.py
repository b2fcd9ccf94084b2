"""Reproductions of two ACL 2023 papers on learning from little data."""

__version__ = "0.2.0"
__fingerprinted__ = False  # every stage imports this, and must not depend on what it offers
