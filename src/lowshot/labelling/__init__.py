"""A user's own question: how many labels a task needs."""
