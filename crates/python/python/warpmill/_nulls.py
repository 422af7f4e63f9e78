"""Arrays, columns and frames of any library on the host, as NumPy values and a mask of nulls.

`numpy.asarray` alone would turn a null into NaN, and a column of integers into rounded floats.
"""

import sys
from typing import Any

import numpy
from numpy.typing import NDArray

from ._classes import is_a
from ._column import Column, with_nulls
from ._table import Table

Masked = tuple[NDArray[Any], NDArray[numpy.bool_] | None]
"""Values, and which of them are null if any is. What lies under a null means nothing."""


def columns_of(x: Any) -> list[Any] | None:
    """The columns of a frame."""
    if isinstance(x, Table):
        return [x[name] for name in x.columns]
    if is_a(x, "pandas", "DataFrame"):
        return [column for _, column in x.items()]
    if is_a(x, "polars", "DataFrame"):
        return list(x.get_columns())
    if is_a(x, "pyarrow", "Table", "RecordBatch"):
        return list(x.columns)
    return None


def _of_column(x: Any) -> Masked:
    if isinstance(x, Column):
        return with_nulls(x)
    if hasattr(x, "isna") and getattr(getattr(x, "dtype", None), "kind", "") == "M":
        # NumPy has no zones, and would make an object of each time. These are in UTC.
        index = sys.modules["pandas"].DatetimeIndex(x)
        times = numpy.asarray(index if index.tz is None else index.tz_convert(None))
        return times, numpy.isnat(times) if numpy.isnat(times).any() else None
    if hasattr(x, "isna") and hasattr(x, "dropna"):
        nulls, drop_nulls = x.isna(), x.dropna
    elif is_a(x, "polars", "Series"):
        nulls, drop_nulls = x.is_null(), x.drop_nulls
    elif is_a(x, "pyarrow", "Array", "ChunkedArray"):
        nulls, drop_nulls = x.is_null(), x.drop_null
    else:
        return numpy.asarray(x), None
    nulls = numpy.asarray(nulls, bool)
    if not nulls.any():
        return numpy.asarray(x), None
    # A column of nothing but nulls may have no type of its own.
    present = numpy.asarray(drop_nulls(), float if nulls.all() else None)
    values = numpy.zeros(len(nulls), present.dtype)
    values[~nulls] = present
    return values, nulls


def _of_frame(frame: Any, columns: list[Any]) -> Masked:
    parts = [_of_column(column) for column in columns]
    if all(nulls is None for _, nulls in parts) and not isinstance(frame, Table):
        # The frame's own library may have the whole array already.
        whole = numpy.asarray(frame)
        if whole.dtype != object:
            return whole, None
    filled = [values for values, nulls in parts if nulls is None or not nulls.all()]
    dtype = numpy.result_type(*filled) if filled else numpy.dtype(float)
    values = numpy.zeros((len(frame), len(parts)), dtype)
    all_nulls = numpy.zeros(values.shape, bool)
    for place, (own, nulls) in enumerate(parts):
        if nulls is not None:
            all_nulls[:, place] = nulls
        if nulls is None or not nulls.all():
            values[:, place] = own
    return values, all_nulls if all_nulls.any() else None


def values_and_nulls(x: Any) -> Masked:
    """In pandas a NaN is a null, as it is in a table that is read from there."""
    if type(x) is numpy.ndarray:
        return x, None
    if isinstance(x, numpy.ma.MaskedArray):
        return numpy.asarray(x), numpy.ma.getmaskarray(x) if numpy.ma.is_masked(x) else None
    columns = columns_of(x)
    return _of_column(x) if columns is None else _of_frame(x, columns)
