"""`lowshot compare`: two sets of predictions, paired by question."""
