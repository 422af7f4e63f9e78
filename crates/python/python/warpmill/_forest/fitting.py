"""What the classifier and the regressor share. It replaces all of scikit-learn's growing and predicting."""

from __future__ import annotations

import inspect
import numbers
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import _native
from .._errors import Told, tell
from .._request import Resources, resources, whole
from . import inputs, out_of_bag
from .examples import Examples, Output, classes_of, grow, native_rows
from .inputs import beside, on_host
from .parameters import chooses_columns, flag, parameters
from .trees import Trained

if TYPE_CHECKING:
    from typing_extensions import Self

Grower = Callable[[Examples, dict[str, Any], range, Resources], tuple[_native.Model, Told]]
Work = Callable[[_native.Array | _native.GpuRows, Resources], tuple[NDArray[Any], Told]]

_MOST_TREES = 1 << 20
_ALL_CORES = Resources("cpu", 0)

_NO_NEW_TREES = "Warm-start fitting without increasing n_estimators does not fit new trees."
"""Programs filter scikit-learn's warning by these words."""

_NO_SETS_OF_CATEGORIES = (
    "categorical_features has no effect: a text is split by its place among the column's texts, "
    "and a number by its value"
)

_MADE_ON_DEMAND = (
    "estimators_",
    "estimators_samples_",
    "expected_value_",
    "oob_decision_function_",
)
_SCORES = ("oob_score_", "oob_prediction_", "_out_of_bag")
_SHARED = ("n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_")
"""The attributes of a fitted forest that scikit-learn's has too."""


