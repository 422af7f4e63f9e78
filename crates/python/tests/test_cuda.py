"""Tensors on a GPU, from each library that is installed."""

import os
from types import SimpleNamespace

import numpy
import pytest
import warpmill as wm
from numpy.testing import assert_array_equal

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(params=["torch", "cupy", "jax.numpy"])
def library(request, gpu):
    module = pytest.importorskip(request.param)
    where = {"device": "cuda"} if request.param == "torch" else {}

    def fetch(tensor):
        assert tensor.__dlpack_device__()[0] == 2 and isinstance(tensor, type(send(numpy.zeros(1))))
        return tensor.tolist()

    def send(array):
        return module.asarray(array, **where)

    return SimpleNamespace(send=send, fetch=fetch, module=module)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", "float32"])
def test_a_tensor_gives_numpys_answers_as_tensors(library, dtype):
    whole = numpy.random.default_rng(1).integers(0, 99, (6, 50, 40)).astype(dtype)
    tensor = library.send(whole)
    for view in (
        lambda x: x,
        lambda x: x.swapaxes(0, 2),
        lambda x: x[1:, ::2, 3:],
        lambda x: x[1:],
    ):
        x, expected = view(tensor), view(whole)
        for axis in (None, 0, 2):
            found = wm.quantile(x, [0.25, 0.5], axis)
            assert (
                library.fetch(found)
                == numpy.quantile(expected.astype(float), [0.25, 0.5], axis).tolist()
            )
            found = wm.kth(x, 2, axis)
            assert found.dtype == x.dtype
            assert library.fetch(found) == numpy.sort(expected, axis).take(1, axis).tolist()
            for found, on_host in zip(wm.topk(x, 3, axis), wm.topk(expected, 3, axis), strict=True):
                assert library.fetch(found) == on_host.tolist()
    assert library.fetch(tensor) == whole.tolist()


def test_a_long_tensor(library):
    x = numpy.random.default_rng(2).integers(-(10**6), 10**6, 5_000_001).astype(numpy.float32)
    assert library.fetch(wm.median(library.send(x)[1:-1])) == numpy.median(x[1:-1])
    with pytest.raises(ValueError, match="the values are on gpu:0"):
        wm.median(library.send(x), device="cpu")


def test_pytorchs_queued_work_comes_first_and_nothing_is_copied(gpu):
    torch = pytest.importorskip("torch")
    x = torch.zeros(1 << 24, device="cuda")
    assert wm.median(x) == 0
    for value, stream in enumerate([torch.cuda.Stream(), torch.cuda.default_stream()], 1):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(200_000_000)
            x.fill_(value)
            assert not stream.query()
            torch.cuda.reset_peak_memory_stats()
            assert wm.median(x.view(4096, 4096).T) == value
            assert torch.cuda.max_memory_allocated() < torch.cuda.memory_allocated() + (1 << 20)
    learnt = torch.arange(5.0, device="cuda", requires_grad=True)
    assert wm.kth(learnt.bfloat16(), 2).dtype == torch.bfloat16


def test_cupys_queued_work_comes_first(gpu):
    cupy = pytest.importorskip("cupy")
    code = "long long start = clock64(); while (clock64() - start < 200000000); x[0] = 7"
    slow, x = cupy.ElementwiseKernel("", "raw float32 x", code), cupy.zeros(9, "float32")
    assert wm.kth(x, 9) == 0
    with cupy.cuda.Stream(non_blocking=True) as stream:
        slow(x, size=1)
        assert not stream.done
        assert wm.kth(x, 9) == 7


def test_estimators_take_and_give_tensors(library):
    x = numpy.random.default_rng(3).normal(size=(500, 4)).astype(numpy.float32)
    y = (x[:, 0] > 0).astype(numpy.int32)
    expected = wm.ExtraTreesClassifier(8, random_state=0, device="cpu").fit(x, y)
    forest = wm.ExtraTreesClassifier(8, random_state=0).fit(library.send(x), library.send(y))
    assert_array_equal(library.fetch(forest.predict(library.send(-x))), expected.predict(-x))
    assert_array_equal(
        library.fetch(forest.predict_proba(library.send(-x))), expected.predict_proba(-x)
    )
    assert forest.score(library.send(x), library.send(y)) == 1


class Claimed:
    """An array that says it is on a GPU."""

    ndim, shape, dtype = 1, (1,), "float32"

    def __dlpack_device__(self):
        return 2, 0


def test_a_tensor_of_an_unknown_library_is_refused():
    with pytest.raises(TypeError, match="from_dlpack"):
        wm.median(Claimed())


def test_a_tensor_needs_a_usable_gpu(no_gpu):
    tensor = Claimed()
    tensor.__array_namespace__ = lambda: numpy
    with pytest.raises(wm.GpuError, match="no usable GPU"):
        wm.median(tensor)


def test_a_tensor_on_the_cpu_may_have_a_gradient_or_be_bfloat16():
    torch = pytest.importorskip("torch")
    learnt = torch.tensor([0.5, 2.0, 1.5], requires_grad=True)
    for x in (learnt, learnt.bfloat16()):
        assert [part.tolist() for part in wm.topk(x, 2)] == [[2.0, 1.5], [1, 2]]
