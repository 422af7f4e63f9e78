"""Results: a table in memory, and the batches of one that is still being read."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Told, tell

if TYPE_CHECKING:
    import pandas
    import polars
    from typing_extensions import Self

_SHOWN_ROWS = 10
_SHOWN_COLUMNS = 20
_SHOWN_CHARACTERS = 40

_EPOCH = datetime.datetime(1970, 1, 1)
_TIMES: dict[str, tuple[datetime.date, datetime.timedelta]] = {
    "date": (_EPOCH.date(), datetime.timedelta(days=1)),
    "timestamp": (_EPOCH, datetime.timedelta(microseconds=1)),
    "timestamp[UTC]": (
        _EPOCH.replace(tzinfo=datetime.timezone.utc),
        datetime.timedelta(microseconds=1),
    ),
}


def _shown(cell: object) -> str:
    text = "" if cell is None else str(cell)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"


class Table:
    """Rows in Arrow's memory, which PyArrow, Polars and DuckDB take without a copy.

    Tables come from `read_csv` and its kin. They never change, and can be pickled.
    """

    __module__ = "warpmill"
    __slots__ = ("_rows",)
    _rows: _native.Table

    def __init__(self) -> None:
        raise TypeError("a Table comes from read_csv, groupby and their kin")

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

    def __len__(self) -> int:
        return len(self._rows)

    def __arrow_c_schema__(self) -> object:
        return self._rows.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.export_stream()

    def to_pandas(self) -> pandas.DataFrame:
        """The rows as pandas has them. It needs PyArrow.

        Integers with gaps become floats, or `Int64` if a float would lose digits.
        """
        import pandas
        import pyarrow.compute

        table = pyarrow.table(self)
        frame = table.to_pandas()
        for name, cells in zip(table.column_names, table.columns, strict=True):
            if cells.type == pyarrow.int64() and cells.null_count:
                ends = pyarrow.compute.min_max(cells).as_py().values()
                if any(abs(end or 0) > 2**53 for end in ends):
                    frame[name] = pandas.Int64Dtype().__from_arrow__(cells)
        return frame

    def to_polars(self) -> polars.DataFrame:
        """The rows as Polars has them."""
        import polars

        return polars.DataFrame(self)

    def to_pydict(self) -> dict[str, list[Any]]:
        """Each column as a list of Python's own values, with None where one is missing."""
        fields = enumerate(self._rows.fields())
        return {name: self._cells(at, kind, len(self)) for at, (name, kind) in fields}

    def _cells(self, column: int, kind: str, count: int) -> list[Any]:
        cells = self._rows.cells(column, count)
        if kind not in _TIMES:
            return cells
        start, unit = _TIMES[kind]
        return [None if cell is None else start + cell * unit for cell in cells]

    def _preview(self) -> tuple[list[list[str]], str]:
        """The first columns, each as its name, its type and its first cells, and the size."""
        fields, rows = self._rows.fields(), len(self)
        columns = [
            [_shown(cell) for cell in (name, kind, *self._cells(at, kind, _SHOWN_ROWS))]
            + ["…"] * (rows > _SHOWN_ROWS)
            for at, (name, kind) in enumerate(fields[:_SHOWN_COLUMNS])
        ]
        if len(fields) > _SHOWN_COLUMNS:
            columns.append(["…"] * len(columns[0]))
        counts = ((rows, "row"), (len(fields), "column"))
        return columns, ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in counts)

    def __repr__(self) -> str:
        columns, size = self._preview()
        for column in columns:
            pad, width = str.ljust if column[1] == "text" else str.rjust, max(map(len, column))
            column[:] = [pad(cell, width) for cell in column]
        return "\n".join([*("  ".join(row).rstrip() for row in zip(*columns, strict=True)), size])

    def _repr_html_(self) -> str:
        from html import escape

        columns, size = self._preview()
        lines = []
        for number, row in enumerate(zip(*columns, strict=True)):
            tag = "th" if number < 2 else "td"
            lines.append(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>")
        head, body = "".join(lines[:2]), "".join(lines[2:])
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{size}</p>"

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
        raise TypeError("Batches come from read_csv, with batches=True")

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
