"""How a job tells of faults, and of what its user should know."""

import logging
import sys
import warnings
from types import FrameType

Told = tuple[list[str], list[str]]
"""A job's notices, and the lines of its account."""


class DataError(ValueError):
    """The input does not hold what was asked for.

    `file` names it. `line` and `column` count from 1, and are None if no one place is at fault.
    """

    __module__ = "warpmill"

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(message)
        self.file, self.line, self.column = file, line, column


class GpuError(RuntimeError):
    """The GPU is absent, out of memory, or failed."""

    __module__ = "warpmill"


class Notice(UserWarning):
    """Something that a job guessed or left out, such as a title or a bad row."""

    __module__ = "warpmill"


def tell(told: Told) -> None:
    """Warns of the notices at the line that called the package, and logs the account."""
    notices, account = told
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("warpmill."):
        frame, level = frame.f_back, level + 1
    for line in account:
        logging.getLogger("warpmill").debug(line)
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=level)
