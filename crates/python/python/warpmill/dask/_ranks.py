"""Finds the values of some ranks while the values stay on their workers.

Each value is a 64-bit key that orders as it does. A round counts, for each prefix that a wanted rank
is known to have, the keys with each next digit. Those histograms add up, and fix that digit.
"""

from functools import partial
from typing import Any

import numpy
from distributed import Client, Future
from numpy.typing import NDArray

from .. import _native
from ._tasks import where_they_lie

_DIGIT_BITS = (11, 11, 11, 11, 10, 10)
_SIGN = numpy.uint64(1 << 63)

Keys = NDArray[numpy.uint64]


class Held:
    """A portion's state, and its values, which become sorted keys when they are first counted."""

    def __init__(self, state: bytes, values: bytes) -> None:
        self.state, self._size = state, len(values)
        self._values: bytes | Keys = values

    def __sizeof__(self) -> int:
        return self._size

    def keys(self, fractional: bool) -> Keys:
        if isinstance(self._values, bytes):
            keys = _native.ranked_words(self._values, fractional).view(numpy.uint64)
            keys ^= _SIGN
            keys.sort()
            self._values = keys
        return self._values


def _count_digits(fractional: bool, prefixes: Keys, bits: int, shift: int, held: list[Held]) -> Any:
    """For each prefix and next digit, how many keys start so or are less."""
    digits = numpy.arange(1 << bits, dtype=numpy.uint64) << numpy.uint64(shift)
    greatest = prefixes[:, None] | digits | numpy.uint64((1 << shift) - 1)
    return sum(one.keys(fractional).searchsorted(greatest, "right") for one in held)


def pick(
    client: Client, held: list["Future[Any]"], ranks: list[int], fractional: bool
) -> list[int]:
    """The engine's word for each rank from 0, among the values of all that is `held`."""
    found, shift = numpy.zeros(len(ranks), numpy.uint64), 64
    for bits in _DIGIT_BITS:
        shift -= bits
        prefixes, rows = numpy.unique(found, return_inverse=True)
        count = partial(_count_digits, fractional, prefixes, bits, shift)
        counts: Any = sum(where_they_lie(client, count, held))
        digits = [
            counts[row, :-1].searchsorted(rank, "right")
            for row, rank in zip(rows, ranks, strict=True)
        ]
        found |= numpy.array(digits, numpy.uint64) << numpy.uint64(shift)
    words: list[int] = (found ^ _SIGN).view(numpy.int64).tolist()
    return words
