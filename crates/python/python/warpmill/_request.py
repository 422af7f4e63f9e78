"""A call's arguments as the extension takes them. `request.rs` reads these tuples by name."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypedDict

from . import _native

Items = str | Iterable[str]
"""Names or expressions: several strings, or one with commas between them."""


class Limits(TypedDict, total=False):
    """What a call may use besides its device."""

    threads: int | None
    gpu_memory: int | str | None


class TextOptions(Limits, total=False):
    """Those, and the input flags that count for any text."""

    skip: int | None
    encoding: str | None
    max_record: int | str | None


class Options(TextOptions, total=False):
    """Those, the host's memory, and the input flags of a table."""

    memory: int | str | None
    temp_dir: str | os.PathLike[str] | None
    delimiter: str | None
    header: bool | None
    no_header: bool
    footer: int | None
    pad: bool
    filename: str | None
    quote: str | None
    no_quote: bool
    escape: str | None
    comment: str | None
    null: str | Iterable[str] | None
    decimal: str | None
    thousands: str | None
    sheet: str | None
    date_format: str | None
    types: str | Mapping[str, str] | None
    all_text: bool
    trim: bool
    keep_blank_rows: bool
    skip_bad: bool


class Resources(NamedTuple):
    device: str
    threads: int
    memory: str | None = None
    temp_dir: str | None = None
    gpu_memory: str | None = None


class Reading(NamedTuple):
    delimiter: str | None
    header: bool | None
    footer: int | None
    pad: bool
    filename: str | None
    quote: str | None
    escape: str | None
    comment: str | None
    skip: int | None
    nulls: list[str]
    decimal: str | None
    thousands: str | None
    encoding: str | None
    sheet: str | None
    date_format: str | None
    types: list[str | tuple[str, str]]
    all_text: bool
    trim: bool
    keep_blank_rows: bool
    skip_bad: bool
    max_record: str | None
    json_outline: bytes | None = None
    """The keys of all rows, once a cluster has found them."""


Place = str | _native.Table | tuple[str, int, int, int]
"""A path, a table in memory, or a name for messages with a descriptor and a range of its bytes."""


class TextStore(Protocol):
    """Where the steps of a shared job keep the text that they have decoded."""

    native: _native.KeptText


class Input(NamedTuple):
    places: list[Place]
    reading: Reading
    kept_text: TextStore | None = None


class OutputFile(NamedTuple):
    path: str
    to: str | None
    compression: str | None


class Choice(NamedTuple):
    filter: str | None
    limit: int | None
    select: str | None
    exclude: str | None


class Grouping(NamedTuple):
    keys: str | None
    aggregates: str
    having: str | None
    sort: str | None
    choice: Choice


class Explosion(NamedTuple):
    column: str
    separator: str | None
    into: str | None
    index: str | None  # type: ignore[assignment]
    keep_empty: bool


class Top(NamedTuple):
    column: str
    rows: int
    smallest: bool
    by: str | None


class Conversion(NamedTuple):
    choice: Choice
    explosion: Explosion | None = None
    top: Top | None = None


class Quantiles(NamedTuple):
    column: str
    fractions: list[float]
    method: str
    filter: str | None


class Scanning(NamedTuple):
    name: str
    text: str
    per_line: bool
    spans: bool
    counts: bool
    limit: int | None


