"""An estimator's parameters, checked and as the engine takes them."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy

from .._request import whole

_FOR_CLASSES = ("gini", "entropy", "log_loss")
_FOR_VALUES = ("squared_error", "friedman_mse", "absolute_error", "poisson")
_SAME_AS = {"log_loss": "entropy", "friedman_mse": "squared_error"}


def _one_of(name: str, value: Any, known: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in known:
        raise ValueError(
            f"{name} is {value!r}, but Warpmill has only {', '.join(map(repr, known))}"
        )
    return value


def _real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def _amount(name: str, value: Any) -> int | float:
    return whole(name, value) if isinstance(value, numbers.Integral) else _real(name, value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | numpy.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def chooses_columns(categorical_features: Any) -> bool:
    if isinstance(categorical_features, str):
        # This asks only that a frame's categories be taken, which they always are.
        _one_of("categorical_features", categorical_features, ("from_dtype",))
        return False
    return categorical_features is not None


def _class_weight(given: Any, classes: Mapping[Any, str]) -> str | list[tuple[str, float]] | None:
    if not isinstance(given, Mapping):
        known = ("balanced", "balanced_subsample")
        return None if given is None else _one_of("class_weight", given, known)
    # A fold may lack a class, but a key that matches nothing while a class has none is a slip.
    if (strays := given.keys() - classes.keys()) and classes.keys() - given.keys():
        raise ValueError(f"in class_weight, there is no class {strays.pop()!r}")
    known_keys = (key for key in given if key in classes)
    return [(classes[key], _real("class_weight", given[key])) for key in known_keys]


def _monotonic(given: Any) -> list[int] | None:
    if given is None:
        return None
    signs = numpy.asarray(given)
    if signs.ndim != 1 or not numpy.isin(signs, (-1, 0, 1)).all():
        raise ValueError("monotonic_cst has 1, 0 or -1 for each feature")
    return [int(sign) for sign in signs]


def _max_features(given: Any) -> str | int | float:
    if isinstance(given, str):
        return _one_of("max_features", given, ("sqrt", "log2"))
    return 1.0 if given is None else _amount("max_features", given)


def parameters(given: Mapping[str, Any], seed: int, classes: Mapping[Any, str]) -> dict[str, Any]:
    """`classes` gives each one's label."""
    criterion = _one_of("criterion", given["criterion"], _FOR_CLASSES if classes else _FOR_VALUES)
    samples = given["max_samples"]
    checked = {
        "random_state": seed,
        "criterion": _SAME_AS.get(criterion, criterion),
        "max_features": _max_features(given["max_features"]),
        "max_samples": None if samples is None else _amount("max_samples", samples),
        "bootstrap": flag("bootstrap", given["bootstrap"]),
        "class_weight": _class_weight(given.get("class_weight"), classes),
        "monotonic_cst": _monotonic(given["monotonic_cst"]),
    }
    for name in ("max_depth", "max_leaf_nodes"):
        checked[name] = None if given[name] is None else whole(name, given[name])
    for name in ("min_samples_split", "min_samples_leaf"):
        checked[name] = _amount(name, given[name])
    for name in ("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha"):
        checked[name] = _real(name, given[name])
    return checked
