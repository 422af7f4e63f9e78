"""Has scikit-learn note the columns of the rows of training, and check later rows against them."""

from typing import Any

import sklearn
from sklearn.utils.fixes import parse_version
from sklearn.utils.validation import validate_data

from .._classes import is_a

_READS_POLARS = parse_version(sklearn.__version__) >= parse_version("1.9")
"""Earlier releases ask for names by `__dataframe__`, which Polars 2 lacks. They would then take a frame's
columns in any order."""


class _Named:
    """A frame's shape and names, as those releases ask for them."""

    def __init__(self, frame: Any) -> None:
        self.shape = frame.shape
        self._names: list[str] = frame.columns

    def __dataframe__(self) -> "_Named":
        return self

    def column_names(self) -> list[str]:
        return self._names


def check_columns(estimator: Any, x: Any, *, reset: bool) -> None:
    """With `reset` these become the estimator's columns."""
    if is_a(x, "polars", "DataFrame") and not _READS_POLARS:
        x = _Named(x)
    validate_data(estimator, x, reset=reset, skip_check_array=True, y=[0])
