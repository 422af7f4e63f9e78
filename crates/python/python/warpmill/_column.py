"""One column of a table, and its ways to other libraries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _native, _preview

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_CPU = (1, 0)
"""DLPack's `kDLCPU`, and the number of that device."""

_CUDA = 2
"""DLPack's `kDLCUDA`."""

_EXACT_IN_A_FLOAT = 2**53


def _joined(column: _native.Column, dtype: str) -> NDArray[Any]:
    """Values whose layout NumPy has. It is a read-only view if they are in one piece."""
    import numpy

    pieces = [buffer.view(dtype) for buffer in column.buffers()]
    if len(pieces) == 1:
        return pieces[0]
    return numpy.concatenate([numpy.empty(0, dtype), *pieces])


def _objects(column: _native.Column) -> NDArray[Any]:
    import numpy

    # `numpy.array` would make a second axis of lists that have one length.
    return numpy.fromiter(column.values(len(column)), object, len(column))


def _as_array(column: _native.Column) -> NDArray[Any]:
    import numpy

    dtype = column.dtype()
    missing = column.missing()
    if dtype is None:
        if column.type_name() == "date":
            days = _joined(column, "int32").astype("datetime64[D]")
            no_day = numpy.datetime64("NaT", "D")
            return days if missing is None else numpy.where(missing, no_day, days)
        is_plain_bool = column.type_name() == "bool" and missing is None
        return _objects(column).astype(bool) if is_plain_bool else _objects(column)

    values = _joined(column, dtype)
    if missing is None:
        return values
    if values.dtype.kind in "iu":
        present = values[~missing]
        largest = max(int(present.max(initial=0)), -int(present.min(initial=0)))
        if largest > _EXACT_IN_A_FLOAT:
            return _objects(column)
        values = values.astype(numpy.float64)
    gap = numpy.array("NaN" if values.dtype.kind == "f" else "NaT", values.dtype)
    return numpy.where(missing, gap, values)


class Column:
    """A column of a `Table`, as `table["name"]` gives it.

    Arrow's libraries take it as a stream, NumPy as an array, and PyTorch and JAX through DLPack.
    """

    __module__ = "warpmill"
    __slots__ = ("_table",)
    _table: _native.Table

    def __init__(self) -> None:
        raise TypeError("a Column comes from a Table, as table['name']")

    @classmethod
    def _of(cls, table: _native.Table) -> Column:
        """The only column of a table."""
        column = object.__new__(cls)
        column._table = table
        return column

    @property
    def _cells(self) -> _native.Column:
        return self._table.column(0)

    @property
    def name(self) -> str:
        """Its name in the table."""
        return self._table.fields()[0][0]

    @property
    def type(self) -> str:
        """The name of its type, as in `Table.schema`."""
        return self._table.fields()[0][1]

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_pylist())

    def __repr__(self) -> str:
        return _preview.column_as_text(self._table)

    def to_pylist(self) -> list[Any]:
        """Python's own values, with None where one is missing."""
        return self._cells.values(len(self))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._cells.export_stream()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = _as_array(self._cells)
        if dtype is not None:
            array = array.astype(dtype, copy=False)
        is_view = not array.flags.writeable
        if copy is False and not is_view:
            raise ValueError(f"the column {self.name!r} cannot become this array without a copy")
        return array.copy() if copy and is_view else array

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._table.gpu()
        return _CPU if gpu is None else (_CUDA, gpu)

    def __dlpack__(self, **request: Any) -> object:
        if not self.type.startswith(("int", "uint", "float")):
            raise BufferError(f"DLPack takes integers and floats, but {self.name!r} is {self.type}")
        # Before its version 1, DLPack could not say that memory is read-only.
        is_old = (request.get("max_version") or (0, 0)) < (1, 0)
        device = tuple(request.get("dl_device") or self.__dlpack_device__())
        if device not in (_CPU, self.__dlpack_device__()):
            raise BufferError(f"the column {self.name!r} is not on the device {device}")
        if self._table.gpu() is not None and request.get("copy") is False:
            raise BufferError(f"the column {self.name!r} cannot be given without a copy")
        if device == _CPU:
            capsule = self._export_from_host(is_old, request)
        else:
            capsule = self._table.export_tensor(is_versioned=not is_old)
        if capsule is None:
            raise BufferError(f"DLPack has no missing values, but {self.name!r} has some")
        return capsule

    def _export_from_host(self, is_old: bool, request: dict[str, Any]) -> object | None:
        cells = self._cells
        if cells.missing() is not None:
            return None
        array = _as_array(cells)
        is_view = not array.flags.writeable
        if request.get("copy") is False and (is_old or not is_view):
            raise BufferError(f"the column {self.name!r} cannot be given without a copy")
        if is_old and is_view:
            array = array.copy()
        return array.__dlpack__(**request)


def with_nulls(column: Column) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Its values in their own type, and which are missing if any is."""
    import numpy

    cells = column._cells
    dtype = cells.dtype()
    missing = cells.missing()
    if dtype is not None:
        return _joined(cells, dtype), missing
    if missing is not None and cells.type_name() == "bool":
        return numpy.array([value is True for value in column]), missing
    return _as_array(cells), missing
