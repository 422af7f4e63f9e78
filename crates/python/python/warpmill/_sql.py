"""SQL on files and on tables in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._request import Input, Options, reading, resources
from ._sources import Path, Source, opened
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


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


class Session:
    """Keeps the GPU open, and on it the tables that `create table` makes.

    `options` are those of `read`. `gpu_memory` bounds the tables and the queries together. Without a
    GPU, the tables lie in the host's memory. Threads may share a session.
    """

    __module__ = "warpmill"

    def __init__(self, *, device: str = "auto", **options: Unpack[Options]) -> None:
        reading(options)  # A wrong option shows now, and not at the first query.
        self._options = options
        self._native = _native.Session(resources(device, options), stays=True)

    def sql(self, query: str, *, tables: Mapping[str, Source] | Path | None = None) -> Table:
        """Runs SQL as `warpmill.sql` does. `tables` are for this call only.

        The rows stay on the GPU until they are asked for, and their columns become CUDA tensors.
        """
        return _run_in(self._native, query, tables, self._options, None)

    def close(self) -> None:
        """Frees the tables. Results and tensors stay valid, and keep what they need."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def run(
    query: str,
    tables: Mapping[str, Source] | Path | None,
    device: str,
    options: Options,
    cluster: Cluster | None,
) -> Table:
    """Runs statements in a session of their own."""
    with closing(_native.Session(resources(device, options), stays=False)) as session:
        return _run_in(session, query, tables, options, cluster)


def _run_in(
    session: _native.Session,
    query: str,
    tables: Mapping[str, Source] | Path | None,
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
        return Table._of(*session.run(query, folder, named, reading(options), cluster))
