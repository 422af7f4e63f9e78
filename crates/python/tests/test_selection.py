import numpy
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
    assert_array_equal(wm.nanquantile(x, 0.5, 1, device=device), [2, 5, numpy.nan])
    assert_array_equal(wm.kth(x[0], [1, 2], largest=True, device=device), [numpy.nan, 3])


def test_cases_that_numpy_gets_wrong():
    assert wm.median([1, 2, 3, numpy.inf, numpy.inf]) == 3
    assert wm.median(numpy.array([32767, -1], numpy.int16)) == 16383
    assert wm.kth(numpy.array([2**64 - 1, 2**64 - 2], numpy.uint64), 1) == 2**64 - 2
    assert wm.topk([5, 4, 5, 4], 2, largest=False)[1].tolist() == [1, 3]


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
        (lambda: wm.median(numpy.ma.array([1, 2], mask=[0, 1])), TypeError, "masked"),
        (lambda: wm.median([1], out=None), TypeError, "'out'"),
        (lambda: wm.median([1], device="gpu:99"), wm.GpuError, "no usable GPU"),
    ],
)
def test_a_bad_call_says_what_is_wrong(call, error, words):
    with pytest.raises(error, match=words):
        call()
