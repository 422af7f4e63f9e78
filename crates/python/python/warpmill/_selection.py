"""Exact k-th values and top-k of arrays."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import ArrayLike

from . import _native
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
    rows.check_ranks(numpy.asarray(k))
    values, indices = _native.top(rows.values(in_order=True), k, bool(largest), rows.resources)
    values = values.reshape(*rows.kept_shape, k)
    indices = rows.places(indices).reshape(*rows.kept_shape, k)
    if axis is not None:
        values = numpy.moveaxis(values, -1, axis)
        indices = numpy.moveaxis(indices, -1, axis)
    return rows.give_values(values), rows.array.give(indices)
