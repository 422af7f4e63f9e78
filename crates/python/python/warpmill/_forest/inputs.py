"""The arguments of `fit` and `predict`, checked as scikit-learn checks them."""

import numbers
import os
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import check_array, check_X_y, column_or_1d, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from .._libraries import on_gpu
from .._table import Table
from . import columns
from .columns import Column
from .examples import Examples, Output, Rows, label, label_type
from .names import check_columns
from .resident import as_table, resident
from .trees import Trained

_DENSE_CELLS = 1 << 24
"""How many cells of a sparse matrix are predicted at a time."""

_TRAINING_BYTES = 12
"""What a cell takes in training."""


def on_host(x: Any) -> Any:
    """An argument as scikit-learn reads it, which would pass over a mask."""
    x = as_table(x)
    if isinstance(x, Table):
        return x.to_pandas()
    if numpy.ma.is_masked(x):
        if x.dtype.kind not in "biuf":
            raise ValueError("an array of text has masked values; leave out those rows")
        return numpy.where(x.mask, numpy.nan, x.data)
    return x if (tensor := on_gpu(x)) is None else tensor.to_host()


def beside(x: Any, answer: NDArray[Any]) -> Any:
    """An answer on the GPU that `x` is on, if there is one and the answer is numbers."""
    tensor = on_gpu(x)
    return tensor.give(answer) if tensor and answer.dtype.kind in "biuf" else answer


def _weights(given: Any, rows: int) -> NDArray[numpy.float64] | None:
    if given is None:
        return None
    given = numpy.full(rows, given) if isinstance(given, numbers.Real) else on_host(given)
    weights: NDArray[numpy.float64] = check_array(
        given, ensure_2d=False, dtype=numpy.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows")
    return weights


def _dense(x: Any) -> Any:
    """Rows to train on. The trees grow from dense ones."""
    if not sparse.issparse(x):
        return x
    x = check_array(x, accept_sparse="csr", ensure_all_finite=False)
    needed = _TRAINING_BYTES * x.shape[0] * x.shape[1]
    if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise MemoryError(
            f"training makes sparse rows dense, and these would take {needed / 1e9:.0f} GB; "
            "a frame's text columns need no one-hot encoding"
        )
    return x.astype(numpy.float32).toarray()


def _names(estimator: Any) -> tuple[list[str], str]:
    """Those of the features, and one for a target that has none."""
    # These are the names that the command gives a table with no header, whose target is last.
    *numbered, last = (f"c{number + 1}" for number in range(estimator.n_features_in_ + 1))
    names = list(getattr(estimator, "feature_names_in_", numbered))
    return names, last if names == numbered else "target"


def _target_names(y: Any, count: int, usual: str) -> list[str]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(names) == count and all(isinstance(name, str) for name in names):
        return names
    return [usual] if count == 1 else [f"target{number + 1}" for number in range(count)]


def _has_shape_of_rows(x: Any) -> bool:
    shape = numpy.shape(x) if isinstance(x, list | tuple) else getattr(x, "shape", ())
    return len(shape) == 2 and 0 not in shape


def _encoded(estimator: Any, x: Any, start: Trained | None) -> tuple[Any, list[Column]]:
    if not _has_shape_of_rows(x):
        # This words the fault, or else makes an array of something that is only like one.
        x = check_array(x, ensure_all_finite=False, estimator=estimator, input_name="X")
    check_columns(estimator, x, reset=start is None)
    if start is None:
        features = columns.learn(x, _names(estimator)[0])
    else:
        features = columns.learn_more(x, start.features)
    return columns.encode(x, features), features


def _are_plain(features: list[Column]) -> bool:
    return all(feature.is_plain() for feature in features)


def examples(
    estimator: Any, x: Any, y: Any, weights: Any, start: Trained | None, device: str
) -> tuple[Examples, list[NDArray[Any]]]:
    """The checked rows, and the classes of each output. With a model to add to, the columns are its own.

    Rows stay on a GPU that the `device` would use.
    """
    if sparse.issparse(y):
        raise ValueError("y must not be sparse")
    x = as_table(x)
    found = resident(x, device) if start is None or _are_plain(start.features) else None
    if found is None:
        x, features = _encoded(estimator, _dense(on_host(x)), start)
    else:
        check_columns(estimator, found.like, reset=start is None)
        features = start.features if start else columns.of_numbers(_names(estimator)[0])
        # The targets are checked beside it. Its memory is never touched.
        x = numpy.empty((len(found.rows), 1), numpy.float32)
    # The engine looks for infinite features, on all threads.
    values, targets = check_X_y(
        x,
        on_host(y),
        dtype=numpy.float32,
        order="C",
        ensure_all_finite=False,
        multi_output=True,
        y_numeric=not is_classifier(estimator),
        estimator=estimator,
    )
    if targets.shape[1:] == (1,):
        targets = column_or_1d(targets, warn=True)
    if is_classifier(estimator):
        check_classification_targets(targets)

    targets = targets.reshape(len(values), -1).T
    names = _target_names(y, len(targets), _names(estimator)[1])
    outputs = []
    all_classes = []
    for place, (name, own) in enumerate(zip(names, targets, strict=True)):
        classes = numpy.array([])
        if is_classifier(estimator):
            classes = numpy.unique(own)
            own = numpy.searchsorted(classes, own)
            all_classes.append(classes)
        column = Column(name, label_type(classes), [], b"")
        if start is not None and place < len(start.outputs):
            column = start.outputs[place][0]
        outputs.append(Output(column, list(map(label, classes)), own))
    own_rows = values if found is None else found.rows
    return Examples(features, outputs, own_rows, _weights(weights, len(values))), all_classes


def with_class_weights(given: Examples, classes: list[NDArray[Any]], class_weight: Any) -> Examples:
    """Rows of several outputs, each with its weight times that of each of its classes."""
    weights = numpy.ones(len(given.values)) if given.weights is None else given.weights
    if class_weight not in ("balanced", "balanced_subsample"):
        y = [own[output.targets] for own, output in zip(classes, given.outputs, strict=True)]
        factors = compute_sample_weight(class_weight, numpy.column_stack(y))
        return given._replace(weights=weights * factors)
    factors = numpy.ones(len(weights))
    for output in given.outputs:
        totals = numpy.bincount(output.targets, weights)[output.targets]
        even = weights.sum() / len(output.classes)
        factors *= even / numpy.where(totals > 0, totals, even)
    return given._replace(weights=weights * factors)


def rows_on(device: str, estimator: Any, x: Any, features: list[Column]) -> Iterator[Rows]:
    """Rows to predict. They stay on a GPU that the `device` would use."""
    x = as_table(x)
    found = resident(x, device) if _are_plain(features) else None
    if found is None:
        return rows(estimator, x, features)
    check_columns(estimator, found.like, reset=False)
    return iter([found.rows])


def rows(
    estimator: Any, x: Any, features: list[Column], ranks: bool = True
) -> Iterator[NDArray[Any]]:
    """Rows to predict, as float32 on the host. Sparse ones come a part at a time."""
    x = on_host(x)
    if sparse.issparse(x) or not _has_shape_of_rows(x):
        x = check_array(x, accept_sparse="csr", ensure_all_finite=False, estimator=estimator)
    check_columns(estimator, x, reset=False)
    parts: Any = [x]
    if sparse.issparse(x):
        step = max(_DENSE_CELLS // x.shape[1], 1)
        parts = (x[start : start + step].toarray() for start in range(0, x.shape[0], step))
    for part in parts:
        yield check_array(
            columns.encode(part, features, ranks),
            dtype=numpy.float32,
            order="C",
            # The engine looks, on all threads.
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
