"""Few-shot naming: whether a model learns new names for objects from its shots."""
