"""Exact k-th values and top-k of arrays."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _native
from ._queued import Queue
from ._request import Limits
from ._rows import Axis, Rows, on_host

if TYPE_CHECKING:
    from typing_extensions import Unpack


def kth(
    x: Any,
    k: ArrayLike,
    axis: Axis = None,
    *,
    largest: bool = False,
    keepdims: bool = False,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """Gives the k-th smallest or `largest` value, counting from 1, for one `k` or several.

    It has the type of `x`, and NaN is the largest value. The rest is as in `quantile`.
    """
    rows = Rows(x, axis, device, limits)
    asked = on_host(k)
    rows.check_ranks(asked)
    if queue := Queue.of(rows, bool(largest)):
        answers, address = queue.new(rows.shape_of(asked, keepdims))
        queue.rows.ranks([one - 1 for one in asked.ravel().tolist()], address)
        return answers
    found = _native.kth(rows.values(), asked.ravel().tolist(), bool(largest), rows.resources)
    return rows.give_values(rows.arrange(found, asked, keepdims))


def topk(
    x: Any,
    k: int,
    axis: int | None = None,
    *,
    largest: bool = True,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> tuple[Any, Any]:
    """Gives the `k` largest or smallest values, best first, and their int64 indices.

    Among equals the earlier comes first, and NaN is the largest value. Without an `axis`, the indices
    are those of the flattened array. The rest is as in `quantile`.
    """
    rows = Rows(x, None if axis is None else operator.index(axis), device, limits)
    k = operator.index(k)
    rows.check_each_rank((k,))
    shape = (*rows.kept_shape, k)
    if queue := Queue.of(rows, bool(largest), in_order=True):
        values, values_address = queue.new(shape)
        indices, indices_address = queue.new(shape, "int64")
        queue.rows.top(k, values_address, indices_address)
        if axis is None:
            return values, indices
        return _move_last_axis(values, rows.reduced[0]), _move_last_axis(indices, rows.reduced[0])

    values, indices = _native.top(rows.values(in_order=True), k, bool(largest), rows.resources)
    values = values.reshape(shape)
    indices = rows.places(indices).reshape(shape)
    if axis is not None:
        values = _move_last_axis(values, rows.reduced[0])
        indices = _move_last_axis(indices, rows.reduced[0])
    return rows.give_values(values), rows.array.give(indices)


def _move_last_axis(x: Any, place: int) -> Any:
    """A view of an array of any library, since all have `swapaxes`."""
    for axis in range(x.ndim - 1, place, -1):
        x = x.swapaxes(axis, axis - 1)
    return x
