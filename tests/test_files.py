import os

import numpy as np
import pytest
from safetensors.numpy import save_file

from lowshot.core.files import atomic


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_weights_follow_the_umask(tmp_path, umask, mode):
    earlier = os.umask(umask)
    try:
        with atomic(tmp_path / "weights") as partial:
            save_file({"weight": np.zeros(1)}, partial)
    finally:
        os.umask(earlier)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [mode]