def whole(name: str, value: Any, least: int = 0) -> int:
    """An argument that must be an integer from `least` on."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if not least <= number < 1 << 64:
        raise ValueError(f"{name} is {number}, but it must be from {least} to 2**64 - 1")
    return number


def listed(items: Items | None) -> str | None:
    return items if items is None or isinstance(items, str) else ",".join(items)


def choice(
    where: str | None, limit: int | None, columns: Items | None, exclude: Items | None
) -> Choice:
    limit = None if limit is None else whole("limit", limit)
    return Choice(where, limit, listed(columns), listed(exclude) or None)


def grouping(
    keys: Items | None, aggregates: Items, having: str | None, sort: Items | None, chosen: Choice
) -> Grouping:
    if isinstance(aggregates, Mapping) or isinstance(sort, Mapping):
        raise TypeError("aggregates and sort are text, such as 'sum(x)' and 'x desc', not a dict")
    return Grouping(listed(keys), listed(aggregates) or "", having, listed(sort) or None, chosen)


def check_names(options: Mapping[str, Any], known: type) -> None:
    names: frozenset[str] = known.__optional_keys__  # type: ignore[attr-defined]
    for name in options.keys() - names:
        raise TypeError(
            f"there is no argument {name!r}; the options are {', '.join(sorted(names))}"
        )


def resources(device: str, options: Mapping[str, Any]) -> Resources:
    threads = options.get("threads")
    memory = options.get("memory")
    temp_dir = options.get("temp_dir")
    gpu_memory = options.get("gpu_memory")
    return Resources(
        os.environ.get("WARPMILL_DEVICE", device) if device == "auto" else device,
        0 if threads is None else whole("threads", threads),
        None if memory is None else str(memory),
        None if temp_dir is None else os.fspath(temp_dir),
        None if gpu_memory is None else str(gpu_memory),
    )


def _text(options: Mapping[str, Any], name: str) -> str | None:
    value = options.get(name)
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    return value


def _count(options: Mapping[str, Any], name: str) -> int | None:
    value = options.get(name)
    return None if value is None else whole(name, value)


def _header(options: Mapping[str, Any]) -> bool | None:
    header = options.get("header")
    # pandas has header=0 for a first row of names, which must not pass for False.
    if header is not None and not isinstance(header, bool):
        raise TypeError(f"header must be True, False or None, not {header!r}")
    if not options.get("no_header"):
        return header
    if header:
        raise ValueError("header and no_header cannot both be true")
    return False


def _quote(options: Mapping[str, Any]) -> str | None:
    quote = _text(options, "quote")
    if not options.get("no_quote"):
        return '"' if quote is None else quote
    if quote is not None:
        raise ValueError("quote and no_quote cannot both be given")
    return None


def _nulls(given: Any) -> list[str]:
    if given is None:
        return []
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    texts = [given] if is_one else list(given)
    if any(isinstance(text, bytes) for text in texts):
        raise TypeError("null takes text, not bytes")
    # A number such as -999 stands for its text.
    return [str(text) for text in texts]


def _types(given: Any) -> list[str | tuple[str, str]]:
    if given is None:
        return []
    if isinstance(given, str):
        return [given]
    if not isinstance(given, Mapping):
        raise TypeError(f"types must be a dict or a string, not {type(given).__name__}")
    return [(str(column), str(kind)) for column, kind in given.items()]


def reading(options: Mapping[str, Any], known: type = Options) -> Reading:
    """How to read the input, from the keyword arguments that are `known`."""
    check_names(options, known)
    max_record = options.get("max_record")
    return Reading(
        delimiter=_text(options, "delimiter"),
        header=_header(options),
        footer=_count(options, "footer"),
        pad=bool(options.get("pad")),
        quote=_quote(options),
        escape=_text(options, "escape"),
        comment=_text(options, "comment"),
        skip=_count(options, "skip"),
        nulls=_nulls(options.get("null")),
        decimal=_text(options, "decimal"),
        thousands=_text(options, "thousands"),
        filename=_text(options, "filename"),
        encoding=_text(options, "encoding"),
        sheet=_text(options, "sheet"),
        date_format=_text(options, "date_format"),
        types=_types(options.get("types")),
        all_text=bool(options.get("all_text")),
        trim=bool(options.get("trim")),
        keep_blank_rows=bool(options.get("keep_blank_rows")),
        skip_bad=bool(options.get("skip_bad")),
        max_record=None if max_record is None else str(max_record),
    )
