"""Exact quantiles of arrays, with the arguments of NumPy's functions."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._libraries import native, on_gpu
from ._nulls import values_and_nulls
from ._queued import Queue
from ._request import Limits
from ._rows import NOT_A_TIME, Axis, Rows, on_host

if TYPE_CHECKING:
    from typing_extensions import Unpack

_HALF = numpy.array(0.5)


class _Question(NamedTuple):
    fractions: NDArray[numpy.float64]
    method: str
    keepdims: bool
    weights: Any
    skip_nans: bool

    def picks(self) -> bool:
        return _native.picks(self.method)


def _fractions(q: ArrayLike) -> NDArray[numpy.float64]:
    return on_host(q).astype(numpy.float64)


def _fractions_of_percentages(q: ArrayLike) -> NDArray[numpy.float64]:
    percentages = _fractions(q)
    for percentage in percentages.ravel().tolist():
        if not 0 <= percentage <= 100:
            raise ValueError(f"q is {percentage}, but it must be from 0 to 100")
    return numpy.asarray(percentages / 100)


def _weights(question: _Question, rows: Rows) -> _native.Array | None:
    """A weight for each of the engine's values."""
    if question.weights is None:
        return None
    if question.method != "inverted_cdf":
        raise ValueError(f"weights need method='inverted_cdf', not {question.method!r}")
    tensor = on_gpu(question.weights)
    weights, nulls = values_and_nulls(tensor.to_host() if tensor else question.weights)
    # A null is a fault unless its value is left out too, as the NaN that it becomes is.
    weights = weights.astype(numpy.float64, copy=False)
    if nulls is not None:
        weights = numpy.where(nulls, numpy.nan, weights)
    if weights.shape != rows.shape:
        along_axes = tuple(rows.shape[one] for one in rows.reduced)
        if weights.shape != along_axes:
            raise ValueError(
                f"the weights have the shape {weights.shape}, but must have that of the values, "
                f"{rows.shape}, or their sizes along the axis"
            )
        weights = weights.transpose(numpy.argsort(rows.reduced))
        weights = numpy.broadcast_to(numpy.expand_dims(weights, rows.kept), rows.shape)
    return native(rows.without_nulls(weights), numpy.float64)


def _between_times(
    lower: NDArray[Any], upper: NDArray[Any], weights: NDArray[numpy.float64]
) -> NDArray[Any]:
    """Whole ticks from the nearer neighbour, as NumPy counts them. No step can overflow."""
    span = upper.view(numpy.uint64) - lower.view(numpy.uint64)
    step = (span * numpy.minimum(weights, 1 - weights)).astype(numpy.uint64).view(numpy.int64)
    return numpy.asarray(numpy.where(weights < 0.5, lower + step, upper - step))


def _in_own_type(question: _Question, rows: Rows) -> tuple[NDArray[Any], NDArray[numpy.bool_]]:
    """The quantiles as numbers of the engine's, and which of them have no answer."""
    spoilt: Any = numpy.zeros(rows.count, bool)
    if rows.time_type is not None:
        # The engine sees integers, and does not know that NaT is a NaN.
        nans = numpy.asarray(rows.array.x == NOT_A_TIME)
        if not question.skip_nans:
            spoilt = rows.in_rows(nans if rows.nulls is None else nans & ~rows.nulls).any(axis=1)
        elif nans.any():
            rows.nulls = nans if rows.nulls is None else nans | rows.nulls
    weights = _weights(question, rows)
    lower, upper, shares = _native.neighbours(
        rows.values(in_order=weights is not None),
        question.fractions.ravel().tolist(),
        question.method,
        question.skip_nans,
        weights,
        rows.resources,
    )
    lacking = numpy.isnan(shares) | spoilt.repeat(question.fractions.size)
    if rows.time_type is not None:
        found = _between_times(lower, upper, numpy.where(lacking, 0, shares))
        return numpy.where(lacking, NOT_A_TIME, found), lacking
    if lower.dtype.kind == "f":
        lower[lacking] = numpy.nan
    return lower, lacking


