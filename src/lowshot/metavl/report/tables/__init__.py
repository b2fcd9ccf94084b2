"""MetaVL's tables."""
