"""The scans of a statement of SQL."""

from collections.abc import Iterator, Mapping
from typing import Any

from distributed import Client, Future

from .. import _native
from .._errors import tell
from .._sources import Path
from . import _aggregation
from ._portions import Divided, Portion, Setting, notices_of
from ._tasks import here, submit

_RESOURCES = ("threads", "gpu_memory")
"""A scan has its own options for reading."""


def _read(setting: Setting, scan: bytes, portion: Portion) -> tuple[bytes, list[str]]:
    table, told = _native.read_portion(
        scan, portion, setting.surveys, setting.files, here(setting.resources)
    )
    return table.to_bytes(), told[0]


def run(
    client: Client,
    block_size: int,
    device: str,
    options: Mapping[str, Any],
    scan: bytes,
    paths: list[Path],
    has_groups: bool,
) -> Iterator[_native.Table]:
    """Gives the tables that make up the result of a scan, in order."""
    for_tasks = {name: options[name] for name in _RESOURCES if name in options}
    # It holds the small tables, so it goes to each worker once and not with each task.
    shared = submit(client, bytes, (scan,))
    with Divided(paths, shared, client, block_size, device, for_tasks) as divided:
        if has_groups:
            yield _aggregation.answer(divided, shared)
        else:
            yield from _rows(divided, shared)


def _rows(divided: Divided, shared: "Future[Any]") -> Iterator[_native.Table]:
    tasks = divided.each(_read, (divided.planned(), shared))
    told: set[str] = set()
    for number in range(len(tasks)):
        # Once it is no longer in the list, the cluster can forget its rows.
        rows, notices = tasks.pop(0).result()
        new = [own for own in notices_of(f"portion {number + 1}", notices) if own not in told]
        told.update(new)
        tell((new, []))
        yield _native.Table.from_bytes(rows)
