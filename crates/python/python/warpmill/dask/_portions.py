"""Divides files into portions that workers can read apart.

What a range of bytes does to a file's grammar is a map from state to state. The workers find the
maps, and following them from the start gives each range its true state, even within quotes.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from distributed import Client, Future, get_client

from .. import _native
from .._request import Conversion, Grouping, Input, Quantiles, Resources, reading, resources, whole
from .._sources import Path, several
from ._tasks import each, submit

Paths = Path | Sequence[Path]
Query = Grouping | Quantiles | Conversion | bytes
"""Bytes are a scan of SQL."""
Portion = tuple[int, tuple[int, int, int] | None]
"""A file's place, and unless it is read whole, a start, an end and the state at that start."""


class Setting(NamedTuple):
    """What every task of a job is given."""

    files: Input
    resources: Resources
    surveys: bytes

    @property
    def on_cpu(self) -> Resources:
        """For the steps that read few rows or none."""
        return self.resources._replace(device="cpu")


def as_text(path: Path) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"a cluster works on paths, not on {type(path).__name__}")
    return os.path.expanduser(path)


def notices_of(part: str, notices: list[str]) -> list[str]:
    """A count of rows is one part's own, and any other notice is the same for all that have it."""
    return [f"{part}: {notice}" if notice.startswith("left out") else notice for notice in notices]


def _list_files(patterns: list[str]) -> list[str]:
    paths = [path for pattern in patterns for path in _native.discover(pattern)]
    for path in paths:
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError(f"{path}: a cluster reads only regular files")
    return paths


def _find_rows(setting: Setting, query: Query, file: int) -> tuple[int, int] | None:
    return _native.divisible_rows(query, file, setting.files, setting.on_cpu)


def _map_states(setting: Setting, query: Query, block: tuple[int, int, int]) -> bytes:
    return _native.end_states(query, block, setting.files, setting.on_cpu)


def _outline(setting: Setting, query: Query, portion: Portion) -> bytes | None:
    return _native.json_outline(query, portion, setting.files, setting.on_cpu)


def _survey(setting: Setting, query: Query, portion: Portion) -> bytes:
    return _native.survey(query, portion, setting.files, setting.on_cpu)


class Divided:
    """Files, their portions in order for a query, and the cluster that reads them."""

    def __init__(
        self,
        paths: Paths,
        query: "Query | Future[Any]",
        client: Client | None,
        size: int,
        device: str,
        options: Mapping[str, Any],
    ) -> None:
        how = reading(options)
        size = whole("block_size", size, 1)
        # A worker has a working folder of its own.
        patterns = [os.path.join(os.getcwd(), as_text(path)) for path in several(paths)]
        self.query = query
        self.client = client = client or get_client()
        files = Input(submit(client, _list_files, (patterns,)).result(), how)
        self.setting = setting = Setting(
            files, resources(device, options)._replace(device=device), b""
        )

        found = [
            task.result()
            for task in each(client, _find_rows, (setting, query), range(len(files.places)))
        ]
        blocks = [
            (file, start, min(start + size, rows[1]))
            for file, rows in enumerate(found)
            if rows and rows[1] - rows[0] > size
            for start in range(rows[0], rows[1], size)
        ]
        maps = [task.result() for task in each(client, _map_states, (setting, query), blocks)]
        states: dict[int, int] = {}
        self.portions: list[Portion] = []
        for (file, start, end), end_states in zip(blocks, maps, strict=True):
            state = states.get(file, 0)
            self.portions.append((file, (start, end, state)))
            states[file] = end_states[state]
        for file, rows in enumerate(found):
            if file not in states:
                self.portions.append((file, rows and (*rows, 0)))
        self.portions.sort(key=lambda portion: portion[0])
        self._find_keys()

    def _find_keys(self) -> None:
        """Has every task know the keys of all rows, if the table is JSON."""
        job = (self.setting, self.query)
        outlines = []
        # The first portion shows whether it is.
        for portions in (self.portions[:1], self.portions[1:]):
            outlines += [task.result() for task in each(self.client, _outline, job, portions)]
            if not any(outlines):
                return
        files = self.setting.files
        how = files.reading._replace(json_outline=_native.merge_json_outlines(outlines))
        self.setting = self.setting._replace(files=files._replace(reading=how))

    def planned(self, found: Sequence[tuple[str, str]] = ()) -> Setting:
        """The setting with these columns' types, and those that the query's plan needs."""
        files = self.setting.files
        types = [*files.reading.types, *found]
        files = files._replace(reading=files.reading._replace(types=types))
        setting = self.setting._replace(files=files)
        tasks = each(self.client, _survey, (setting, self.query), self.portions)
        return setting._replace(surveys=_native.merge_surveys([task.result() for task in tasks]))
