"""Made-up stand-ins for the datasets, written in their official formats."""
