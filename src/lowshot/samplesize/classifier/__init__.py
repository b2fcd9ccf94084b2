"""The paper's classifier, from labelled texts to its test accuracy."""
