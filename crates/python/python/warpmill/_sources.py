"""From whatever a table may be read from to files.

What is not a file is copied to a temporary one. It can then be read by many threads and more than
once, so its types hold for all its rows, and no thread of a job ever needs the interpreter.
"""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Protocol

from . import _native
from ._request import Input, Options, flags

_PIECE = 1 << 20


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Path = str | os.PathLike[str]
_One = Path | bytes | bytearray | memoryview | Readable | ArrowStream
Source = _One | Sequence[_One]


def expand(path: Path, folder: str = "") -> list[str]:
    """The files that a path or a pattern stands for in a folder, in the order of their names."""
    text = os.path.expanduser(os.fsdecode(path))
    is_plain = os.path.lexists(os.path.join(folder, text))
    found = [] if is_plain else sorted(glob.glob(text, root_dir=folder or None, recursive=True))
    return [os.path.join(folder, name) for name in found or [text]]


def several(source: Any) -> list[Any]:
    """The inputs of one source, or of a collection of them."""
    is_one = isinstance(source, str | bytes | bytearray | memoryview | os.PathLike) or any(
        hasattr(source, name) for name in ("read", "__arrow_c_stream__")
    )
    inputs = list(source) if not is_one and isinstance(source, Sequence | Iterator) else [source]
    if not inputs:
        raise ValueError("no input is given")
    return inputs


def _copy(source: Any, file: IO[bytes], encoding: str | None) -> str:
    """Writes a source's bytes to a file, and gives its name for messages."""
    if isinstance(source, bytes | bytearray | memoryview):
        file.write(source)
        return "the bytes"
    if hasattr(source, "__arrow_c_stream__"):
        if hasattr(source, "to_frame"):
            source = source.to_frame()
        _native.copy_stream(source.__arrow_c_stream__(), file.fileno())
        return "the table"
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
        file.write(piece.encode() if isinstance(piece, str) else piece)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) and name else "the file"


@contextmanager
def opened(source: Source, options: Mapping[str, Any], known: type = Options) -> Iterator[Input]:
    words = flags(options, known)
    places: list[str | tuple[str, int]] = []
    with ExitStack() as copies:
        for one in several(source):
            if isinstance(one, str | os.PathLike):
                places += expand(one)
                continue
            import tempfile  # It is slow to load, and most jobs are on paths.

            file = copies.enter_context(tempfile.TemporaryFile())
            places.append((_copy(one, file, options.get("encoding")), file.fileno()))
            file.flush()
        yield Input(places, words)
