"""From whatever a table may be read from to paths, tables in memory and open files.

Bytes and file objects are copied to a temporary file. That can be read by many threads and more than
once, so its types hold for all its rows, and no thread of a job ever calls into Python.
"""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from . import _native, _pandas
from ._classes import is_a
from ._request import Input, Options, Place, reading

_PIECE = 1 << 20
_MOST_FILES = 16
"""A source with a file of its own is read fastest, but a process may open only so many. So the last
of these files takes all further sources, end to end."""


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class ArrowDeviceStream(Protocol):
    def __arrow_c_device_stream__(self, requested_schema: Any = None) -> Any: ...


class ArrowDeviceArray(Protocol):
    def __arrow_c_device_array__(self, requested_schema: Any = None) -> Any: ...


Path = str | os.PathLike[str]
_Arrow = ArrowStream | ArrowDeviceStream | ArrowDeviceArray
_One = Path | bytes | bytearray | memoryview | Readable | _Arrow | Mapping[str, Any]
Source = _One | Sequence[_One]


def _is_table(source: Any) -> bool:
    kinds = ("stream", "device_stream", "device_array")
    has_arrow = any(hasattr(source, f"__arrow_c_{kind}__") for kind in kinds)
    # In pandas 2 only a frame has a stream.
    return has_arrow or is_a(source, "pandas", "Series")


def _each(source: Any) -> Iterator[Any]:
    """The inputs of one source, or of a collection of them, which is asked for one at a time."""
    is_one = isinstance(source, str | bytes | bytearray | memoryview | os.PathLike)
    is_one = is_one or hasattr(source, "read") or _is_table(source)
    is_collection = not is_one and isinstance(source, Sequence | Iterator)
    inputs: Iterable[Any] = source if is_collection else [source]
    is_empty = True
    for one in inputs:
        is_empty = False
        yield one
    if is_empty:
        raise ValueError("no input is given")


def several(source: Any) -> list[Any]:
    """The inputs of one source, or of a collection of them."""
    return list(_each(source))


def _imported(source: Any) -> _native.Table:
    """Another library's table, in that library's memory unless it is on a GPU. A series is a table of one column."""
    if type(source).__module__ == "warpmill" and hasattr(source, "_rows"):
        rows: _native.Table = source._rows
        return rows  # One of ours may lie on a GPU.
    if hasattr(source, "__arrow_c_device_stream__"):
        return _native.Table.from_device_stream(source.__arrow_c_device_stream__())
    if hasattr(source, "__arrow_c_device_array__"):
        return _native.Table.from_device_array(*source.__arrow_c_device_array__())
    if hasattr(source, "to_frame"):
        source = source.to_frame()
    if is_a(source, "pandas", "DataFrame"):
        return _native.Table.from_stream(_pandas.stream_of(source))
    return _native.Table.from_stream(source.__arrow_c_stream__())


class _Copies(ExitStack):
    """The temporary files of one call. They have no names, and are closed at its end."""

    def __init__(self) -> None:
        super().__init__()
        self._descriptors: list[int] = []
        self._folder = os.environ.get("TMPDIR", "")

    def add(self, source: Any, encoding: str | None) -> tuple[str, int, int, int]:
        """Copies a source, and gives its name for messages, its file, and its range there."""
        if len(self._descriptors) < _MOST_FILES:
            self._open_file()
        descriptor = self._descriptors[-1]
        start = os.fstat(descriptor).st_size
        name = self._copy(source, encoding)
        return name, descriptor, start, os.fstat(descriptor).st_size

    @contextmanager
    def _blaming_the_folder(self) -> Iterator[None]:
        """The system's own words would not say which disk is full, nor that a copy was made."""
        try:
            yield
        except OSError as error:
            # Another folder would not help a process that has too many files open.
            if error.errno in (None, errno.EMFILE, errno.ENFILE):
                raise
            folder = f" {self._folder!r}" if self._folder else ""
            message = (
                f"cannot copy the input to the temporary folder{folder}: "
                f"{os.strerror(error.errno or 0)}; set TMPDIR to another folder, or give a path"
            )
            raise OSError(error.errno, message) from None

    def _open_file(self) -> None:
        import tempfile  # It is slow to load, and most jobs are on paths.

        with self._blaming_the_folder():
            # tempfile looks at TMPDIR only once, so it would miss a change after a failure.
            if not os.path.isdir(self._folder):
                self._folder = tempfile.gettempdir()
            file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        self._descriptors.append(self.enter_context(file).fileno())

    def _write(self, data: bytes | bytearray | memoryview) -> None:
        # A buffered file writes all of the data, and closing it here shows any failure here.
        with self._blaming_the_folder(), open(self._descriptors[-1], "wb", closefd=False) as file:
            file.write(data)

    def _copy(self, source: Any, encoding: str | None) -> str:
        """Appends a source's bytes to the last file, and gives its name for messages."""
        if isinstance(source, bytes | bytearray | memoryview):
            self._write(source)
            return "the bytes"
        if not hasattr(source, "read"):
            raise TypeError(
                "an input is a path, bytes, a file object or an Arrow table, "
                f"not {type(source).__name__}"
            )
        while (piece := source.read(_PIECE)) not in (b"", ""):
            if isinstance(piece, str) and encoding is not None:
                raise ValueError(
                    "a file that is open as text has been decoded, so it takes no encoding"
                )
            self._write(piece.encode() if isinstance(piece, str) else piece)
        name = getattr(source, "name", None)
        return name if isinstance(name, str) and name else "the file"


@contextmanager
def opened(source: Source, options: Mapping[str, Any], known: type = Options) -> Iterator[Input]:
    how = reading(options, known)
    places: list[Place] = []
    with _Copies() as copies:
        # A generator may open its files one by one, so each is copied before the next is asked for.
        for one in _each(source):
            if isinstance(one, str | os.PathLike):
                places.append(os.path.expanduser(os.fsdecode(one)))
            elif _is_table(one):
                places.append(_imported(one))
            elif isinstance(one, Mapping):
                from ._libraries import table_of  # It loads NumPy.

                places.append(table_of(one))
            else:
                places.append(copies.add(one, options.get("encoding")))
        yield Input(places, how)
