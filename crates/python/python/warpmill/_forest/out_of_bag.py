"""What a forest with a bootstrap says of the training rows that a tree's sample lacks."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy import sparse

from .._errors import tell
from .._request import Resources
from .examples import Examples
from .trees import Trained

_DENSE_CELLS = 1 << 22

_OPENING = "Some inputs do not have OOB scores"
"""Programs filter scikit-learn's warning by these words."""

Predictions = tuple[int, NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]
"""The count of all rows, those with a prediction, and the three arrays of a sparse matrix of those.

With many classes nearly all probabilities are 0. It is a plain tuple, since pickles hold it.
"""


def predict(trained: Trained, examples: Examples, resources: Resources) -> Predictions:
    labels = [output.classes for output in examples.outputs]
    if labels != [own for _, own in trained.outputs]:
        raise ValueError("oob_score needs the targets that the trees were grown on")
    (rows, starts, places, numbers), notice = trained.model.out_of_bag(examples.native(), resources)
    if notice is not None:
        tell(([f"{_OPENING}: {notice}"], []))
    return len(examples.values), rows, numbers, places, starts


def _matrix(trained: Trained, predictions: Predictions) -> Any:
    _, rows, *arrays = predictions
    return sparse.csr_matrix(tuple(arrays), shape=(len(rows), sum(trained.widths())))


def dense(trained: Trained, predictions: Predictions) -> NDArray[numpy.float64]:
    """A prediction for each training row, which is NaN if every tree has seen it."""
    count, rows, *_ = predictions
    found = numpy.full((count, sum(trained.widths())), numpy.nan)
    found[rows] = _matrix(trained, predictions).toarray()
    return found


def score(
    trained: Trained,
    predictions: Predictions,
    examples: Examples,
    classes: list[NDArray[Any]],
    scorer: Callable[[Any, Any], float],
) -> float:
    rows = predictions[1]
    if not len(rows):
        return numpy.nan
    matrix = _matrix(trained, predictions)
    truth = [output.targets[rows] for output in examples.outputs]
    if classes:
        step = max(_DENSE_CELLS // matrix.shape[1], 1)
        parts = (matrix[start : start + step].toarray() for start in range(0, len(rows), step))
        likeliest = [[own.argmax(axis=1) for own in trained.by_output(part)] for part in parts]
        predicted = [own[at] for own, at in zip(classes, numpy.hstack(likeliest), strict=True)]
        truth = [own[at] for own, at in zip(classes, truth, strict=True)]
    else:
        predicted = list(matrix.toarray().T)
    if len(truth) == 1:
        return scorer(truth[0], predicted[0])
    return scorer(numpy.column_stack(truth), numpy.column_stack(predicted))
