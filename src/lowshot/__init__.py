"""Reproductions of two ACL 2023 papers on learning from little data."""
