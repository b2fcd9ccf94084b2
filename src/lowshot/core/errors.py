class LowshotError(Exception):
    """A failure that the user can mend. Its message is shown alone, with no traceback."""
