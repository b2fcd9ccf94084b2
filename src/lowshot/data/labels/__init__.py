"""A user's own file of labelled texts."""
