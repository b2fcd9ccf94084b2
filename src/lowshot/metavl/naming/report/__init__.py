"""The chapter on naming."""
