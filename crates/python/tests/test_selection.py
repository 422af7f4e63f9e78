import enum
from functools import partial

import numpy
import pandas
import polars
import pyarrow
import pytest
import warpmill as wm
from numpy.testing import assert_allclose, assert_array_equal

METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]
TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
    ">f4",
    ">i8",
]
PICKING = ["inverted_cdf", "closest_observation", "lower", "higher", "nearest"]
weighted = partial(wm.quantile, method="inverted_cdf")


def layouts(x):
    """Arrays that are equal to `x`, which has three axes."""
    spaced = numpy.zeros([2 * size for size in x.shape], x.dtype)[::2, ::-2, 1::2]
    unaligned = numpy.zeros(x.nbytes + 1, numpy.uint8)[1:].view(x.dtype).reshape(x.shape)
    spaced[...] = unaligned[...] = x
    frozen = numpy.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)
    return [
        x,
        numpy.asfortranarray(x),
        x.swapaxes(0, 1).copy().swapaxes(0, 1),
        spaced,
        unaligned,
        frozen,
    ]


def same(found, expected):
    assert_array_equal(found, expected.astype(expected.dtype.name), strict=True)


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_are_numpys(method, device):
    rng, q = numpy.random.default_rng(1), numpy.arange(21) / 20
    for size in (1, 2, 10, 1001, 300_000):
        x = rng.normal(size=size)
        found = wm.quantile(x, q, method=method, device=device)
        assert_allclose(found, numpy.quantile(x, q, method=method), rtol=0, atol=1e-14)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_type_layout_and_axis(dtype, device):
    original = numpy.random.default_rng(2).integers(0, 9, (3, 5, 7)).astype(dtype)
    doubles = original.astype(float)
    for x in layouts(original.copy()):
        for axis in (None, 0, 1, -1):
            same(wm.median(x, axis, device=device), numpy.median(doubles, axis))
            same(wm.kth(x, 2, axis, device=device), numpy.sort(original, axis).take(1, axis))
            values, indices = wm.topk(x, 3, axis, device=device)
            expected = numpy.argsort(-doubles, axis, kind="stable").take(range(3), axis)
            same(indices, expected)
            same(
                values,
                numpy.take_along_axis(
                    original.ravel() if axis is None else original, expected, axis or 0
                ),
            )
        same(x.astype(x.dtype.name), original)


@pytest.mark.parametrize("axis", [None, 1, (0, 2), (2, 0, 1), ()])
@pytest.mark.parametrize("q", [0.25, [0.5], [[0, 0.25], [0.5, 1]]])
@pytest.mark.parametrize("keepdims", [False, True])
def test_answers_have_numpys_shapes(axis, q, keepdims):
    x = numpy.random.default_rng(3).integers(0, 99, (3, 4, 5)).astype(float)
    same(wm.quantile(x, q, axis, keepdims=keepdims), numpy.quantile(x, q, axis, keepdims=keepdims))


def test_nans_spread_are_skipped_or_come_last(device):
    x = numpy.array([[1, numpy.nan, 3], [4, 5, 6], [numpy.nan] * 3])
    assert_array_equal(wm.quantile(x, 0.5, 1, device=device), [numpy.nan, 5, numpy.nan])
    with pytest.warns(RuntimeWarning, match="All-NaN slice") as warned:
        assert_array_equal(wm.nanquantile(x, 0.5, 1, device=device), [2, 5, numpy.nan])
    assert warned[0].filename == __file__
    assert_array_equal(wm.kth(x[0], [1, 2], largest=True, device=device), [numpy.nan, 3])


@pytest.mark.parametrize("name", ["percentile", "nanpercentile", "nanquantile"])
def test_numpys_arguments_come_in_its_order(name):
    x = numpy.array([[1, numpy.nan, 3, 9], [4, 5, 6, 8]])
    out, expected = numpy.zeros((2, 2, 1)), numpy.zeros((2, 2, 1))
    getattr(numpy, name)(x, [0.25, 1], 1, expected, False, "hazen", True)
    assert getattr(wm, name)(x, [0.25, 1], 1, out, True, "hazen", True) is out
    assert_allclose(out, expected)
    same(wm.nanmedian(x, 1, None, False, True), numpy.nanmedian(x, 1, keepdims=True))


@pytest.mark.parametrize("method", PICKING)
@pytest.mark.parametrize("dtype", TYPES)
def test_a_picked_value_keeps_its_type(method, dtype, device):
    x = numpy.random.default_rng(4).integers(0, 99, (3, 11))
    x = (x + 2**62 if dtype.endswith(("int64", "i8")) else x).astype(dtype)
    found = wm.quantile(x, [0, 0.3, 1], 1, method=method, device=device)
    same(found, numpy.quantile(x, [0, 0.3, 1], 1, method=method))


