"""Take an existing meta-trained model."""

from lowshot.metavl.train.import_meta_trained import import_meta_trained

main = import_meta_trained
