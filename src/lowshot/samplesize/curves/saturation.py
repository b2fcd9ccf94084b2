"""Where a fitted curve stops paying for more data.

The paper does not define this exactly, and its code lacks it. docs/sample-size.md has our reading.
"""

import numpy as np

from lowshot.samplesize.curves.functions import Floats


def saturation_percent(forecast: Floats, alpha: float) -> int | None:
    """The first percent whose next 1% of the pool gains under `alpha` accuracy points.

    `forecast` has the accuracy, from 0 to 1, at 1%, 2%, ... 100%.
    """
    (flat,) = np.nonzero(100 * np.diff(forecast) < alpha)
    return int(flat[0]) + 1 if len(flat) else None