def _warn_of_empty_rows() -> None:
    # Programs filter NumPy's warning by these words. The level is that of the package's caller.
    warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=5)


def _find(question: _Question, rows: Rows) -> Any:
    def arrange(found: NDArray[Any]) -> NDArray[Any]:
        return rows.arrange(found, question.fractions, question.keepdims)

    fractions = question.fractions.ravel().tolist()
    if queue := Queue.of(rows):
        shape = rows.shape_of(question.fractions, question.keepdims)
        answers, address = queue.new(shape, None if question.picks() else "float64")
        queue.rows.quantiles(fractions, question.method, question.skip_nans, address)
        return answers

    if not question.picks() and rows.time_type is None and question.weights is None:
        found = _native.quantiles(
            rows.values(), fractions, question.method, question.skip_nans, rows.resources
        )
        if question.skip_nans and numpy.isnan(found).any():
            _warn_of_empty_rows()
        return rows.array.give(arrange(found))

    found, lacking = _in_own_type(question, rows)
    if question.skip_nans and lacking.any():
        _warn_of_empty_rows()
    if found.dtype.kind == "f" or rows.time_type is not None or not lacking.any():
        return rows.give_values(arrange(found))
    # Integers have no NaN.
    if lacking.all():
        return rows.array.give(arrange(numpy.full(len(found), numpy.nan)))
    return numpy.ma.MaskedArray(rows.give_values(arrange(found)), arrange(lacking))


def _answer(question: _Question, x: Any, axis: Axis, out: Any, device: str, limits: Limits) -> Any:
    tensor = on_gpu(x)
    if tensor and question.weights is not None:
        # Only the CPU takes weights.
        found = _find(question, Rows(tensor.to_host(), axis, device, limits))
        answer = tensor.give(numpy.asarray(found), own_type=True)
    else:
        answer = _find(question, Rows(x, axis, device, limits))
    if out is None:
        return answer
    if not isinstance(out, numpy.ndarray) or tensor:
        raise TypeError("out must be a NumPy array, for values on the host")
    if out.shape != answer.shape and (answer.shape or out.size != 1):
        raise ValueError(f"out has the shape {out.shape}, but the answer has {answer.shape}")
    if numpy.ma.is_masked(answer):
        answer = answer.astype(numpy.float64).filled(numpy.nan)
    numpy.copyto(out, answer, casting="same_kind")
    return out


def quantile(
    x: Any,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """Gives the exact quantiles `q`, from 0 to 1. The arguments are NumPy's.

    `x` is an array, a column or a CUDA tensor, and is never changed. The answer is of its library and
    on its device. It is float64, unless the values are times or the method picks one of them. Nulls
    and masked values are left out. A NaN makes every quantile NaN, and so does having no values.
    """
    question = _Question(_fractions(q), method, keepdims, weights, skip_nans=False)
    return _answer(question, x, axis, out, device, limits)


def nanquantile(
    x: Any,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """As `quantile`, but it leaves out each NaN."""
    question = _Question(_fractions(q), method, keepdims, weights, skip_nans=True)
    return _answer(question, x, axis, out, device, limits)


def percentile(
    x: Any,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """As `quantile`, with `q` from 0 to 100."""
    question = _Question(_fractions_of_percentages(q), method, keepdims, weights, skip_nans=False)
    return _answer(question, x, axis, out, device, limits)


def nanpercentile(
    x: Any,
    q: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """As `nanquantile`, with `q` from 0 to 100."""
    question = _Question(_fractions_of_percentages(q), method, keepdims, weights, skip_nans=True)
    return _answer(question, x, axis, out, device, limits)


def median(
    x: Any,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """The `quantile` at 0.5."""
    question = _Question(_HALF, "linear", keepdims, None, skip_nans=False)
    return _answer(question, x, axis, out, device, limits)


def nanmedian(
    x: Any,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    device: str = "auto",
    **limits: Unpack[Limits],
) -> Any:
    """The `nanquantile` at 0.5."""
    question = _Question(_HALF, "linear", keepdims, None, skip_nans=True)
    return _answer(question, x, axis, out, device, limits)
