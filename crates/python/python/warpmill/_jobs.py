"""The functions on tables. Each does what the command of its name does, and `read` is `convert`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal, overload

from . import _native
from ._request import (
    Conversion,
    Explosion,
    Items,
    Options,
    Scanning,
    TextOptions,
    Top,
    choice,
    grouping,
    listed,
    resources,
    whole,
)
from ._sources import Path, Source, opened
from ._table import Batches, Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_MACHINE_CHARACTERS = 1 << 20


@overload
def read(
    source: Source,
    *,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    limit: int | None = None,
    batches: Literal[False] = False,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table: ...
@overload
def read(
    source: Source,
    *,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    limit: int | None = None,
    batches: Literal[True],
    device: str = "auto",
    **options: Unpack[Options],
) -> Batches: ...
def read(
    source: Source,
    *,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    limit: int | None = None,
    batches: bool = False,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table | Batches:
    """Reads a table, with types that hold for all its rows.

    `source` is a file of any format, a folder, a pattern, bytes, a file object or an Arrow table, or
    a list of those. `columns` are names or expressions, and `where` is a condition as in SQL. With
    `batches` the rows come a part at a time. `options` are `threads`, `gpu_memory` and the command
    line's input flags, such as `delimiter=";"` or `header=False`.
    """
    query = Conversion(choice(where, limit, columns, exclude))
    with opened(source, options) as files:
        if batches:
            return Batches._of(_native.Batches(query, files, resources(device, options)))
        return Table._of(*_native.convert(query, files, resources(device, options)))


read_csv = read


def top(
    source: Source,
    column: str,
    k: int,
    *,
    by: Items | None = None,
    smallest: bool = False,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    limit: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives the `k` rows with the largest or `smallest` values of a column or expression.

    Any more columns, after commas, settle ties. The best come first, and the earlier row among
    equals. With `by` there are `k` rows of each group, in the order of the keys. The rest is as
    in `read`.
    """
    best = Top(column, whole("k", k, 1), bool(smallest), listed(by) or None)
    query = Conversion(choice(where, limit, columns, exclude), top=best)
    with opened(source, options) as files:
        return Table._of(*_native.convert(query, files, resources(device, options)))


def explode(
    source: Source,
    column: str,
    *,
    sep: str | None = None,
    into: Items | None = None,
    index: str | None = None,
    keep_empty: bool = False,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    limit: int | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives a row for each item of the lists in `column`, or of its text split at `sep`.

    `into` spreads each item's own items over new columns, and `index` names a column that numbers
    the items from 1. An empty list gives a row only with `keep_empty`. The rest is as in `read`.
    """
    explosion = Explosion(column, sep, listed(into), index, bool(keep_empty))
    query = Conversion(choice(where, limit, columns, exclude), explosion=explosion)
    with opened(source, options) as files:
        return Table._of(*_native.convert(query, files, resources(device, options)))


def groupby(
    source: Source,
    keys: Items,
    aggregates: Items,
    *,
    where: str | None = None,
    having: str | None = None,
    sort: Items | None = None,
    limit: int | None = None,
    columns: Items | None = None,
    exclude: Items | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives a row for each group, with exact aggregates such as `"mean(fare) as fare"`.

    The steps are `where`, the aggregates, `having`, `sort`, `limit`, `columns` and `exclude`. Without
    `sort`, groups come in the order of their keys. `source` and `options` are as in `read`.
    """
    query = grouping(keys, aggregates, having, sort, choice(where, limit, columns, exclude))
    with opened(source, options) as files:
        return Table._of(*_native.group_by(query, files, resources(device, options)))


def agg(
    source: Source,
    aggregates: Items,
    *,
    where: str | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives one row of aggregates for the whole input. The arguments are as in `groupby`."""
    query = grouping(None, aggregates, None, None, choice(where, None, None, None))
    with opened(source, options) as files:
        return Table._of(*_native.group_by(query, files, resources(device, options)))


def stats(
    source: Source,
    *,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives a row for each column: its type, counts, quartiles and commonest values.

    The arguments are as in `read`.
    """
    chosen = choice(where, None, columns, exclude)
    with opened(source, options) as files:
        return Table._of(*_native.stats(chosen, files, resources(device, options)))


def scan(
    source: Source,
    machine: Path,
    *,
    spans: bool = False,
    count: bool = False,
    per_line: bool = False,
    limit: int | None = None,
    device: str = "auto",
    **options: Unpack[TextOptions],
) -> Table:
    """Runs the state machine of a TOML file over any text, and gives what it emits.

    `spans` gives the text before each emission too, and `count` only how many each label had.
    With `per_line` the machine starts again after each line feed.
    """
    if spans and count:
        raise ValueError("spans and count cannot both be given")
    name = os.path.expanduser(machine)
    with open(name, encoding="utf-8") as file:
        text = file.read(_MOST_MACHINE_CHARACTERS)
    if len(text) == _MOST_MACHINE_CHARACTERS:
        raise ValueError(f"{name}: a machine must be less than 1 MiB, and comes after the source")
    limit = None if limit is None else whole("limit", limit)
    query = Scanning(name, text, bool(per_line), bool(spans), bool(count), limit)
    with opened(source, options, TextOptions) as files:
        return Table._of(*_native.scan(query, files, resources(device, options)))
