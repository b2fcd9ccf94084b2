"""MetaVL's chapter of the report."""
