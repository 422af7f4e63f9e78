"""The classifier and the regressor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn import ensemble
except ImportError as error:
    raise ImportError(
        "the estimators need scikit-learn 1.6 or later: install warpmill[sklearn]"
    ) from error

from . import out_of_bag
from .fitting import ExtraTrees
from .inputs import beside


def _likeliest(probabilities: NDArray[numpy.float64]) -> NDArray[numpy.intp]:
    """Each row's likeliest class, and the first among equals."""
    # NumPy's argmax is slow on so short rows.
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > probabilities[:, 0]).astype(numpy.intp)
    return numpy.asarray(probabilities.argmax(axis=1))


class ExtraTreesClassifier(ExtraTrees, ensemble.ExtraTreesClassifier):  # type: ignore[misc]
    """Extra Trees for classes, with the parameters of scikit-learn's class of this name.

    An integer `random_state` gives the same model on every `device` and with any `n_jobs`, which by
    default is all cores. With `max_leaf_nodes`, `ccp_alpha`, `monotonic_cst` or several outputs, the
    CPU grows the trees.
    """

    __module__ = "warpmill"
    _theirs = ensemble.ExtraTreesClassifier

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
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: int | numpy.random.RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: str | dict[Any, float] | list[dict[Any, float]] | None = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        device: str = "auto",
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any) -> Any:
        """Gives each row's likeliest class, in each output."""
        probabilities = self._predictions(X)
        if self.n_outputs_ == 1:
            return beside(X, self.classes_[_likeliest(probabilities)])
        outputs = zip(self.classes_, self._model.by_output(probabilities), strict=True)
        return beside(X, numpy.column_stack([classes[_likeliest(own)] for classes, own in outputs]))

    def _by_output(self, X: Any, found: NDArray[numpy.float64]) -> Any:
        outputs = [beside(X, own) for own in self._model.by_output(found)]
        return outputs if self.n_outputs_ > 1 else outputs[0]

    def predict_proba(self, X: Any) -> Any:
        """Gives each row's probability of each of `classes_`. Several outputs give a list."""
        return self._by_output(X, self._predictions(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Gives the logarithms of those."""
        with numpy.errstate(divide="ignore"):
            return self._by_output(X, numpy.log(self._predictions(X)))

    @property
    def oob_decision_function_(self) -> NDArray[numpy.float64]:
        """Each training row's probabilities, by the trees whose samples lack it."""
        if not hasattr(self, "_out_of_bag"):
            raise AttributeError("oob_decision_function_ needs a fit with oob_score")
        found = out_of_bag.dense(self._model, self._out_of_bag)
        return numpy.stack(self._model.by_output(found), axis=-1) if self.n_outputs_ > 1 else found


class ExtraTreesRegressor(ExtraTrees, ensemble.ExtraTreesRegressor):  # type: ignore[misc]
    """Extra Trees for numbers, with the parameters of scikit-learn's class of this name.

    The GPU has only the `criterion` "squared_error". The rest is as in `ExtraTreesClassifier`.
    """

    __module__ = "warpmill"
    _theirs = ensemble.ExtraTreesRegressor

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
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Any, Any], float] = False,
        n_jobs: int | None = None,
        random_state: int | numpy.random.RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        device: str = "auto",
    ) -> None:
        self._keep(locals())

    def predict(self, X: Any, quantiles: ArrayLike | None = None) -> Any:
        """Gives each row's mean over the trees, or else these `quantiles` of its target, from 0 to 1.

        A list of quantiles gives a column for each.
        """
        if quantiles is None:
            means = self._predictions(X)
            return beside(X, means if self.n_outputs_ > 1 else means.ravel())
        model = self._trained().model
        asked = numpy.asarray(quantiles, numpy.float64)
        fractions = asked.ravel().tolist()
        found = self._each_row(
            X, lambda rows, resources: model.quantiles(rows, fractions, resources)
        )
        return beside(X, found.reshape(len(found), *asked.shape))
