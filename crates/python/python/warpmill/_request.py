"""A call's arguments as the extension takes them. `request.rs` reads these tuples by name."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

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
    """Those, and the input flags of a table."""

    delimiter: str | None
    header: bool | None
    no_header: bool
    footer: int | None
    pad: bool
    quote: str | None
    no_quote: bool
    escape: str | None
    comment: str | None
    null: str | Iterable[str] | None
    decimal: str | None
    thousands: str | None
    date_format: str | None
    types: str | Mapping[str, str] | None
    all_text: bool
    trim: bool
    keep_blank_rows: bool
    skip_bad: bool


class Resources(NamedTuple):
    device: str
    threads: int
    gpu_memory: str | None


class Input(NamedTuple):
    places: list[str | tuple[str, int, int, int]]
    flags: list[str]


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


class Conversion(NamedTuple):
    choice: Choice
    explosion: Explosion | None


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
    threads, memory = options.get("threads"), options.get("gpu_memory")
    return Resources(
        os.environ.get("WARPMILL_DEVICE", device) if device == "auto" else device,
        0 if threads is None else whole("threads", threads),
        None if memory is None else str(memory),
    )


def flags(options: Mapping[str, Any], known: type = Options) -> list[str]:
    """The input options as the command line's flags, which gives them its meanings and messages."""
    check_names(options, known)
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or name in Limits.__optional_keys__:
            continue
        if name == "header":
            # pandas has header=0 for a first row of names, which must not pass for False.
            if not isinstance(value, bool):
                raise TypeError(f"header must be True, False or None, not {value!r}")
            words.append("--header" if value else "--no-header")
        elif Options.__annotations__[name] is bool:
            words += [flag] * bool(value)
        elif name == "types" and isinstance(value, Mapping):
            words += [f"{flag}={column}:{kind}" for column, kind in value.items()]
        elif name == "null":
            is_one = isinstance(value, str | bytes) or not isinstance(value, Iterable)
            texts: list[Any] = [value] if is_one else list(value)
            if any(isinstance(text, bytes) for text in texts):
                raise TypeError("null takes text, not bytes")
            words += [f"{flag}={text}" for text in texts]
        else:
            words.append(f"{flag}={value}")
    return words