class ExtraTrees(BaseEstimator):  # type: ignore[misc]
    """All that does not depend on the task."""

    _theirs: type
    """scikit-learn's class."""
    _model: Trained
    _out_of_bag: out_of_bag.Predictions
    _drawn_by: tuple[int, NDArray[Any] | None, NDArray[numpy.float64] | None] | None
    """The count of training rows, and for a bootstrap their first classes and their weights."""

    def _their_parameters(self, values: dict[str, Any]) -> dict[str, Any]:
        """Picks out the parameters of scikit-learn's class from some named values.

        `get_params` would not do, since a subclass has parameters of its own. `categorical_features` is
        left out, since it has no effect here and scikit-learn has it only from 1.10 on.
        """
        names = inspect.signature(self._theirs).parameters
        return {name: values[name] for name in names if name != "categorical_features"}

    def _keep(self, arguments: dict[str, Any]) -> None:
        self._theirs.__init__(self, **self._their_parameters(arguments))  # type: ignore[misc]
        self.categorical_features = arguments["categorical_features"]
        self.device = arguments["device"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _trained(self) -> Trained:
        check_is_fitted(self)
        return self._model

    def _with_statistics(self) -> Trained:
        """The same for an attribute, which `hasattr` must find missing in a model of format 1."""
        if not self._trained().model.has_statistics():
            raise NotFittedError(
                "a model of format 1 does not know each leaf's rows; train it again"
            )
        return self._model

    def __dir__(self) -> list[str]:
        """scikit-learn reads each of these to show an estimator, so it lacks those that take long."""
        names = (name for name in object.__dir__(self) if name not in _MADE_ON_DEMAND)
        return [name for name in names if hasattr(self, name)]

    def _resources(self) -> Resources:
        threads = self.n_jobs
        if isinstance(threads, numbers.Integral) and threads < 0:
            threads = (
                None if threads == -1 else max(len(os.sched_getaffinity(0)) + 1 + int(threads), 1)
            )
        return resources(
            self.device, {"threads": None if threads is None else whole("n_jobs", threads, 1)}
        )

    def _seed(self, start: Trained | None) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return whole("random_state", self.random_state)
        if start is not None:
            return int(start.model.parameters()["random_state"])
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grows the trees.

        `X` is an array, a sparse matrix, a CUDA tensor, a dictionary of those or a frame, with NaN for missing. A frame may
        have texts, categories and times. `y` may have a column for each of several outputs.
        """
        return self._fit(X, y, sample_weight, grow)

    def _fit(self, X: Any, y: Any, sample_weight: Any, grower: Grower) -> Self:
        """After a fault or Ctrl-C, the estimator is as it was."""
        before = dict(vars(self))
        try:
            self._learn(X, y, sample_weight, grower)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _learn(self, X: Any, y: Any, sample_weight: Any, grower: Grower) -> None:
        start = getattr(self, "_model", None) if flag("warm_start", self.warm_start) else None
        have, first = start.model.trees() if start else (0, 0)
        wanted = whole("n_estimators", self.n_estimators)
        if not max(have, 1) <= wanted <= _MOST_TREES:
            raise ValueError(
                f"n_estimators is {wanted}, but it must be from {max(have, 1)} to {_MOST_TREES}"
            )
        scores = callable(self.oob_score) or flag("oob_score", self.oob_score)
        if scores and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap")
        if chooses_columns(self.categorical_features):
            tell(([_NO_SETS_OF_CATEGORIES], []))

        # Rows that go to other machines must be on the host.
        device = self._resources().device if grower is grow else "cpu"
        examples, classes = inputs.examples(self, X, y, sample_weight, start, device)
        if scores and len(classes) > 1 and any(len(own) != 2 for own in classes):
            raise ValueError("oob_score takes several outputs only if each has two classes")
        given = self._their_parameters(self.__dict__)
        if len(classes) > 1 and given["class_weight"] is not None:
            examples = inputs.with_class_weights(examples, classes, given.pop("class_weight"))
        first_classes = classes[0].tolist() if classes else []
        labels = dict(zip(first_classes, examples.outputs[0].classes, strict=True))
        checked = parameters(given, self._seed(start), labels)

        if wanted == have:
            tell(([_NO_NEW_TREES], []))
            # Bounds are added only with trees, and the scores need the rows as the trees rank them.
            if scores and examples.features != self._model.features:
                raise ValueError("oob_score needs the rows that the trees were grown on")
        else:
            numbers = range(first, first + wanted - have)
            model, told = grower(examples, checked, numbers, self._resources())
            self._take(start.model.join(model) if start else model, classes)
            self._note_rows(examples, is_more=start is not None)
            tell(told)
            if self.verbose:
                print(*(f"warpmill: {line}" for line in told[1]), sep="\n", file=sys.stderr)
        if scores and not hasattr(self, "oob_score_"):
            self._set_oob_score_and_attributes(examples, classes)

    def _take(self, model: _native.Model, classes: list[NDArray[Any]]) -> None:
        self._model = Trained(model)
        self.n_outputs_ = len(self._model.outputs)
        if classes:
            counts = [len(own) for own in classes]
            self.classes_ = classes if len(classes) > 1 else classes[0]
            self.n_classes_ = counts if len(classes) > 1 else counts[0]
        for name in _SCORES:
            self.__dict__.pop(name, None)

    def _note_rows(self, examples: Examples, is_more: bool) -> None:
        """Keeps what it takes to draw the samples again, if that is the same for all trees."""
        first = examples.outputs[0]
        classes = first.targets.astype(numpy.uint32) if self.bootstrap and first.classes else None
        weights = None
        if self.bootstrap and examples.weights is not None:
            weights = examples.weights.copy()
        own = (len(examples.values), classes, weights)
        earlier = getattr(self, "_drawn_by", None)
        is_same = earlier is not None and all(map(numpy.array_equal, earlier, own))  # type: ignore[arg-type]
        self._drawn_by = own if is_same or not is_more else None

    def _set_oob_score_and_attributes(
        self, examples: Examples, classes: list[NDArray[Any]]
    ) -> None:
        predictions = out_of_bag.predict(self._model, examples, self._resources())
        usual = accuracy_score if classes else r2_score
        scorer = self.oob_score if callable(self.oob_score) else usual
        self.oob_score_ = out_of_bag.score(self._model, predictions, examples, classes, scorer)
        if classes:
            self._out_of_bag = predictions
        else:
            values = out_of_bag.dense(self._model, predictions)
            self.oob_prediction_ = values if self.n_outputs_ > 1 else values[:, 0]

    def _each_row(self, X: Any, work: Work) -> NDArray[Any]:
        """What the trees say of each row, on the host."""
        parts = []
        allowed = self._resources()
        for rows in inputs.rows_on(allowed.device, self, X, self._model.features):
            results, told = work(native_rows(rows), allowed)
            tell(told)
            parts.append(results.reshape(len(rows), len(results) // len(rows)))
        return parts[0] if len(parts) == 1 else numpy.concatenate(parts)

    def _predictions(self, X: Any) -> NDArray[numpy.float64]:
        return self._each_row(X, self._trained().model.predict)

    def _leaves(self, X: Any) -> NDArray[Any]:
        model = self._trained().model
        # Trees of format 1 have no nodes for scikit-learn, and what was fitted to their leaves stays right.
        as_nodes = model.has_statistics()
        return self._each_row(X, lambda rows, resources: model.leaves(rows, as_nodes, resources))

    def apply(self, X: Any) -> Any:
        """Gives each row's leaf in each tree, as its number among the nodes of `estimators_`."""
        return beside(X, self._leaves(X).astype(numpy.int64))

    def decision_path(self, X: Any) -> tuple[Any, NDArray[Any]]:
        """Gives a sparse matrix of the nodes that each row passes, and where each tree's columns start."""
        paths = [self._model.path(place, leaves) for place, leaves in enumerate(self._leaves(X).T)]
        starts = numpy.cumsum([0, *(path.shape[1] for path in paths)])
        return sparse.hstack(paths).tocsr(), starts

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Gives the accuracy of a classifier, or the coefficient of determination."""
        return float(super().score(on_host(X), on_host(y), on_host(sample_weight)))

    def _in_shaps_shape(self, found: NDArray[numpy.float64]) -> Any:
        """Numbers whose last axis is that of a prediction."""
        if not is_classifier(self):
            return found if self.n_outputs_ > 1 else found[..., 0][()]
        return self._model.by_output(found) if self.n_outputs_ > 1 else found

    def shap_values(self, X: Any) -> Any:
        """Gives each feature's exact Shapley value in each row. They add to `expected_value_`.

        As in shap, the shape is rows by features, with a last axis for classes or several values.
        """
        trained = self._trained()
        found = self._each_row(X, trained.model.shapley)
        shaped = self._in_shaps_shape(found.reshape(len(found), len(trained.features), -1))
        return [beside(X, own) for own in shaped] if isinstance(shaped, list) else beside(X, shaped)

    @property
    def expected_value_(self) -> Any:
        """The prediction that knows no feature."""
        base = self._with_statistics().model.base(self._resources())
        return self._in_shaps_shape(numpy.array(base))

    @property
    def feature_importances_(self) -> NDArray[numpy.float64]:
        """Each feature's share of the fall in impurity."""
        return self._trained().model.importances()

    @property
    def estimators_(self) -> tuple[Any, ...]:
        """The trees as scikit-learn's, which are made on first use."""
        return self._with_statistics().estimators

    @property
    def estimators_samples_(self) -> list[NDArray[numpy.int32]]:
        """The training rows of each tree."""
        trained = self._trained()
        if (drawn_by := getattr(self, "_drawn_by", None)) is None:
            raise AttributeError(
                "estimators_samples_ needs trees that `fit` grew on one set of rows"
            )
        count, classes, weights = drawn_by
        if not trained.model.parameters()["bootstrap"]:
            return [numpy.arange(count, dtype=numpy.int32) for _ in range(trained.count)]
        column, labels = trained.outputs[0]
        output = Output(column, labels, numpy.zeros(count) if classes is None else classes)
        rows = Examples([column], [output], numpy.zeros((count, 1), numpy.float32), weights)
        return trained.model.samples(rows.native(), self._resources())

    def __len__(self) -> int:
        return self._trained().count

    def __bool__(self) -> bool:
        return True

    def encode(self, X: Any) -> NDArray[numpy.float32]:
        """Gives rows as `estimators_` and `to_sklearn` take them, with numbers for texts and times."""
        return numpy.concatenate(list(inputs.rows(self, X, self._trained().features, ranks=False)))

    def to_sklearn(self) -> Any:
        """Gives a forest of scikit-learn's own class with the same trees."""
        theirs = self._theirs(**self._their_parameters(self.__dict__))
        theirs.estimators_ = self._trained().make_estimators()
        theirs.estimator_ = theirs.estimator
        for name in (*_SHARED, "oob_score_", "oob_prediction_", "oob_decision_function_"):
            if hasattr(self, name):
                setattr(theirs, name, getattr(self, name))
        return theirs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file of `warpmill forest`. An old file is replaced only by a whole one."""
        _native.write_file(os.path.expanduser(path), self._trained().model.write(self._resources()))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, device: str = "auto") -> Self:
        """Reads a model file of `save` or of `warpmill forest train`, with its parameters."""
        file = Path(path).expanduser().read_bytes()
        model = _native.Model.read(os.fspath(path), [file], _ALL_CORES)
        outputs = model.outputs()
        classes = [classes_of(labels, column[1]) for column, labels in outputs if labels]
        forest = cls()
        if is_classifier(forest) != bool(classes):
            other = "ExtraTreesClassifier" if classes else "ExtraTreesRegressor"
            raise ValueError(f"{os.fspath(path)}: this model is one for {other}.load")
        given = {name: value for name, value in model.parameters().items() if value is not None}
        if isinstance(weights := given.get("class_weight"), list):
            by_label = dict(zip(outputs[0][1], classes[0].tolist(), strict=True))
            given["class_weight"] = {by_label.get(key, key): weight for key, weight in weights}
        forest.__dict__.update(given, n_estimators=model.trees()[0], device=device)
        forest._take(model, classes)
        names = [feature.name for feature in forest._model.features]
        forest.n_features_in_ = len(names)
        if not all(re.fullmatch(r"c\d+", name) for name in names):
            forest.feature_names_in_ = numpy.array(names, object)
        return forest

    def __getstate__(self) -> dict[str, Any]:
        """The trees are kept as their model file, which every later release reads."""
        state = dict(vars(self))
        # These are scikit-learn's, and a later release of that may not read them.
        del state["estimator"], state["estimator_params"]
        if "_model" in state:
            state["_model"] = self._model.model.write(_ALL_CORES)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that the pickle lacks has its default.
        self._theirs.__init__(self)  # type: ignore[misc]
        self.categorical_features = None
        self.__dict__.update(state)
        if "_model" in state:
            self._model = Trained(_native.Model.read("the pickle", [state["_model"]], _ALL_CORES))
