"""Sample size determination (Chang et al., 2023): classifiers and learning curves."""
