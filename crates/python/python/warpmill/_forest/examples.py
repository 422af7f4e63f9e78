"""Rows to learn from, as the engine takes them, and the labels of their classes."""

from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from .. import _native
from .._errors import Told
from .._libraries import native
from .._request import Resources
from .columns import Column

Rows = NDArray[numpy.float32] | _native.GpuRows


def native_rows(rows: Rows) -> _native.Array | _native.GpuRows:
    return rows if isinstance(rows, _native.GpuRows) else native(rows, numpy.float32)


class NativeOutput(NamedTuple):
    column: Column
    classes: list[str]
    targets: _native.Array


class NativeExamples(NamedTuple):
    features: list[Column]
    outputs: list[NativeOutput]
    values: _native.Array | _native.GpuRows
    weights: _native.Array | None


class Output(NamedTuple):
    """What is predicted. A classifier's targets are places among its `classes`, which are labels."""

    column: Column
    classes: list[str]
    targets: NDArray[Any]

    def native(self) -> NativeOutput:
        targets = native(self.targets, numpy.uint32 if self.classes else numpy.float64)
        return NativeOutput(self.column, self.classes, targets)


class Examples(NamedTuple):
    features: list[Column]
    outputs: list[Output]
    values: Rows
    weights: NDArray[numpy.float64] | None

    def native(self) -> NativeExamples:
        return NativeExamples(
            self.features,
            [output.native() for output in self.outputs],
            native_rows(self.values),
            None if self.weights is None else native(self.weights, numpy.float64),
        )


def grow(
    examples: Examples, parameters: dict[str, Any], trees: range, resources: Resources
) -> tuple[_native.Model, Told]:
    """Grows the trees with these numbers."""
    return _native.Model.grow(examples.native(), parameters, (trees.start, trees.stop), resources)


def label(value: Any) -> str:
    """A class as CSV output spells it."""
    if isinstance(value, bool | numpy.bool_):
        return "true" if value else "false"
    return str(value)


def label_type(classes: NDArray[Any]) -> str:
    kinds = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
    return kinds.get(classes.dtype.kind, "text")


def classes_of(labels: list[str], type_name: str) -> NDArray[Any]:
    if type_name == "bool":
        return numpy.array([text == "true" for text in labels])
    if type_name in ("int64", "float64"):
        return numpy.array([int(text) if type_name == "int64" else float(text) for text in labels])
    return numpy.array(labels, object)
