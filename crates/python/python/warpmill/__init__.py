"""Fast, exact work on raw data files and on arrays, on NVIDIA GPUs and on CPUs.

Tables come from `read`, `sql`, `groupby`, `agg`, `explode`, `top`, `stats` and `scan`. A `Session`
keeps them on the GPU. Arrays have `kth`, `topk`, and NumPy's `quantile`, `percentile` and `median`
with their `nan` forms. `bz2` stands in for the standard module, and `ExtraTreesClassifier` and
`ExtraTreesRegressor` for scikit-learn's. `warpmill.dask` is for many machines. Whatever has an
underscore before its name is internal.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._column import Column
from ._errors import DataError, GpuError, Notice
from ._jobs import agg, explode, groupby, read, read_csv, scan, stats, top
from ._native import VERSION as _VERSION
from ._sql import Session, sql
from ._table import Batches, Table

__version__: str = _VERSION

# The estimators are left out, since `import *` must work without scikit-learn.
__all__ = [
    "Batches",
    "Column",
    "DataError",
    "GpuError",
    "Notice",
    "Session",
    "Table",
    "agg",
    "bz2",
    "explode",
    "groupby",
    "kth",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
    "read",
    "read_csv",
    "scan",
    "sql",
    "stats",
    "top",
    "topk",
]

if _TYPE_CHECKING:
    from . import bz2
    from ._forest.estimators import ExtraTreesClassifier as ExtraTreesClassifier
    from ._forest.estimators import ExtraTreesRegressor as ExtraTreesRegressor
    from ._quantiles import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
    from ._selection import kth, topk
else:
    # What needs NumPy or scikit-learn is loaded on first use, so the command starts without them.
    def __getattr__(name: str) -> object:
        if name == "bz2":
            return _import_module(".bz2", __name__)
        if name in ("ExtraTreesClassifier", "ExtraTreesRegressor"):
            found = getattr(_import_module("._forest.estimators", __name__), name)
        elif name in ("kth", "topk"):
            found = getattr(_import_module("._selection", __name__), name)
        elif name in __all__:
            found = getattr(_import_module("._quantiles", __name__), name)
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, found)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
