"""MetaVL's figures."""
