"""Exact quantiles, k-th values and top-k of arrays. The engine sees each as rows of one length."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._libraries import Host, on_gpu
from ._request import Limits, check_names, resources

if TYPE_CHECKING:
    from typing_extensions import Unpack

Axis = int | Sequence[int] | None


class _Rows:
    """An array with a row for each place along the axes that are kept."""

    def __init__(self, x: Any, axis: Axis, device: str, limits: Limits) -> None:
        check_names(limits, Limits)
        self.array = on_gpu(x) or Host(x)
        if device == "auto" and self.array.gpu is not None:
            device = f"gpu:{self.array.gpu}"
        self.resources = resources(device, limits)
        self.shape = tuple(self.array.x.shape)
        every = range(len(self.shape))
        self.reduced, self.kept, self.kept_shape = list(every), [], []
        if axis is not None:
            named = axis if isinstance(axis, Sequence) else [axis]
            self.reduced = [self._axis(operator.index(one)) for one in named]
            if len(set(self.reduced)) < len(self.reduced):
                raise ValueError("an axis is repeated")
            self.kept = [one for one in every if one not in self.reduced]
            self.kept_shape = [self.shape[one] for one in self.kept]

    def _axis(self, axis: int) -> int:
        if not -len(self.shape) <= axis < len(self.shape):
            raise numpy.exceptions.AxisError(axis, len(self.shape))
        return axis % len(self.shape)

    def values(self, in_order: bool = False) -> tuple[_native.Array, int]:
        axes = self.kept + sorted(self.reduced) if self.kept or in_order else None
        return self.array.compact(axes), math.prod(self.kept_shape)

    def check_ranks(self, ks: NDArray[Any]) -> None:
        if ks.size and ks.dtype.kind not in "iu":
            raise TypeError(f"k must be an integer, not {ks.dtype}")
        count = math.prod(self.shape[one] for one in self.reduced)
        for k in ks.ravel().tolist():
            if not 1 <= k <= count:
                valid = f"it must be from 1 to {count}, the number of values"
                raise ValueError(f"K is {k}, but {valid if count else 'there are no values'}")

    def arrange(self, found: NDArray[Any], asked: NDArray[Any], keepdims: bool) -> NDArray[Any]:
        """The answers with the axes of what was asked first, as NumPy has them."""
        shape = self.kept_shape
        if keepdims:
            shape = [size if one in self.kept else 1 for one, size in enumerate(self.shape)]
        return found.reshape(math.prod(shape), asked.size).T.reshape((*asked.shape, *shape))

    def quantiles(self, q: Any, method: str, keepdims: bool, skip_nans: bool) -> Any:
        asked = (on_gpu(q) or Host(q)).to_host().astype(numpy.float64)
        fractions = asked.ravel().tolist()
        found = _native.quantiles(self.values(), fractions, method, skip_nans, self.resources)
        return self.array.give(self.arrange(found, asked, keepdims))


def quantile(
    x: Any,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """Gives the exact quantiles `q`, from 0 to 1, as float64. The arguments are NumPy's.

    `x` is a NumPy array or a CUDA tensor, and is never changed. The answer is of its library and on
    its device. A NaN makes every quantile NaN, and so does having no values.
    """
    return _Rows(x, axis, device, limits).quantiles(q, method, keepdims, skip_nans=False)


def nanquantile(
    x: Any,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """As `quantile`, but it leaves out each NaN."""
    return _Rows(x, axis, device, limits).quantiles(q, method, keepdims, skip_nans=True)


def median(
    x: Any,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """The `quantile` at 0.5."""
    return _Rows(x, axis, device, limits).quantiles(0.5, "linear", keepdims, skip_nans=False)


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
    rows, asked = _Rows(x, axis, device, limits), (on_gpu(k) or Host(k)).to_host()
    rows.check_ranks(asked)
    found = _native.kth(rows.values(), asked.ravel().tolist(), bool(largest), rows.resources)
    return rows.array.give(rows.arrange(found, asked, keepdims), own_type=True)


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
    rows = _Rows(x, None if axis is None else operator.index(axis), device, limits)
    k = operator.index(k)
    rows.check_ranks(numpy.asarray(k))
    found = _native.top(rows.values(in_order=True), k, bool(largest), rows.resources)
    values, indices = (flat.reshape(*rows.kept_shape, k) for flat in found)
    if axis is not None:
        values, indices = (numpy.moveaxis(part, -1, axis) for part in (values, indices))
    return rows.array.give(values, own_type=True), rows.array.give(indices)
