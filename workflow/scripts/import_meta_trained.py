"""Take an existing meta-trained model."""

from lowshot.core.job import run
from lowshot.metavl.import_meta_trained import import_meta_trained

if __name__ == "__main__":
    run(import_meta_trained)
