"""Between an estimator's arrays and parameters, and the engine's forest with its table's columns."""

import datetime
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from . import _native
from ._errors import Told, tell
from ._request import Resources, whole

Column = tuple[str, str, list[str]]
"""A name, the name of its type, and its categories if that is text."""

_LACKING = {"max_leaf_nodes": None, "ccp_alpha": 0.0, "monotonic_cst": None}
"""scikit-learn's parameters that can only have their defaults."""


def native(array: Any, dtype: type) -> _native.Array:
    return _native.Array.from_numpy(numpy.require(array, dtype, ["C", "A"]))


class NativeExamples(NamedTuple):
    features: list[Column]
    target: Column
    classes: list[str]
    values: _native.Array
    targets: _native.Array
    weights: _native.Array | None


class Examples(NamedTuple):
    """Rows to learn from. A classifier's targets are places among its `classes`."""

    features: list[Column]
    target: Column
    classes: list[str]
    values: NDArray[numpy.float32]
    targets: NDArray[Any]
    weights: NDArray[numpy.float64] | None

    def native(self) -> NativeExamples:
        return NativeExamples(
            self.features,
            self.target,
            self.classes,
            native(self.values, numpy.float32),
            native(self.targets, numpy.uint32 if self.classes else numpy.float64),
            None if self.weights is None else native(self.weights, numpy.float64),
        )


def grow(
    examples: Examples, parameters: dict[str, Any], trees: range, resources: Resources
) -> tuple[_native.Model, Told]:
    """Grows the trees with these numbers."""
    return _native.Model.grow(examples.native(), parameters, (trees.start, trees.stop), resources)


def out_of_bag(
    model: _native.Model, examples: Examples, resources: Resources
) -> NDArray[numpy.float64]:
    """The target and the prediction of each example that some tree's sample lacks, in two columns."""
    pairs, notice = model.out_of_bag(examples.native(), resources)
    if notice is not None:
        tell(([notice], []))
    return pairs.reshape(-1, 2)


def label(value: Any) -> str:
    """A class as CSV output spells it."""
    if isinstance(value, bool | numpy.bool_):
        return "true" if value else "false"
    return str(value)


def label_type(classes: NDArray[Any]) -> str:
    kinds = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
    return kinds.get(classes.dtype.kind, "text")


def classes_of(model: _native.Model) -> NDArray[Any]:
    labels, kind = model.classes(), model.target()[1]
    if kind == "bool":
        return numpy.array([text == "true" for text in labels])
    if kind in ("int64", "float64"):
        return numpy.array([int(text) if kind == "int64" else float(text) for text in labels])
    return numpy.array(labels, object)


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


def _class_weight(given: Any, classes: Mapping[Any, str]) -> str | list[tuple[str, float]] | None:
    if not isinstance(given, Mapping):
        known = ("balanced", "balanced_subsample")
        return None if given is None else _one_of("class_weight", given, known)
    # A fold may lack a class, but a key that matches nothing while a class has none is a slip.
    if (strays := given.keys() - classes.keys()) and classes.keys() - given.keys():
        raise ValueError(f"in class_weight, there is no class {strays.pop()!r}")
    known_keys = (key for key in given if key in classes)
    return [(classes[key], _real("class_weight", given[key])) for key in known_keys]


def parameters(given: Mapping[str, Any], seed: int, classes: Mapping[Any, str]) -> dict[str, Any]:
    """An estimator's parameters as the engine takes them. `classes` gives each one's label."""
    for name, default in _LACKING.items():
        if not numpy.array_equal(given[name], default):  # type: ignore[arg-type]
            raise ValueError(f"Warpmill's forests lack {name}, so it must be {default}")
    criteria = ("gini", "entropy", "log_loss") if classes else ("squared_error",)
    depth, features, samples = given["max_depth"], given["max_features"], given["max_samples"]
    if isinstance(features, str):
        features = _one_of("max_features", features, ("sqrt", "log2"))
    else:
        features = 1.0 if features is None else _amount("max_features", features)
    return {
        "random_state": seed,
        "criterion": _one_of("criterion", given["criterion"], criteria).replace(
            "log_loss", "entropy"
        ),
        "max_depth": None if depth is None else whole("max_depth", depth),
        "max_features": features,
        "max_samples": None if samples is None else _amount("max_samples", samples),
        "bootstrap": flag("bootstrap", given["bootstrap"]),
        "class_weight": _class_weight(given.get("class_weight"), classes),
        **{name: _amount(name, given[name]) for name in ("min_samples_split", "min_samples_leaf")},
        **{
            name: _real(name, given[name])
            for name in ("min_weight_fraction_leaf", "min_impurity_decrease")
        },
    }


def _holds_texts_or_times(cells: NDArray[Any]) -> bool:
    if cells.dtype != object:
        return cells.dtype.kind not in "biuf"
    return any(isinstance(cell, str | datetime.date | numpy.datetime64) for cell in cells.flat)


def encoded(x: Any, features: list[Column]) -> Any:
    """The rows with numbers for the texts and times that a model of the command's has.

    Columns without names go by their places, and there a number is taken as it is.
    """
    coded = [column for column in features if column[1] not in ("bool", "int64", "float64")]
    if not coded or not (hasattr(x, "columns") or _holds_texts_or_times(numpy.asarray(x))):
        return x
    import pandas

    frame = pandas.DataFrame(x.to_pandas() if hasattr(x, "to_pandas") else x).copy(deep=False)
    if not any(isinstance(name, str) for name in frame.columns):
        if frame.shape[1] != len(features):
            return x
        frame = frame.infer_objects().set_axis([name for name, _, _ in features], axis=1)
        given = frame.select_dtypes(exclude="number").columns
        return _encode(frame, [column for column in coded if column[0] in given]).to_numpy()
    return _encode(frame, coded)


def _encode(frame: Any, coded: list[Column]) -> Any:
    import pandas

    for name, kind, categories in (column for column in coded if column[0] in frame.columns):
        cells = frame[name]
        if kind == "text":
            texts = cells.astype("string").fillna("")
            places = pandas.Index(categories).get_indexer(texts)
            if unseen := int(((places < 0) & (texts != "")).sum()):
                tell(([f"the feature {name!r} has {unseen} unseen texts, taken as missing"], []))
            frame[name] = numpy.where(places < 0, numpy.nan, places)
        else:
            times = pandas.to_datetime(cells, utc=True, format="ISO8601")
            frame[name] = (times - pandas.Timestamp(0, tz="UTC")).dt.total_seconds()
    return frame
