"""The error that is the user's to fix."""


class UserError(Exception):
    """Its message names the cause and the fix, so it is shown without a traceback."""
