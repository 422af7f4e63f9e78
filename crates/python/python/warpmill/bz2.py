"""The standard `bz2` module's interface, on all cores or on a GPU.

Each function and class also takes `device`, `threads` and `gpu_memory`. The compressed bytes are
one standard stream, and depend only on the data and the level.
"""

from __future__ import annotations

import builtins
import io
import operator
import os
import sys
import threading
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

import numpy

from . import _native, _request
from ._errors import tell

if TYPE_CHECKING:
    from typing_extensions import Buffer, Unpack

__all__ = ["BZ2Compressor", "BZ2Decompressor", "BZ2File", "compress", "decompress", "open"]

_PIECE = 4 << 20
"""The most bytes of one native call, between which Ctrl-C is seen."""


def _resources(device: str, limits: _request.Limits) -> _request.Resources:
    _request.check_names(limits, _request.Limits)
    return _request.resources(device, limits)


def _level(compresslevel: int) -> int:
    if not 1 <= operator.index(compresslevel) <= 9:
        raise ValueError("compresslevel must be between 1 and 9")
    return compresslevel


def _pieces(data: Buffer) -> Iterator[_native.Array]:
    view = numpy.frombuffer(memoryview(data), numpy.uint8)
    return (_native.Array.from_numpy(view[at : at + _PIECE]) for at in range(0, len(view), _PIECE))


class BZ2Compressor:
    """Compresses data that comes in parts."""

    def __init__(
        self, compresslevel: int = 9, /, *, device: str = "auto", **limits: Unpack[_request.Limits]
    ) -> None:
        self._encoder = _native.Encoder(_level(compresslevel), _resources(device, limits))
        self._lock = threading.Lock()
        self._flushed = False

    def compress(self, data: Buffer, /) -> bytes:
        """Takes more data, and gives the compressed bytes that are ready, which may be none."""
        with self._lock:
            if self._flushed:
                raise ValueError("the compressor has been flushed")
            try:
                return b"".join(map(self._encoder.write, _pieces(data)))
            except KeyboardInterrupt:
                # Some output is lost, so the stream must never get its end.
                self._flushed = True
                raise

    def flush(self) -> bytes:
        """Ends the stream, and gives the rest of it."""
        with self._lock:
            if self._flushed:
                raise ValueError("the compressor has been flushed")
            self._flushed = True
            return self._encoder.finish()


class BZ2Decompressor:
    """Decompresses one stream that comes in parts, a block at a time on one thread."""

    def __init__(self, *, device: str = "auto", **limits: Unpack[_request.Limits]) -> None:
        self._decoder = _native.PushedDecoder(_resources(device, limits))
        self._lock = threading.Lock()
        self._needs_input = True
        self._rest: bytes | None = None

    @property
    def eof(self) -> bool:
        """Whether the stream has ended."""
        return self._rest is not None

    @property
    def unused_data(self) -> bytes:
        """The bytes that came after its end."""
        return self._rest or b""

    @property
    def needs_input(self) -> bool:
        """Whether `decompress` needs more data to give more."""
        return self._needs_input

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        """Takes more of the stream, and gives what is ready, up to `max_length` bytes."""
        with self._lock:
            if self.eof:
                raise EOFError("the stream has ended already")
            for piece in _pieces(data):
                self._decoder.feed(piece)
            out, room = io.BytesIO(), sys.maxsize if max_length < 0 else max_length
            while part := self._decoder.read(room):
                room -= out.write(part)
            self._rest = self._decoder.rest()
            self._needs_input = part is None and not self.eof
            return out.getvalue()


class _Decompressed(io.RawIOBase):
    """The data of all the streams of a file, from where it stands."""

    def __init__(self, file: IO[bytes], resources: _request.Resources) -> None:
        self._file, self._resources = file, resources
        self._start = file.tell() if self.seekable() else 0
        self._has_warned = False
        self._restart()

    def _restart(self) -> None:
        self._decoder, self._place = _native.Decoder(self._file.read, self._resources), 0

    def _take(self, most: int) -> bytes:
        part = self._decoder.read(most)
        self._place += len(part)
        # The standard module ends here too, but they could be a stream whose start is damaged.
        if not part and not self._has_warned and self._decoder.has_trailing_bytes():
            self._has_warned = True
            tell((["other bytes follow the compressed data, and are left out"], []))
        return part

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return hasattr(self._file, "seekable") and self._file.seekable()

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        part = self._take(len(view))
        view[: len(part)] = part
        return len(part)

    def readall(self) -> bytes:
        out = io.BytesIO()
        while part := self._take(_PIECE):
            out.write(part)
        return out.getvalue()

    def tell(self) -> int:
        return self._place

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence not in (io.SEEK_SET, io.SEEK_CUR, io.SEEK_END):
            raise ValueError(f"whence is {whence}, but it must be 0, 1 or 2")
        while whence == io.SEEK_END and self._take(_PIECE):
            pass
        wanted = offset if whence == io.SEEK_SET else self._place + offset
        if wanted < self._place:
            self._file.seek(self._start)
            self._restart()
        while self._place < wanted and self._take(wanted - self._place):
            pass
        return self._place


