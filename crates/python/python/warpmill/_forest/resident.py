"""Rows that lie on a GPU, and stay there while a forest works on them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy
from scipy import sparse

from .. import _native
from .._errors import GpuError
from .._libraries import WITHOUT_HALVES, names_gpu, on_gpu, table_of
from .._table import Table

_PLAIN_TYPES = ("int", "uint", "float32", "float64")


class Resident(NamedTuple):
    rows: _native.GpuRows
    like: Any
    """No rows with the same columns, on the host. It is what scikit-learn checks."""


def as_table(x: Any) -> Any:
    """A dictionary of CUDA tensors as a table, and anything else as it is."""
    # One kind of sparse matrix is a dictionary too.
    is_table = isinstance(x, Mapping) and not sparse.issparse(x)
    return Table._of(table_of(x)) if is_table else x


def _would_use(device: str, gpu: int | None) -> bool:
    return names_gpu("gpu" if device == "auto" else device, gpu)


def _of_table(table: Table) -> Resident | None:
    if 0 in (len(table), len(table.columns)):
        return None
    if not all(name.startswith(_PLAIN_TYPES) for name in table.schema.values()):
        return None
    columns = (table._rows.only(place) for place in range(len(table.columns)))
    try:
        capsules = [column.export_tensor(is_versioned=True) for column in columns]
    except GpuError:
        # The host can take a table that the GPU has no room for, and reports any other failure again.
        return None
    # A column with missing values is no tensor.
    if None in capsules:
        return None
    rows = _native.GpuRows.of(list(map(_native.Array.from_dlpack, capsules)), len(table))

    import pandas

    return None if rows is None else Resident(rows, pandas.DataFrame(columns=table.columns))


def resident(x: Any, device: str) -> Resident | None:
    """The rows, if they are plain numbers on the GPU that this device would use."""
    if isinstance(x, Table):
        return _of_table(x) if _would_use(device, x._rows.gpu()) else None
    tensor = on_gpu(x)
    if tensor is None or not _would_use(device, tensor.gpu) or x.ndim != 2 or 0 in x.shape:
        return None
    rows = _native.GpuRows.of([tensor.compact([0, 1], WITHOUT_HALVES)], x.shape[0])
    return None if rows is None else Resident(rows, numpy.empty((0, x.shape[1])))
