"""Writes a Parquet data set, a file for each portion."""

import contextlib
import os
from pathlib import Path

from distributed import wait

from .. import _native, _sources
from .._errors import tell
from .._request import Conversion, OutputFile
from ._portions import Divided, Portion, Setting, as_text, notices_of
from ._tasks import first_fault, here, submit

_DRAFTS = ".warpmill-*"
"""What a lost worker leaves on a file system where a file needs a name while it is written."""


def _prepare(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    if os.listdir(folder):
        raise FileExistsError(f"{folder}: the folder of a data set must be new or empty")


def _write_part(
    setting: Setting, query: Conversion, file: OutputFile, portion: Portion
) -> list[str]:
    return _native.write_portion(
        query, portion, file, setting.surveys, setting.files, here(setting.resources)
    )[0]


def _remove(folder: str, paths: list[str]) -> None:
    for path in [*paths, *map(str, Path(folder).glob(_DRAFTS))]:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


def write(divided: Divided, query: Conversion, given: _sources.Path, compression: str) -> list[str]:
    client, count = divided.client, len(divided.portions)
    folder = os.path.join(os.getcwd(), as_text(given))
    submit(client, _prepare, (folder,)).result()
    digits = max(len(str(count - 1)), 5)
    paths = [os.path.join(folder, f"part-{number:0{digits}}.parquet") for number in range(count)]
    files = [OutputFile(path, "parquet", compression) for path in paths]
    parts = zip(divided.portions, files, strict=True)
    setting = divided.planned()
    tasks = [divided.start(_write_part, (setting, query, file), portion) for portion, file in parts]
    try:
        first_fault(tasks)
        notices = [task.result() for task in tasks]
    except Exception:
        # Some of the files would pass for the whole table.
        wait(tasks)  # type: ignore[no-untyped-call]
        submit(client, _remove, (folder, paths)).result()
        raise
    del tasks
    submit(client, _remove, (folder, [])).result()

    told = [one for path, own in zip(paths, notices, strict=True) for one in notices_of(path, own)]
    tell((list(dict.fromkeys(told)), []))
    return paths
