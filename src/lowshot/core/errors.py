import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class LowshotError(Exception):
    """A failure that the user can mend. Its message is shown alone, with no traceback."""


def or_exit(
    call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Ends the program with a LowshotError's message, and no traceback."""
    try:
        return call(*args, **kwargs)
    except LowshotError as error:
        sys.exit(f"lowshot: {error}")
