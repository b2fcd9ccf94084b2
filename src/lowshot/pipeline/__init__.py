"""From a config to jobs. The Snakefile imports this, so nothing here loads torch."""
