"""SQL on files and on tables in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._request import Input, Options, reading, resources
from ._sources import Path, Source, opened
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Cluster(NamedTuple):
    """Machines that scan the files of more than `size` bytes.

    `scan` takes a scan's bytes, its paths, and whether it has groups.
    """

    size: int
    scan: Callable[[bytes, list[Path], bool], Iterator[_native.Table]]


def sql(
    query: str,
    *,
    tables: Mapping[str, Source] | Path | None = None,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Runs SQL, and gives the rows of its last statement.

    A query names a file in single quotes, as in `from 'sales.csv'`. `tables` gives names to other
    sources, such as DataFrames. It may also be a folder, in which `orders.csv` is `orders`.
    `options` are those of `read`, and hold for every table.
    """
    return run(query, tables, device, options, None)


def run(
    query: str,
    tables: Mapping[str, Source] | Path | None,
    device: str,
    options: Options,
    cluster: Cluster | None,
) -> Table:
    if not isinstance(query, str):
        raise TypeError(f"query must be a str, not {type(query).__name__}")
    folder = None
    named: list[tuple[str, Input]] = []
    with ExitStack() as stack:
        if isinstance(tables, Mapping):
            for name, source in tables.items():
                named.append((name, stack.enter_context(opened(source, options))))
        elif isinstance(tables, str | os.PathLike):
            folder = os.path.expanduser(os.fsdecode(tables))
        elif tables is not None:
            raise TypeError(f"tables must be a dict or a folder, not {type(tables).__name__}")
        here = resources(device, options)
        return Table._of(*_native.run_sql(query, folder, named, reading(options), here, cluster))
