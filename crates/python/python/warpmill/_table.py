"""Results: a table in memory, and the batches of one that is still being read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native, _preview
from ._column import Column
from ._errors import Told, tell
from ._request import Limits, OutputFile, resources
from ._sources import Path, opened

if TYPE_CHECKING:
    import pandas
    import polars
    from typing_extensions import Self, Unpack

_Exported = TypeVar("_Exported")


class Table:
    """Rows in Arrow's memory, which PyArrow, Polars and DuckDB take without a copy.

    Tables come from `read` and its kin. They never change, and can be pickled. Those of a
    `Session` stay on its GPU, and are fetched each time that their rows are asked for.
    """

    __module__ = "warpmill"
    __slots__ = ("_rows",)
    _rows: _native.Table

    def __init__(self) -> None:
        raise TypeError("a Table comes from read, groupby and their kin")

    @classmethod
    def _of(cls, rows: _native.Table, told: Told = ([], [])) -> Table:
        table = object.__new__(cls)
        table._rows = rows
        tell(told)
        return table

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [name for name, _ in self._rows.fields()]

    @property
    def schema(self) -> dict[str, str]:
        """Each column's name and the name of its type, as `warpmill schema` lists them."""
        return dict(self._rows.fields())

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Column:
        if not isinstance(name, str):
            raise TypeError(f"a Table takes the name of a column, not {type(name).__name__}")
        return Column._of(self._rows.only(self._rows.find(name)))

    def __arrow_c_schema__(self) -> object:
        return self._rows.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.export_stream()

    @property
    def __arrow_c_device_stream__(self) -> Callable[..., object]:
        """Only a table on a GPU has it, since libraries that find it may ask for nothing else."""
        return self._device_export(self._rows.export_device_stream)

    @property
    def __arrow_c_device_array__(self) -> Callable[..., tuple[object, object]]:
        return self._device_export(self._rows.export_device_array)

    def _device_export(self, export: Callable[[], _Exported]) -> Callable[..., _Exported]:
        if self._rows.gpu() is None:
            raise AttributeError("only a table on a GPU has Arrow's device interface")

        def method(requested_schema: object = None, **options: object) -> _Exported:
            # The protocol keeps these for its later versions.
            if given := [name for name, value in options.items() if value is not None]:
                raise NotImplementedError(f"there is no argument {given[0]!r}")
            return export()

        return method

    def to_pandas(self) -> pandas.DataFrame:
        """The rows as pandas has them. It needs PyArrow.

        Integers with gaps become floats, or `Int64` if a float would lose digits.
        """
        import pandas
        import pyarrow.compute

        table = pyarrow.table(self)
        frame = table.to_pandas()
        nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.uint64(): pandas.UInt64Dtype()}
        for name, cells in zip(table.column_names, table.columns, strict=True):
            # A column of the table may have become the frame's index.
            if cells.type in nullable and cells.null_count and name in frame:
                ends = pyarrow.compute.min_max(cells).as_py().values()
                if any(abs(end or 0) > 2**53 for end in ends):
                    frame[name] = nullable[cells.type].__from_arrow__(cells)
        return frame

    def to_polars(self) -> polars.DataFrame:
        """The rows as Polars has them."""
        import polars

        return polars.DataFrame(self)

    def to_pydict(self) -> dict[str, list[Any]]:
        """Each column as a list of Python's own values, with None where one is missing."""
        columns = enumerate(self.columns)
        return {name: self._rows.column(at).values(len(self)) for at, name in columns}

    def write(
        self,
        path: Path,
        *,
        to: str | None = None,
        compression: str | None = None,
        device: str = "auto",
        **limits: Unpack[Limits],
    ) -> None:
        """Writes a file as the command's `-o` does. An old file is replaced only by a whole one.

        The extension picks the format, unless `to` is "csv", "tsv", "json", "jsonl", "table", "parquet" or
        "arrow". Parquet's `compression` is "snappy", "zstd" or "none".
        """
        file = OutputFile(os.path.expanduser(path), to, compression)
        with opened(self, limits, Limits) as rows:
            tell(_native.write_table(file, rows, resources(device, limits)))

    def __repr__(self) -> str:
        return _preview.as_text(self._rows)

    def _repr_html_(self) -> str:
        return _preview.as_html(self._rows)

    def __getstate__(self) -> dict[str, bytes]:
        return {"arrow": self._rows.to_bytes()}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        self._rows = _native.Table.from_bytes(state["arrow"])


class Batches:
    """The rows of a result in order, as `Table`s of the same columns, in bounded memory.

    Iterate over it, or give it to a library that takes Arrow streams. Each row comes once.
    """

    __module__ = "warpmill"
    __slots__ = ("_empty", "_job", "_whole")
    _empty: _native.Table
    _job: _native.Batches | None
    _whole: bool

    def __init__(self) -> None:
        raise TypeError("Batches come from read, with batches=True")

    @classmethod
    def _of(cls, job: _native.Batches) -> Batches:
        batches = object.__new__(cls)
        batches._job, batches._whole = job, False
        batches._empty = next(batches)._rows
        return batches

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return Table._of(self._empty).columns

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> Table:
        if (job := self._job) is not None:
            if (rows := job.take()) is not None:
                return Table._of(rows)
            self.close()
            told, self._whole = job.finish(), True
            tell(told)
        raise StopIteration

    def __arrow_c_schema__(self) -> object:
        return self._empty.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if self._job is None:
            raise ValueError("the batches have all been taken, or closed")
        return _native.export_batches(self._empty, self._to_the_end())

    def _to_the_end(self) -> Iterator[_native.Table]:
        """A stream may be read later, and its reader must not take a part for the whole."""
        yield from (table._rows for table in self)
        if not self._whole:
            raise ValueError("the batches were closed before their end")

    def close(self) -> None:
        """Ends the reading."""
        self._job = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
