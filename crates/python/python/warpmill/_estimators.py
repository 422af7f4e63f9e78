"""Extra Trees as scikit-learn's estimators."""

from __future__ import annotations

import numbers
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from . import _forest, _native
from ._errors import Told, tell
from ._forest import Examples
from ._libraries import on_gpu
from ._request import Resources, resources, whole
from ._table import Table

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.metrics import accuracy_score, r2_score
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "the estimators need scikit-learn 1.6 or later: install warpmill[sklearn]"
    ) from error

if TYPE_CHECKING:
    from typing_extensions import Self

Grower = Callable[[Examples, dict[str, Any], range, Resources], tuple[_native.Model, Told]]

_MOST_TREES = 1 << 20
_ALL_CORES = Resources("cpu", 0)


def _on_host(x: Any) -> Any:
    """An argument as scikit-learn reads it, which would pass over a mask."""
    if isinstance(x, Table):
        return x.to_pandas()
    if numpy.ma.is_masked(x):
        if x.dtype.kind not in "biuf":
            raise ValueError("an array of text has masked values; leave out those rows")
        return numpy.where(x.mask, numpy.nan, x.data)
    return x if (tensor := on_gpu(x)) is None else tensor.to_host()


def _beside(x: Any, answer: NDArray[Any]) -> Any:
    """An answer on the GPU that `x` is on, if there is one and the answer is numbers."""
    tensor = on_gpu(x)
    return tensor.give(answer) if tensor and answer.dtype.kind in "biuf" else answer


