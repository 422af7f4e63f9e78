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


def test_a_call_only_queues_work_and_copies_nothing(gpu):
    torch = pytest.importorskip("torch")
    x = torch.zeros(512, 3, 4100, device="cuda", dtype=torch.bfloat16)
    last = x[:, -1]

    def ask():
        return (
            wm.topk(last, 5, 1)[1],
            wm.topk(x, 2, 0)[0],
            wm.nanmedian(last, 1),
            wm.kth(last[:1], [1, 4100]),
        )

    with torch.cuda.stream(torch.cuda.Stream()):
        # Kernels are loaded and the library's pool for this stream is filled first, since both may wait.
        steps = (torch.arange(4100, device="cuda") // 1025).to(x.dtype)
        x.copy_(steps).zero_()
        ask()
        wm.topk(last[:2], 4100, 1)
        torch.cuda._sleep(500_000_000)
        x.copy_(steps)
        torch.cuda.reset_peak_memory_stats()
        found = ask()
        assert torch.cuda.max_memory_allocated() < torch.cuda.memory_allocated() + (1 << 20)
        whole = wm.topk(last[:2], 4100, 1, largest=False)[1]
        assert not torch.cuda.current_stream().query()
        assert found[0].tolist() == [[3075, 3076, 3077, 3078, 3079]] * 512
        assert torch.equal(found[1], x[:2]) and found[2].tolist() == [1.5] * 512
        assert found[3].tolist() == [0, 3] and whole.tolist() == [list(range(4100))] * 2


def test_a_call_can_be_part_of_a_graph(gpu):
    torch = pytest.importorskip("torch")
    x = torch.zeros(2, 600_000, device="cuda")
    wm.topk(x, 3, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values, indices = wm.topk(x, 3, 1)
    x.copy_(torch.randn_like(x))
    graph.replay()
    expected = x.sort(dim=1, descending=True, stable=True)
    assert torch.equal(values, expected[0][:, :3]) and torch.equal(indices, expected[1][:, :3])


def test_quantiles_of_a_tensor_have_numpys_shapes_and_values(library):
    x = numpy.random.default_rng(4).normal(size=(5, 6, 7, 300)).astype(numpy.float32)
    x[x > 2.5] = numpy.nan
    tensor = library.send(x)
    for axis in (None, 1, -1, (0, 2), (3, 1)):
        for options in ({}, {"method": "nearest", "keepdims": True}):
            for call in (wm.quantile, wm.nanquantile):
                found = library.fetch(call(tensor[:, ::2], [[0.1, 0.5]], axis, **options))
                expected = call(x[:, ::2], [[0.1, 0.5]], axis, **options)
                numpy.testing.assert_allclose(found, expected, rtol=1e-6)
    assert library.fetch(wm.topk(tensor[:0], 2, 1)[1]) == []
    with pytest.raises(ValueError, match="K is 7, but it must be from 1 to 6"):
        wm.topk(tensor, 7, 1)
    with pytest.raises(ValueError, match="P is 2"):
        wm.quantile(tensor, 2)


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


def test_a_forest_leaves_the_features_on_the_gpu(gpu):
    torch = pytest.importorskip("torch")
    pandas = pytest.importorskip("pandas")
    rows = 100_000
    columns = {f"x{place}": torch.randn(rows, device="cuda") for place in range(100)}
    columns["count"] = torch.arange(rows, device="cuda") % 5
    y = (columns["x0"] > 0).int()
    frame = pandas.DataFrame({name: cells.cpu().numpy() for name, cells in columns.items()})

    def forest(**options):
        return wm.ExtraTreesClassifier(2, max_depth=4, random_state=0, **options)

    expected = forest(device="cpu").fit(frame, y)
    with wm.Session(device="gpu") as session:
        table = session.sql("from t", tables={"t": columns})
    for x in (columns, table):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            fitted = forest().fit(x, y)
            found = fitted.predict_proba(x)
        assert_array_equal(found, expected.predict_proba(frame))
        assert_array_equal(fitted.feature_names_in_, frame.columns)
        # The targets, the trees and the answers cross the bus. The features would take 2 ms at least.
        events = [one for one in profile.events() if "HtoD" in one.name or "DtoH" in one.name]
        assert events and sum(event.device_time for event in events) < 1500

    few = torch.stack([cells[:50].float() for cells in columns.values()], dim=1)
    bagging = {"n_estimators": 30, "bootstrap": True, "oob_score": True}
    on_host = forest(device="cpu").set_params(**bagging).fit(few.cpu(), y[:50])
    on_gpu = forest().set_params(**bagging).fit(few, y[:50])
    assert on_gpu.oob_score_ == on_host.oob_score_
    assert_array_equal(on_gpu.shap_values(few).cpu(), on_host.shap_values(few.cpu()))
    few[3, 4] = torch.inf
    with pytest.raises(ValueError, match="infinity"):
        on_gpu.predict(few)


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


def test_many_quantiles_take_bounded_memory(gpu):
    torch = pytest.importorskip("torch")
    x = torch.randn(4096, 65_536, device="cuda")
    q = numpy.arange(101) / 100
    torch.cuda.reset_peak_memory_stats()
    found = wm.quantile(x, q, 1, method="lower")
    assert torch.cuda.max_memory_allocated() < torch.cuda.memory_allocated() + 1.5e9
    assert torch.equal(found, x.sort(1).values[:, (q * 65_535).astype(int)].T)
    short = x.view(-1, 8)[:1_000_000]
    assert torch.equal(wm.median(short, 1, gpu_memory="10MB"), wm.median(short, 1))
