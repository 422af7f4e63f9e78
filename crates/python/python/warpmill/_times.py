"""Python's dates and times from Arrow's, which are counts of a unit.

A value that Python's own type cannot hold, such as one with nanoseconds, becomes NumPy's.
"""

import datetime
import re
from collections.abc import Callable
from typing import Any

Counts = list[int | None]

_EPOCH = datetime.datetime(1970, 1, 1)
_NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def _converted(
    counts: Counts, unit: str, convert: Callable[[datetime.timedelta], Any], numpy_type: str
) -> list[Any]:
    def value(count: int) -> Any:
        microseconds, finer = divmod(count * _NANOSECONDS[unit], 1000)
        if not finer:
            try:
                return convert(datetime.timedelta(microseconds=microseconds))
            except OverflowError:
                pass
        import numpy  # The command starts without it.

        return getattr(numpy, numpy_type)(count, unit)

    return [None if count is None else value(count) for count in counts]


def _zone(name: str) -> datetime.tzinfo:
    # UTC needs no database of zones, which a small container may lack.
    if name == "UTC":
        return datetime.timezone.utc
    if offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)?", name):
        span = datetime.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return datetime.timezone(-span if offset[1] == "-" else span)
    import zoneinfo

    return zoneinfo.ZoneInfo(name)


def dates(days: Counts) -> list[Any]:
    return _converted(days, "D", lambda span: (_EPOCH + span).date(), "datetime64")


def timestamps(counts: Counts, unit: str, zone_name: str | None) -> list[Any]:
    if zone_name is None:
        return _converted(counts, unit, lambda span: _EPOCH + span, "datetime64")
    zone = _zone(zone_name)
    epoch = _EPOCH.replace(tzinfo=datetime.timezone.utc)
    return _converted(counts, unit, lambda span: (epoch + span).astimezone(zone), "datetime64")


def _time_of_day(span: datetime.timedelta) -> datetime.time:
    if span.days != 0:
        raise OverflowError("it is not within a day")
    return (_EPOCH + span).time()


def times(counts: Counts, unit: str) -> list[Any]:
    return _converted(counts, unit, _time_of_day, "timedelta64")


def durations(counts: Counts, unit: str) -> list[Any]:
    return _converted(counts, unit, lambda span: span, "timedelta64")
