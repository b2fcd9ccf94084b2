"""Reproductions of two ACL 2023 papers on learning from little data."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lowshot.metavl.export.trained_model import TrainedModel

__version__ = "0.2.0"
__fingerprinted__ = False  # every stage imports this, and must not depend on what it offers


def load(folder: str | os.PathLike[str], device: str | None = None) -> "TrainedModel":
    """A model that `lowshot export` wrote. By default it runs on a GPU, if there is one."""
    from lowshot.pipeline.extras import explaining_imports

    with explaining_imports("lowshot.load", "models"):
        from lowshot.metavl.export.trained_model import TrainedModel

        return TrainedModel.load(folder, device)
