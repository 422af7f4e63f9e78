"""A forest's features, and the numbers that its trees compare in place of texts, times and large integers."""

import datetime
import numbers
from decimal import Decimal
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from .. import _native
from .._errors import tell
from .._libraries import native
from .._nulls import columns_of, values_and_nulls

_EXACT_IN_FLOAT32 = 2**24
_MICROSECONDS = 10**6
_TIMES = ("date", "timestamp", "timestamp[UTC]")


class Column(NamedTuple):
    name: str
    type: str
    categories: list[str]
    """The texts, in order, whose places stand for them."""
    bounds: bytes
    """int64s among which integers or microseconds are ranked, where float32 would merge some."""

    def is_plain(self) -> bool:
        """Whether its cells are numbers that need only become float32."""
        return self.type not in ("text", *_TIMES) and not self.bounds


def _as_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers of NumPy's for those that are objects, and seconds for durations. Others stay."""
    if values.dtype.kind == "m":
        return numpy.asarray(values / numpy.timedelta64(1, "s"))
    if values.dtype != object:
        return values
    if all(isinstance(one, numbers.Real | Decimal | numpy.bool_) for one in values):
        is_whole = all(abs(one) < 2**63 and one % 1 == 0 for one in values)
        return values.astype(numpy.int64 if is_whole else numpy.float64)
    if all(isinstance(one, datetime.timedelta) for one in values):
        return numpy.array([one.total_seconds() for one in values])
    return values


class _Cells(NamedTuple):
    """One column of the rows: the values that are there, and which rows have them."""

    values: NDArray[Any]
    present: NDArray[numpy.bool_]

    @classmethod
    def of(cls, column: Any) -> "_Cells":
        values, nulls = values_and_nulls(column)
        present = numpy.ones(len(values), bool) if nulls is None else ~nulls
        if values.dtype == object:
            # NaN and NaT are the values that differ from themselves.
            present &= numpy.not_equal(values, None) & numpy.equal(values, values)  # type: ignore[call-overload]
        elif values.dtype.kind in "fM":
            present &= ~numpy.isnan(values)
        elif values.dtype.kind == "m":
            present &= ~numpy.isnat(values)
        return cls(_as_numbers(values[present]), present)

    def are_numbers(self) -> bool:
        return self.values.dtype.kind in "biuf"


def _type_of(cells: _Cells) -> str:
    values = cells.values
    if values.dtype.kind == "M":
        return "timestamp"
    if values.dtype.kind in "OUST":
        return "timestamp" if all(isinstance(one, datetime.date) for one in values) else "text"
    return "int64" if _has_large_integers(values) else "float64"


