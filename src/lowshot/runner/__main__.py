"""`python -m lowshot.runner WIRING CODE SETTINGS` runs one job, as its rule describes it."""

import sys

from lowshot.runner.execute import execute
from lowshot.runner.order import Order

if __name__ == "__main__":
    execute(Order.from_arguments(*sys.argv[1:]))
