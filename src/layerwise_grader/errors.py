"""The error that is the user's to fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import Logger


class UserError(Exception):
    """Its message names the cause and the fix, so it is shown without a traceback."""


@contextmanager
def told_plainly(log: Logger) -> Iterator[None]:
    """Turn a UserError into a line of log, and the error on which nbgrader's commands exit."""
    from nbgrader.converters import NbGraderException

    try:
        yield
    except (UserError, KeyboardInterrupt) as error:
        message = str(error) or "Stopped. The same command will take up the rest."
        log.error("%s", message)
        raise NbGraderException(message) from None
