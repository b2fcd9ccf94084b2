"""MetaVL (Monajatipoor et al., 2023): meta-training, alignment and few-shot VQA."""