def _weights(given: Any, rows: int) -> NDArray[numpy.float64] | None:
    if given is None:
        return None
    given = numpy.full(rows, given) if isinstance(given, numbers.Real) else _on_host(given)
    weights: NDArray[numpy.float64] = check_array(
        given, ensure_2d=False, dtype=numpy.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows")
    return weights


class _ExtraTrees(BaseEstimator):  # type: ignore[misc]
    """All that does not depend on the task."""

    _model: _native.Model

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _resources(self) -> Resources:
        threads = self.n_jobs
        if isinstance(threads, numbers.Integral) and threads < 0:
            threads = (
                None if threads == -1 else max(len(os.sched_getaffinity(0)) + 1 + int(threads), 1)
            )
        return resources(
            self.device, {"threads": None if threads is None else whole("n_jobs", threads, 1)}
        )

    def _seed(self, start: _native.Model | None) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return whole("random_state", self.random_state)
        if start is not None:
            return int(start.parameters()["random_state"])
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _examples(
        self, X: Any, y: Any, weights: Any, start: _native.Model | None
    ) -> tuple[Examples, NDArray[Any]]:
        """The checked rows, and their classes. With a model to add to, the columns are its own."""
        name = getattr(y, "name", None)
        X = _on_host(X) if start is None else _forest.encoded(_on_host(X), start.features())
        # The engine looks for infinite features, on all threads.
        X, y = validate_data(
            self,
            X,
            _on_host(y),
            reset=start is None,
            dtype=numpy.float32,
            order="C",
            ensure_all_finite=False,
            y_numeric=not is_classifier(self),
        )
        classes, kind = numpy.array([]), "float64"
        if is_classifier(self):
            check_classification_targets(y)
            classes = numpy.unique(y)
            y, kind = numpy.searchsorted(classes, y), _forest.label_type(classes)
        # These are the names that the command gives a table with no header, whose target is last.
        *numbered, last = (f"c{number + 1}" for number in range(X.shape[1] + 1))
        names = list(getattr(self, "feature_names_in_", numbered))
        if not isinstance(name, str):
            name = last if names == numbered else "target"
        columns: tuple[list[_forest.Column], _forest.Column]
        columns = [(one, "float64", []) for one in names], (name, kind, [])
        if start is not None:
            columns = start.features(), start.target()
        labels = list(map(_forest.label, classes))
        return Examples(*columns, labels, X, y, _weights(weights, len(X))), classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grows the trees. `X` is an array, a DataFrame or a CUDA tensor, with NaN for missing."""
        return self._fit(X, y, sample_weight, _forest.grow)

    def _fit(self, X: Any, y: Any, sample_weight: Any, grow: Grower) -> Self:
        """After a fault or Ctrl-C, the estimator is as it was."""
        before = dict(vars(self))
        try:
            self._learn(X, y, sample_weight, grow)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _learn(self, X: Any, y: Any, sample_weight: Any, grow: Grower) -> None:
        start = (
            getattr(self, "_model", None) if _forest.flag("warm_start", self.warm_start) else None
        )
        (have, first), wanted = (
            start.trees() if start else (0, 0),
            whole("n_estimators", self.n_estimators),
        )
        if not max(have, 1) <= wanted <= _MOST_TREES:
            raise ValueError(
                f"n_estimators is {wanted}, but it must be from {max(have, 1)} to {_MOST_TREES}"
            )
        scores = callable(self.oob_score) or _forest.flag("oob_score", self.oob_score)
        if scores and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap")
        examples, classes = self._examples(X, y, sample_weight, start)
        labels = dict(zip(classes.tolist(), examples.classes, strict=True))
        parameters = _forest.parameters(vars(self), self._seed(start), labels)

        if wanted > have:
            model, told = grow(
                examples, parameters, range(first, first + wanted - have), self._resources()
            )
            self._model = start.join(model) if start else model
            tell(told)
            if self.verbose:
                print(*(f"warpmill: {line}" for line in told[1]), sep="\n", file=sys.stderr)
        else:
            tell((["with warm_start, no tree is grown unless n_estimators is raised"], []))
        if labels:
            self.classes_, self.n_classes_ = classes, len(classes)
        self.n_outputs_ = 1
        self.__dict__.pop("oob_score_", None)
        if scores:
            pairs = _forest.out_of_bag(self._model, examples, self._resources())
            truth, predicted = (classes[pairs.astype(int)] if labels else pairs).T
            usual = accuracy_score if labels else r2_score
            score = self.oob_score if callable(self.oob_score) else usual
            self.oob_score_ = score(truth, predicted) if len(pairs) else numpy.nan

    def _each_row(self, X: Any, leaves: bool = False) -> NDArray[Any]:
        """What the trees say of each row, on the host."""
        check_is_fitted(self)
        X = _forest.encoded(_on_host(X), self._model.features())
        X = validate_data(
            self, X, reset=False, dtype=numpy.float32, order="C", ensure_all_finite="allow-nan"
        )
        work = self._model.leaves if leaves else self._model.predict
        results, told = work(_forest.native(X, numpy.float32), self._resources())
        tell(told)
        return results.reshape(len(X), -1)

    def apply(self, X: Any) -> Any:
        """Gives each row's leaf in each tree. Leaves count from 0, from left to right."""
        return _beside(X, self._each_row(X, leaves=True).astype(numpy.int64))

    @property
    def feature_importances_(self) -> NDArray[numpy.float64]:
        """Each feature's share of the fall in impurity."""
        check_is_fitted(self)
        return self._model.importances()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file of `warpmill forest`. An old file is replaced only by a whole one."""
        check_is_fitted(self)
        _native.write_file(os.path.expanduser(path), self._model.write(self._resources()))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, device: str = "auto") -> Self:
        """Reads a model file of `save` or of `warpmill forest train`, with its parameters."""
        model = _native.Model.read(
            os.fspath(path), [Path(path).expanduser().read_bytes()], _ALL_CORES
        )
        forest, labels = cls(), model.classes()
        if is_classifier(forest) != bool(labels):
            other = "ExtraTreesClassifier" if labels else "ExtraTreesRegressor"
            raise ValueError(f"{os.fspath(path)}: this model is one for {other}.load")
        given = {name: value for name, value in model.parameters().items() if value is not None}
        if labels:
            forest.classes_, forest.n_classes_ = _forest.classes_of(model), len(labels)
            classes = dict(zip(labels, forest.classes_.tolist(), strict=True))
            if isinstance(weights := given.get("class_weight"), list):
                given["class_weight"] = {classes.get(key, key): weight for key, weight in weights}
        forest.set_params(**given, n_estimators=model.trees()[0], device=device)
        names = [name for name, _, _ in model.features()]
        if not all(re.fullmatch(r"c\d+", name) for name in names):
            forest.feature_names_in_ = numpy.array(names, object)
        forest._model, forest.n_features_in_, forest.n_outputs_ = model, len(names), 1
        return forest

    def __getstate__(self) -> dict[str, Any]:
        """The trees are kept as their model file, which every later release reads."""
        state = dict(vars(self))
        if "_model" in state:
            state["_model"] = self._model.write(_ALL_CORES)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_model" in state:
            self._model = _native.Model.read("the pickle", [state["_model"]], _ALL_CORES)


class ExtraTreesClassifier(ClassifierMixin, _ExtraTrees):  # type: ignore[misc]
    """Extra Trees for classes, with the parameters of scikit-learn's class of this name.

    An integer `random_state` gives the same model on every `device` and with any `n_jobs`, which by
    default is all cores. `max_leaf_nodes`, `ccp_alpha` and `monotonic_cst` can only have their
    defaults.
    """

    __module__ = "warpmill"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: int | numpy.random.RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: str | dict[Any, float] | None = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        device: str = "auto",
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any) -> Any:
        """Gives each row's likeliest class."""
        likeliest = self._each_row(X).argmax(axis=1)
        return _beside(X, self.classes_[likeliest])

    def predict_proba(self, X: Any) -> Any:
        """Gives each row's probability of each of `classes_`."""
        return _beside(X, self._each_row(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Gives the logarithms of those."""
        with numpy.errstate(divide="ignore"):
            return _beside(X, numpy.log(self._each_row(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Gives the share of the rows that it predicts rightly."""
        return float(super().score(_on_host(X), _on_host(y), _on_host(sample_weight)))


class ExtraTreesRegressor(RegressorMixin, _ExtraTrees):  # type: ignore[misc]
    """Extra Trees for numbers, with the parameters of scikit-learn's class of this name.

    The only `criterion` is "squared_error". The rest is as in `ExtraTreesClassifier`.
    """

    __module__ = "warpmill"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = 1.0,
        max_leaf_nodes: None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: int | numpy.random.RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        device: str = "auto",
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any) -> Any:
        """Gives each row's mean over the trees."""
        return _beside(X, self._each_row(X).ravel())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Gives the coefficient of determination."""
        return float(super().score(_on_host(X), _on_host(y), _on_host(sample_weight)))