def _has_large_integers(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "iuf" or values.dtype == numpy.float32:
        return False
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if not _EXACT_IN_FLOAT32 < largest < 2**63:
        return False
    return values.dtype.kind != "f" or bool((values == numpy.floor(values)).all())


def _are_times(cells: _Cells, type_name: str) -> bool:
    return type_name in _TIMES and not cells.are_numbers()


def _integers(cells: _Cells, type_name: str) -> NDArray[numpy.int64]:
    """The nearest integers, or microseconds."""
    values = cells.values
    if _are_times(cells, type_name):
        if values.dtype.kind != "M":
            import pandas

            values = pandas.to_datetime(values, utc=True, format="ISO8601").tz_convert(None).values
        return values.astype("datetime64[us]").astype(numpy.int64)
    if type_name not in _TIMES and values.dtype.kind in "bi":
        return values.astype(numpy.int64)
    if type_name not in _TIMES and values.dtype.kind == "u":
        return numpy.minimum(values.astype(numpy.uint64), 2**63 - 1).astype(numpy.int64)
    scaled = values.astype(numpy.float64) * (_MICROSECONDS if type_name in _TIMES else 1)
    if numpy.isinf(scaled).any():
        raise ValueError("Input X contains infinity")
    return numpy.rint(scaled).clip(-(2.0**63), numpy.nextafter(2.0**63, 0)).astype(numpy.int64)


def _with_bounds(feature: Column, cells: _Cells) -> Column:
    integers = native(_integers(cells, feature.type), numpy.int64)
    return feature._replace(bounds=_native.bounds(integers, feature.type, feature.bounds))


def _learn_column(name: str, column: Any) -> Column:
    cells = _Cells.of(column)
    feature = Column(name, _type_of(cells), [], b"")
    if feature.type == "text":
        texts = sorted(set(map(str, cells.values.tolist())) - {""})
        if len(texts) > _EXACT_IN_FLOAT32:
            raise ValueError(
                f"the feature {name!r} has more than {_EXACT_IN_FLOAT32} different texts"
            )
        return feature._replace(categories=texts)
    if feature.type == "float64":
        return feature
    feature = _with_bounds(feature, cells)
    return (
        feature if feature.bounds or feature.type != "int64" else feature._replace(type="float64")
    )


def _split(x: Any) -> list[Any]:
    """The columns of a frame, or of anything that NumPy makes rows of."""
    if (columns := columns_of(x)) is not None:
        return columns
    # In a list of lists, NumPy would make text of the numbers beside a text.
    rows = x if isinstance(x, numpy.ndarray) else numpy.array(x, object)
    if rows.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {rows.shape}")
    return list(numpy.asarray(rows).T)


def of_numbers(names: list[str]) -> list[Column]:
    """The features of columns whose numbers need only become float32."""
    return [Column(name, "float64", [], b"") for name in names]


def learn(x: Any, names: list[str]) -> list[Column]:
    """The features of rows to train on. Only a frame may have texts and times."""
    features = of_numbers(names)
    if (columns := columns_of(x)) is not None:
        return [_learn_column(name, column) for name, column in zip(names, columns, strict=True)]
    rows = numpy.asarray(x) if isinstance(x, numpy.ndarray | list | tuple) else numpy.zeros(0)
    if rows.ndim == 2 and rows.size and rows.dtype.kind in "iuf" and rows.dtype != numpy.float32:
        is_large = numpy.fmax.reduce(rows) > _EXACT_IN_FLOAT32
        is_large |= numpy.fmin.reduce(rows).astype(numpy.float64) < -_EXACT_IN_FLOAT32
        for place in numpy.flatnonzero(is_large):
            features[place] = _learn_column(names[place], rows[:, place])
    return features


def learn_more(x: Any, features: list[Column]) -> list[Column]:
    """A model's features, with bounds for the values of more rows too."""
    if not any(feature.bounds for feature in features):
        return features
    pairs = zip(features, _split(x), strict=True)
    return [_with_bounds(one, _Cells.of(column)) if one.bounds else one for one, column in pairs]


def _places(feature: Column, cells: _Cells) -> NDArray[numpy.float64]:
    places: dict[str, float] = {text: place for place, text in enumerate(feature.categories)}
    texts = list(map(str, cells.values.tolist()))
    found = numpy.array([places.get(text, numpy.nan) for text in texts])
    if unseen := int(numpy.isnan(found).sum()) - texts.count(""):
        tell(([f"the feature {feature.name!r} has {unseen} unseen texts, taken as missing"], []))
    return found


def _numbers(feature: Column, cells: _Cells, has_name: bool, ranks: bool) -> NDArray[Any]:
    if feature.type == "text" and (has_name or not cells.are_numbers()):
        return _places(feature, cells)
    if cells.values.dtype.kind == "M" and feature.type not in _TIMES:
        raise ValueError(f"the feature {feature.name!r} has times, but training had numbers")
    if feature.bounds and ranks:
        bounds = numpy.frombuffer(feature.bounds, numpy.int64)
        return numpy.searchsorted(bounds, _integers(cells, feature.type))
    if _are_times(cells, feature.type):
        return _integers(cells, feature.type) / _MICROSECONDS
    return cells.values


def _may_have_others(x: Any) -> bool:
    """Whether its types leave room for cells, such as durations, that NumPy would make wrong numbers of."""
    if hasattr(x, "iloc"):
        return any(dtype.kind not in "biuf" for dtype in x.dtypes)
    if (columns := columns_of(x)) is not None:
        return any(numpy.asarray(column[:0]).dtype.kind not in "biuf" for column in columns)
    return isinstance(x, numpy.ndarray) and x.dtype.kind == "m"


def encode(x: Any, features: list[Column], ranks: bool = True) -> Any:
    """The rows with numbers for their texts and times, and perhaps the `ranks` of features with bounds.

    A number is taken as a time's seconds and, in columns without names, as the place of a text.
    """
    if all(feature.is_plain() for feature in features) and not _may_have_others(x):
        return x
    has_names = any(
        isinstance(name, str) for name in getattr(x, "column_names", getattr(x, "columns", []))
    )
    columns = _split(x)
    rows = numpy.full((len(columns[0]), len(features)), numpy.nan, numpy.float32)
    for place, (feature, column) in enumerate(zip(features, columns, strict=True)):
        cells = _Cells.of(column)
        rows[cells.present, place] = _numbers(feature, cells, has_names, ranks)
    return rows
