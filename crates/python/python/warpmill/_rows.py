"""An array as the engine sees it: a row of numbers for each place along the axes that are kept."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _native
from ._libraries import Host, names_gpu, native, on_gpu, without_torch
from ._nulls import values_and_nulls
from ._request import Limits, check_names, resources

Axis = int | Sequence[int] | None

NOT_A_TIME = 2**63 - 1
"""The number of NaT. Times are their ticks less 1, which wraps it from least to greatest."""


class Rows:
    """Nulls are left out, so rows may differ in length."""

    def __init__(self, x: Any, axis: Axis, device: str, limits: Limits) -> None:
        check_names(limits, Limits)
        self.nulls: NDArray[numpy.bool_] | None = None
        self.time_type: numpy.dtype[Any] | None = None
        self.array = on_gpu(x) or self._on_host(x)
        if device == "auto" and self.array.gpu is not None:
            device = f"gpu:{self.array.gpu}"
        self.resources = resources(device, limits)

        self.shape = tuple(self.array.x.shape)
        every = range(len(self.shape))
        self.reduced = list(every)
        if isinstance(axis, Sequence):
            self.reduced = [self._axis(operator.index(one)) for one in axis]
            if len(set(self.reduced)) < len(self.reduced):
                raise ValueError("an axis is repeated")
        elif axis is not None:
            self.reduced = [self._axis(operator.index(axis))]
        self.kept = [one for one in every if one not in self.reduced]
        self.kept_shape = [self.shape[one] for one in self.kept]
        self.count = math.prod(self.kept_shape)
        self.length = math.prod([self.shape[one] for one in self.reduced])

    def _on_host(self, x: Any) -> Host:
        values, self.nulls = values_and_nulls(without_torch(x))
        if values.dtype.kind not in "mM":
            return Host(values)
        self.time_type = values.dtype.newbyteorder("=")
        ticks = values.astype(numpy.int64)
        return Host(numpy.subtract(ticks, 1, out=ticks))

    def _axis(self, axis: int) -> int:
        if not -len(self.shape) <= axis < len(self.shape):
            raise numpy.exceptions.AxisError(axis, len(self.shape))
        return axis % len(self.shape)

    def is_on_own_gpu(self) -> bool:
        """Whether the device that is asked for is the GPU that the values are on."""
        return names_gpu(self.resources.device, self.array.gpu)

    def _order(self) -> list[int]:
        return self.kept + sorted(self.reduced)

    def in_rows(self, like_values: NDArray[Any]) -> NDArray[Any]:
        """An array of the values' shape, with one axis for the rows and one within them."""
        return like_values.transpose(self._order()).reshape(self.count, self.length)

    def _bounds(self, nulls: NDArray[numpy.bool_]) -> NDArray[numpy.int64]:
        """Where each row starts among the values that are not null, and where the last ends."""
        lengths = self.length - self.in_rows(nulls).sum(axis=1)
        return numpy.concatenate([[0], lengths.cumsum()])

    def without_nulls(self, like_values: NDArray[Any]) -> NDArray[Any]:
        """The cells of an array of the values' shape, row after row, but for those at nulls."""
        rows = self.in_rows(like_values)
        return rows.ravel() if self.nulls is None else rows[~self.in_rows(self.nulls)]

    def values(self, in_order: bool = False) -> tuple[_native.Array, int | _native.Array]:
        """The engine's rows. Only `in_order` are the values of a single row sure to keep theirs."""
        if self.nulls is None:
            return self.array.compact(self._order() if self.kept or in_order else None), self.count
        present = Host(self.without_nulls(self.array.x)).compact(None)
        return present, native(self._bounds(self.nulls), numpy.uint64)

    def places(self, indices: NDArray[numpy.int64]) -> NDArray[numpy.int64]:
        """The places in whole rows, of as many indices in each of the engine's."""
        if self.nulls is None or self.count == 0:
            return indices
        places = numpy.flatnonzero(~self.in_rows(self.nulls)) % self.length
        starts = self._bounds(self.nulls)[:-1, numpy.newaxis]
        return places.take(starts + indices.reshape(self.count, -1)).ravel()

    def check_ranks(self, ks: NDArray[Any]) -> None:
        if ks.size and ks.dtype.kind not in "iu":
            raise TypeError(f"k must be an integer, not {ks.dtype}")
        self.check_each_rank(ks.ravel().tolist())

    def check_each_rank(self, ks: Sequence[int]) -> None:
        count = self.length
        if self.nulls is not None:
            count = int(numpy.diff(self._bounds(self.nulls)).min(initial=count))
        for k in ks:
            if not 1 <= k <= count:
                valid = f"it must be from 1 to {count}, the number of values"
                raise ValueError(f"K is {k}, but {valid if count else 'there are no values'}")

    def shape_of(self, asked: NDArray[Any], keepdims: bool) -> tuple[int, ...]:
        """That of the answers, with the axes of what was asked first, as NumPy has them."""
        shape = self.kept_shape
        if keepdims:
            shape = [size if one in self.kept else 1 for one, size in enumerate(self.shape)]
        return (*asked.shape, *shape)

    def arrange(self, found: NDArray[Any], asked: NDArray[Any], keepdims: bool) -> NDArray[Any]:
        """The engine's answers in that shape."""
        return found.reshape(self.count, asked.size).T.reshape(self.shape_of(asked, keepdims))

    def give_values(self, found: NDArray[Any]) -> Any:
        """Some of the engine's numbers in the array's own library, device and type."""
        if self.time_type is None:
            return self.array.give(found, own_type=True)
        return numpy.asarray(numpy.add(found, 1)).view(self.time_type)[()]


def on_host(x: Any) -> NDArray[Any]:
    """A small argument, which may be a CUDA tensor."""
    return (on_gpu(x) or Host(x)).to_host()