@pytest.mark.parametrize("seed", range(20))
def test_weighted_quantiles_are_numpys(seed):
    rng = numpy.random.default_rng(seed)
    x = rng.integers(-9, 9, (4, 5, 30)).astype(["int64", "float32"][seed % 2])
    if seed % 4 == 1:
        x[rng.random(x.shape) < 0.01] = numpy.nan
    axis = [None, 2, (2, 0), (0, 1)][seed // 5]
    along_axes = x.shape if axis is None else numpy.take(x.shape, axis)
    weights = rng.integers(0, 9, x.shape if seed % 3 else along_axes)
    given = {"q": numpy.arange(11) / 10, "axis": axis, "method": "inverted_cdf"}
    found = wm.quantile(numpy.asfortranarray(x), weights=weights, **given)
    same(found, numpy.quantile(x, weights=weights, **given))
    if seed % 3:
        found = wm.nanquantile(x, weights=weights, **given)
        expected = numpy.quantile(numpy.nan_to_num(x), weights=weights * ~numpy.isnan(x), **given)
        same(found, expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[D]", "m8[s]", ">M8[us]"])
def test_times_have_numpys_quantiles(method, dtype, device):
    x = numpy.random.default_rng(5).integers(-(10**5), 10**5, (3, 12))
    x = (x + 17 * 10**17 * ("ns" in dtype)).astype(dtype)
    x[1, 4] = "NaT"
    for name in ("quantile", "nanquantile"):
        found = getattr(wm, name)(x, [0, 0.25, 0.625], 1, method=method, device=device)
        plain = x.astype(x.dtype.name)
        same(found, getattr(numpy, name)(plain, [0, 0.25, 0.625], 1, method=method))


def test_not_a_time_is_the_latest():
    x = numpy.array(["2026-01-02", "NaT", "1600-01-01"], "M8[D]")
    same(wm.kth(x, [1, 2, 3]), numpy.sort(x))
    assert wm.topk(x, 2)[1].tolist() == [1, 0]
    assert numpy.isnat(wm.median(x[1]))
    with pytest.warns(RuntimeWarning, match="All-NaN slice"):
        assert numpy.isnat(wm.nanmedian(x[1:2]))
    assert wm.median(numpy.array([-(2**63) + 1, 2**63 - 1], "m8[ns]")).astype(int) in (-1, 0, 1)


LARGE = [2**60 + 1, None, 2**60 + 5, 2**60 + 3, None]
COLUMNS = {
    "masked": numpy.ma.masked_equal([value or 2**62 for value in LARGE], 2**62),
    "pandas": pandas.Series(LARGE, dtype="Int64"),
    "pandas on arrow": pandas.Series(LARGE, dtype="int64[pyarrow]"),
    "polars": polars.Series(LARGE),
    "pyarrow": pyarrow.array(LARGE),
    "chunks": pyarrow.chunked_array([LARGE[:2], LARGE[2:]]),
    "ours": wm.read(pyarrow.table({"x": LARGE}))["x"],
}


@pytest.mark.parametrize("x", COLUMNS.values(), ids=COLUMNS)
def test_nulls_are_left_out(x, device):
    assert wm.quantile(x, 0.5, method="lower", device=device) == 2**60 + 3
    assert wm.median(x, device=device) == 2.0**60
    assert wm.kth(x, 1, largest=True, device=device) == 2**60 + 5
    values, indices = wm.topk(x, 2, device=device)
    assert (values.tolist(), indices.tolist()) == ([2**60 + 5, 2**60 + 3], [2, 3])
    assert weighted(x, 0.5, weights=[1, 99, 3, 1, 99]) == 2**60 + 5


def test_a_nan_is_a_null_only_in_pandas():
    values = [1.0, numpy.nan, None, 3.0]
    assert wm.median(pandas.Series(values)) == 2
    assert numpy.isnan(wm.median(polars.Series(values)))
    assert wm.nanmedian(pyarrow.array(values)) == 2
    assert numpy.isnan(wm.median(pyarrow.array([None, None])))
    days = pandas.Series(pandas.to_datetime(["2026-01-01", None, "2026-01-03"]))
    assert wm.median(days) == numpy.datetime64("2026-01-02")


@pytest.mark.parametrize(
    "frame",
    [pandas.DataFrame, polars.DataFrame, pyarrow.table, lambda x: wm.read(pyarrow.table(x))],
)
def test_frames_leave_out_their_nulls(frame):
    assert wm.median(frame({"a": [1, None, 5], "b": [2.0, 4.0, 9.0]}), 0).tolist() == [3, 4]
    assert wm.median(frame({"a": [1, 2, 5], "b": [2.0, 4.0, 9.0]}), 0).tolist() == [2, 4]


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_frames_of_pandas_own_types(backend):
    def frame(**columns):
        return pandas.DataFrame(columns, dtype=object).convert_dtypes(dtype_backend=backend)

    assert wm.median(frame(a=[1, 2], b=[True, True]), 0).tolist() == [1.5, 1]
    assert wm.kth(frame(a=[None, None], b=[2**60 + 1, 5]), 2) == 2**60 + 1
    times = pandas.date_range("2026-01-01", periods=3, tz="Asia/Tokyo")
    for x in (
        times,
        pandas.DataFrame({"a": times, "b": None}).convert_dtypes(dtype_backend=backend),
    ):
        assert wm.median(x) == numpy.datetime64("2026-01-01T15")


def test_a_weight_may_be_null_only_where_its_value_is():
    masked = numpy.ma.array([1, 2, 100], mask=[0, 0, 1])
    assert weighted(masked, 0.5, weights=masked) == 2
    with pytest.raises(ValueError, match="a weight is NaN"):
        weighted([1, 2, 3], 0.5, weights=masked)


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_masked_rows_differ_in_length(axis, device):
    rng = numpy.random.default_rng(6)
    x = numpy.ma.array(rng.integers(0, 9, (7, 8, 9)), mask=rng.random((7, 8, 9)) < 0.2)
    assert_array_equal(wm.median(x, axis, device=device), numpy.ma.median(x, axis))
    expected = numpy.argsort(-x.filled(-1), axis, kind="stable").take(range(2), axis)
    same(wm.topk(x, 2, axis, device=device)[1], expected)


def test_integers_with_no_values_are_masked():
    x = numpy.ma.array([[1, 2], [3, 4]], mask=[[1, 1], [0, 1]])
    assert wm.quantile(x, 0.5, 1, method="lower").tolist() == [None, 3]
    assert numpy.isnan(wm.quantile(x[0], 0.5, method="lower"))
    assert_array_equal(wm.median(x, 1), [numpy.nan, 3])


def test_cases_that_numpy_gets_wrong():
    assert wm.median([1, 2, 3, numpy.inf, numpy.inf]) == 3
    assert wm.median(numpy.array([32767, -1], numpy.int16)) == 16383
    assert wm.kth(numpy.array([2**64 - 1, 2**64 - 2], numpy.uint64), 1) == 2**64 - 2
    assert wm.topk([5, 4, 5, 4], 2, largest=False)[1].tolist() == [1, 3]


def test_a_method_may_be_an_enum_of_strings(device):
    Method = enum.Enum("Method", {"LOWER": "lower"}, type=str)
    found = wm.quantile(numpy.arange(10), 0.5, method=Method.LOWER, device=device)
    assert (found, found.dtype) == (4, numpy.int64)


def test_scalars_and_empty_arrays():
    assert isinstance(wm.median(7), numpy.float64) and wm.median(7) == 7
    assert numpy.isnan(wm.median([]))
    assert wm.median(numpy.zeros((0, 3)), 1).shape == (0,)
    assert numpy.isnan(wm.median(numpy.zeros((0, 3)), 0)).tolist() == [True] * 3
    assert wm.quantile([1, 2], []).shape == wm.kth([1, 2], []).shape == (0,)


def test_a_long_array_has_a_thread_of_its_own():
    assert wm.kth(numpy.arange(1 << 24, dtype=numpy.int32)[::-1], 5) == 4


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: wm.kth([1, 2], 0), ValueError, "from 1 to 2"),
        (lambda: wm.kth([1, 2], -1), ValueError, "from 1 to 2"),
        (lambda: wm.kth([1, 2], 1.5), TypeError, "integer"),
        (lambda: wm.topk([1, 2], 3), ValueError, "from 1 to 2"),
        (lambda: wm.quantile([1], 1.5), ValueError, "from 0 to 1"),
        (lambda: wm.quantile([1], 0.5, method="best"), ValueError, "hazen"),
        (lambda: wm.median([1], 1), ValueError, "axis 1"),
        (lambda: wm.median([[1]], (0, -2)), ValueError, "repeated"),
        (lambda: wm.median(["a"]), TypeError, "integers or floats"),
        (lambda: wm.median([1j]), TypeError, "complex"),
        (lambda: wm.topk(numpy.ma.array([1, 2], mask=[0, 1]), 2), ValueError, "from 1 to 1"),
        (lambda: wm.median([1], output=None), TypeError, "'output'"),
        (lambda: wm.median([[1]], 0, numpy.zeros(2)), ValueError, r"the answer has \(1,\)"),
        (lambda: wm.median([1, 2], out=numpy.zeros((), int)), TypeError, "Cannot cast"),
        (lambda: wm.percentile([1], 101), ValueError, "from 0 to 100"),
        (lambda: wm.quantile([1], 0.5, weights=[1]), ValueError, "need method='inverted_cdf'"),
        (lambda: weighted([1, 2], 0.5, weights=[1]), ValueError, r"shape \(1,\)"),
        (lambda: weighted([1, 2], 0.5, weights=[1, -1]), ValueError, "a weight is -1"),
        (lambda: weighted([1, 2], 0.5, weights=[1, numpy.nan]), ValueError, "a weight is NaN"),
        (lambda: weighted([1, 2], 0.5, weights=[0, 0]), ValueError, "add up to 0"),
        (lambda: weighted([1, 2], 0.5, weights=[1e308, 1e308]), ValueError, "add up to inf"),
        (lambda: weighted([1], 0.5, weights=[1], device="gpu"), ValueError, "only on the CPU"),
        (lambda: wm.median([1], device="gpu:99"), wm.GpuError, "no usable GPU"),
    ],
)
def test_a_bad_call_says_what_is_wrong(call, error, words):
    with pytest.raises(error, match=words):
        call()