class BZ2File(io.BufferedIOBase):
    """A bzip2 file as a binary file of its data.

    `filename` is a path or a file object, and `mode` is "r", "w", "x" or "a", with or without "b".
    """

    _file: IO[bytes] | None = None

    def __init__(
        self,
        filename: str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes],
        mode: str = "r",
        *,
        compresslevel: int = 9,
        device: str = "auto",
        **limits: Unpack[_request.Limits],
    ) -> None:
        if mode not in ("", "r", "rb", "w", "wb", "x", "xb", "a", "ab"):
            raise ValueError(f"Invalid mode: {mode!r}")
        mode, level, resources = mode[:1] or "r", _level(compresslevel), _resources(device, limits)
        self._lock, self._process, self._written = threading.RLock(), os.getpid(), 0
        # A device that cannot be used must be refused before a file is emptied.
        self._encoder = None if mode == "r" else _native.Encoder(level, resources)
        self._owns_file = isinstance(filename, str | bytes | os.PathLike)
        if isinstance(filename, str | bytes | os.PathLike):
            file: IO[bytes] = builtins.open(filename, mode + "b")  # noqa: SIM115
        elif hasattr(filename, "read") or hasattr(filename, "write"):
            file = filename
        else:
            raise TypeError("filename must be a str, bytes, file or PathLike object")
        self._file, self._reader = file, None
        if mode == "r":
            self._reader = io.BufferedReader(_Decompressed(file, resources), 64 << 10)

    def _open_file(self) -> IO[bytes]:
        if self._file is None:
            raise ValueError("I/O operation on closed file")
        return self._file

    def _reading(self) -> io.BufferedReader[_Decompressed]:
        self._open_file()
        if self._reader is None:
            raise io.UnsupportedOperation("File not open for reading")
        return self._reader

    @property
    def closed(self) -> bool:
        return self._file is None

    @property
    def name(self) -> Any:
        return self._open_file().name

    @property
    def mode(self) -> str:
        return "rb" if self._encoder is None else "wb"

    def close(self) -> None:
        """Ends the stream. A file object that was given stays open."""
        if self._file is None:
            return
        with self._lock:
            file, self._file, self._reader = self._file, None, None
            try:
                # The stream of a file that a fork has inherited is its parent's to end.
                if file is not None and self._encoder and self._process == os.getpid():
                    file.write(self._encoder.finish())
            finally:
                if file is not None and self._owns_file:
                    file.close()

    def fileno(self) -> int:
        return self._open_file().fileno()

    def readable(self) -> bool:
        self._open_file()
        return self._encoder is None

    def writable(self) -> bool:
        return not self.readable()

    def seekable(self) -> bool:
        return self.readable() and self._reading().seekable()

    def peek(self, n: int = 0) -> bytes:
        """Gives some of the next bytes, and stays where it is."""
        return self._reading().peek(n)

    def read(self, size: int | None = -1) -> bytes:
        return self._reading().read(size)

    def read1(self, size: int = -1) -> bytes:
        return self._reading().read1(size)

    def readinto(self, buffer: Buffer, /) -> int:
        return self._reading().readinto(buffer)

    def readline(self, size: int | None = -1) -> bytes:
        return self._reading().readline(size)

    def readlines(self, size: int = -1) -> list[bytes]:
        return self._reading().readlines(size)

    def write(self, data: Buffer, /) -> int:
        """Compresses data. The file is whole only once it is closed."""
        with self._lock:
            file = self._open_file()
            if self._encoder is None:
                raise io.UnsupportedOperation("File not open for writing")
            for piece in _pieces(data):
                if ready := self._encoder.write(piece):
                    file.write(ready)
            self._written += (count := memoryview(data).nbytes)
            return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Moves within the data. To go back, it decompresses again from the start."""
        return self._reading().seek(offset, whence)

    def tell(self) -> int:
        return self._reading().tell() if self.readable() else self._written


def open(
    filename: str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes],
    mode: str = "rb",
    compresslevel: int = 9,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    *,
    device: str = "auto",
    **limits: Unpack[_request.Limits],
) -> Any:
    """Opens a bzip2 file: as a `BZ2File`, or as text if the mode has a "t"."""
    if "t" in mode and "b" in mode:
        raise ValueError(f"Invalid mode: {mode!r}")
    for name, value in (("encoding", encoding), ("errors", errors), ("newline", newline)):
        if "t" not in mode and value is not None:
            raise ValueError(f"Argument {name!r} not supported in binary mode")
    binary = mode.replace("t", "")
    file = BZ2File(filename, binary, compresslevel=compresslevel, device=device, **limits)
    return (
        io.TextIOWrapper(file, io.text_encoding(encoding), errors, newline) if "t" in mode else file
    )


def compress(
    data: Buffer, compresslevel: int = 9, *, device: str = "auto", **limits: Unpack[_request.Limits]
) -> bytes:
    """Compresses data as one stream."""
    encoder = _native.Encoder(_level(compresslevel), _resources(device, limits))
    return b"".join([*map(encoder.write, _pieces(data)), encoder.finish()])


def decompress(data: Buffer, *, device: str = "auto", **limits: Unpack[_request.Limits]) -> bytes:
    """Decompresses all the streams of some data, and warns of other bytes after them."""
    decompressed = _Decompressed(io.BytesIO(data), _resources(device, limits))
    try:
        return decompressed.readall() if memoryview(data).nbytes else b""
    except EOFError as error:
        raise ValueError(*error.args) from None
