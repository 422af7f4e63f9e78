"""A model's trees as scikit-learn's own."""

import math
from functools import cached_property
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy import sparse
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, Tree

from .. import _native
from .._errors import tell
from .columns import Column

_HAS_CATEGORIES = "split_kind" in NODE_DTYPE.names
"""Whether a node may split by a set of categories, as from scikit-learn 1.10 on. None of ours does."""

_LEAF = -1
_NUMERIC_SPLIT = 0


def _candidates(max_features: str | float, features: int) -> int:
    if max_features == "sqrt":
        return math.isqrt(features)
    if isinstance(max_features, str):
        return max(features.bit_length() - 1, 1)
    return max_features if isinstance(max_features, int) else max(int(max_features * features), 1)


class Trained:
    """The engine's model, with what takes long to get from it."""

    def __init__(self, model: _native.Model) -> None:
        self.model = model
        self.features = [Column(*feature) for feature in model.features()]
        self.outputs = [(Column(*column), labels) for column, labels in model.outputs()]
        self.count = model.trees()[0]

    def widths(self) -> list[int]:
        """How many numbers of a prediction each output has."""
        return [max(len(labels), 1) for _, labels in self.outputs]

    def by_output(self, predictions: NDArray[Any]) -> list[NDArray[Any]]:
        """Each output's part of the last axis."""
        return numpy.split(predictions, numpy.cumsum(self.widths())[:-1], axis=-1)

    @cached_property
    def estimators(self) -> tuple[Any, ...]:
        """It is a tuple, since a change to it would not change the model."""
        return tuple(self.make_estimators())

    def make_estimators(self) -> list[Any]:
        estimators = [self._estimator(place) for place in range(self.count)]
        if (notice := self.model.float32_notice()) is not None:
            tell(([notice], []))
        return estimators

    def _tree(self, place: int, depth: int) -> Any:
        fields = self.model.nodes(place)
        count = len(fields["feature"])
        nodes = numpy.zeros(count, NODE_DTYPE)
        for name in fields.keys() - {"values"}:
            nodes[name] = fields[name]
        categories = []
        if _HAS_CATEGORIES:
            nodes["split_kind"] = numpy.where(nodes["left_child"] < 0, _LEAF, _NUMERIC_SPLIT)
            # A feature that is a number has -1 for its count of categories.
            categories.append(numpy.full(len(self.features), -1, numpy.intp))
        widths = self.widths()
        values = numpy.zeros((count, len(widths), max(widths)))
        for output, own in enumerate(self.by_output(fields["values"].reshape(count, -1))):
            values[:, output, : widths[output]] = own
        tree = Tree(len(self.features), numpy.array(widths, numpy.intp), len(widths), *categories)
        tree.__setstate__(
            {"max_depth": depth, "node_count": count, "nodes": nodes, "values": values}
        )
        return tree

    def _estimator(self, place: int) -> Any:
        number, depth = self.model.tree(place)
        parameters = self.model.parameters()
        parameters["random_state"] = (parameters["random_state"] + number) % 2**32
        for name in ("bootstrap", "max_samples", "class_weight"):
            del parameters[name]
        has_classes = bool(self.outputs[0][1])
        estimator = (ExtraTreeClassifier if has_classes else ExtraTreeRegressor)(**parameters)
        estimator.tree_ = self._tree(place, depth)
        estimator.n_features_in_ = len(self.features)
        estimator.is_categorical_ = None
        estimator.n_outputs_ = len(self.outputs)
        estimator.max_features_ = _candidates(parameters["max_features"], len(self.features))
        if has_classes:
            # A forest's trees know its classes by their numbers.
            counts = numpy.array(self.widths(), numpy.intp)
            classes = [numpy.arange(count, dtype=numpy.float64) for count in counts]
            estimator.n_classes_ = counts[0] if len(counts) == 1 else counts
            estimator.classes_ = classes[0] if len(counts) == 1 else classes
        return estimator

    def path(self, place: int, leaves: NDArray[Any]) -> Any:
        """A sparse matrix that marks the nodes of one tree on the way to each of these leaves."""
        fields = self.model.nodes(place)
        parents = numpy.full(len(fields["feature"]), -1)
        splits = numpy.flatnonzero(fields["left_child"] >= 0)
        parents[fields["left_child"][splits]] = splits
        parents[fields["right_child"][splits]] = splits
        rows = [numpy.arange(len(leaves))]
        nodes = [leaves.astype(numpy.intp)]
        while len(nodes[-1]):
            has_parent = nodes[-1] > 0
            rows.append(rows[-1][has_parent])
            nodes.append(parents[nodes[-1][has_parent]])
        cells = (numpy.concatenate(rows), numpy.concatenate(nodes))
        marks = numpy.ones(len(cells[0]), numpy.intp)
        return sparse.csr_matrix((marks, cells), shape=(len(leaves), len(parents)))
