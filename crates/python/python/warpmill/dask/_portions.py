"""Divides files into portions that workers can read apart.

What a range of bytes does to a file's grammar is a map from state to state. The workers find the
maps, and following them from the start gives each range its true state, even within quotes.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

from distributed import Client, Future, get_client, get_worker

from .. import _native
from .._request import (
    Conversion,
    Grouping,
    Input,
    Quantiles,
    Resources,
    TextStore,
    reading,
    resources,
    whole,
)
from .._sources import Path, several
from ._kept import KeptText, forget
from ._tasks import each, submit

if TYPE_CHECKING:
    from typing_extensions import Self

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


class Survey(NamedTuple):
    """What comes of a pass over a portion that only looks at it."""

    found: Any
    holder: str | None
    """The worker that has kept its decoded text."""
    kept: TextStore | None
    """A result that refers to that text keeps it alive."""


def _look(
    step: Callable[..., bytes | None], setting: Setting, query: Query, portion: Portion
) -> Survey:
    found = step(query, portion, setting.files, setting.on_cpu)
    kept = setting.files.kept_text
    is_kept = kept is not None and kept.native.has(portion[0])
    return Survey(found, get_worker().address if is_kept else None, kept)


class Divided:
    """Files, their portions in order for a query, and the cluster that reads them.

    A job runs within its `with`.
    """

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
        asked = resources(device, options)._replace(device=device)
        self._kept = kept = KeptText(asked._replace(device="cpu"))
        files = Input(submit(client, _list_files, (patterns,)).result(), how, kept)
        self.setting = setting = Setting(files, asked, b"")
        self._holders: dict[int, str] = {}
        self._looks: list[Future[Any]] = []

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

    def __enter__(self) -> "Self":
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._find_keys()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        # Only a file that is read whole can be compressed.
        if any(rows is None for _, rows in self.portions):
            self.client.run(forget, self._kept.job, on_error="ignore")

    def start(
        self, step: Callable[..., Any], fixed: tuple[Any, ...], portion: Portion
    ) -> "Future[Any]":
        """Starts a step on a portion, by preference on the worker that has its text."""
        return submit(self.client, step, (*fixed, portion), best_on=self._holders.get(portion[0]))

    def each(self, step: Callable[..., Any], fixed: tuple[Any, ...]) -> list["Future[Any]"]:
        """The same on every portion."""
        return [self.start(step, fixed, portion) for portion in self.portions]

    def _look_at(
        self, step: Callable[..., bytes | None], setting: Setting, portions: Iterable[Portion]
    ) -> list[Any]:
        tasks = [(own, self.start(_look, (step, setting, self.query), own)) for own in portions]
        found = []
        for (file, _), task in tasks:
            look = task.result()
            found.append(look.found)
            if look.holder:
                self._holders[file] = look.holder
                self._looks.append(task)
        return found

    def _find_keys(self) -> None:
        """Has every task know the keys of all rows, if the table is JSON."""
        outlines = []
        # The first portion shows whether it is.
        for portions in (self.portions[:1], self.portions[1:]):
            outlines += self._look_at(_native.json_outline, self.setting, portions)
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
        surveys = self._look_at(_native.survey, setting, self.portions)
        return setting._replace(surveys=_native.merge_surveys(surveys))
