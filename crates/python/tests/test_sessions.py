"""Sessions, on the GPU if there is one, and their hand-over to tensor libraries."""

import ctypes
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pyarrow
import pytest
import warpmill as wm

ROWS = 100_000


def sales():
    number = numpy.arange(ROWS)
    towns = numpy.array(["Bonn", "Köln", "Ulm"])[number % 3]
    return pyarrow.table({"id": number, "town": towns, "total": number % 7 / 4})


@pytest.fixture
def session():
    with wm.Session() as session:
        session.sql("create table sales as from given", tables={"given": sales()})
        yield session


def test_tables_stay_from_one_call_to_the_next(session):
    query = "select town, sum(total) as total, count(*) as n from sales where id > 4 group by 1"
    expected = wm.sql(query, tables={"sales": sales()}, device="cpu")
    assert session.sql(query).to_pydict() == expected.to_pydict()
    with pytest.raises(ValueError, match="no table .given"):
        session.sql("from given")
    session.sql("drop table sales")
    with pytest.raises(ValueError, match="no table .sales"):
        session.sql(query)


def test_a_result_is_a_table_like_any_other_and_outlives_its_session(session, tmp_path):
    query = "select town, id, 2 * total as twice from sales where id % 1000 = 1"
    expected = wm.sql(query, tables={"sales": sales()}, device="cpu")
    result = session.sql(query)
    counted = session.sql("select count(*) as n from result", tables={"result": result})
    session.close()
    assert counted.to_pydict() == {"n": [100]}
    assert (repr(result), result.schema) == (repr(expected), expected.schema)
    assert pyarrow.table(result).equals(pyarrow.table(expected))
    assert pickle.loads(pickle.dumps(result)).to_pydict() == expected.to_pydict()
    assert numpy.asarray(result["id"]).tolist() == list(range(1, ROWS, 1000))
    assert wm.agg(result, "max(id) as last", device="cpu").to_pydict() == {"last": [99_001]}
    result.write(tmp_path / "result.parquet")
    assert wm.read(tmp_path / "result.parquet").to_pydict() == expected.to_pydict()
    with pytest.raises(ValueError, match="closed"):
        session.sql("select 1")


def test_threads_share_a_session(session):
    def own_count(number):
        session.sql(f"create table part{number} as from sales where id % 8 = {number}")
        return session.sql(f"select count(*) as n, min(id) as least from part{number}").to_pydict()

    with ThreadPoolExecutor(4) as threads:
        counts = list(threads.map(own_count, range(8)))
    assert counts == [{"n": [ROWS // 8], "least": [number]} for number in range(8)]
    assert len(session.sql("from part0 union all from part7")) == ROWS // 4


def ask_many(session, count):
    for number in range(count):
        query = f"select town, sum(total) from sales where id > {number} group by 1 order by 2"
        assert len(session.sql(query)) == 3


def test_a_thousand_queries_leave_the_hosts_memory_level(session):
    def resident_bytes():
        return 4096 * int(Path("/proc/self/statm").read_text().split()[1])

    ask_many(session, 200)
    before = resident_bytes()
    ask_many(session, 1000)
    assert resident_bytes() < before + (32 << 20)


def test_the_gpus_memory_stays_level_and_is_freed(gpu):
    """It reads the whole device's free memory, so no other process may use the GPU meanwhile."""
    torch = pytest.importorskip("torch")

    def free_bytes():
        return torch.cuda.mem_get_info()[0]

    def level_in_a_session():
        with wm.Session(device="gpu") as session:
            session.sql("create table sales as from given", tables={"given": sales()})
            ask_many(session, 50)
            level = free_bytes()
            ask_many(session, 1000)
            assert free_bytes() >= level - (4 << 20)
            return level

    level = level_in_a_session()
    # The first has loaded the kernels, which stay.
    before = free_bytes()
    level_in_a_session()
    assert level < before == free_bytes()


def test_tensors_go_in_and_out_without_the_host(gpu):
    torch = pytest.importorskip("torch")
    x = torch.arange(1 << 24, device="cuda")
    given = {"x": x, "half": x.double() / 2, "odd": x % 2 == 1}
    with (
        torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile,
        wm.Session(device="gpu") as session,
    ):
        session.sql("create table t as from given", tables={"given": given})
        x.zero_()
        result = session.sql("select x, x + half as y from t where odd")
        found = {name: torch.from_dlpack(result[name]) for name in result.columns}
    del result
    expected = torch.arange(1, 1 << 24, 2, device="cuda")
    assert torch.equal(found["x"], expected) and torch.equal(found["y"], 1.5 * expected.double())

    # Counts and programs cross the bus. A column would take a millisecond at least.
    events = [event for event in profile.events() if "HtoD" in event.name or "DtoH" in event.name]
    assert events and sum(event.device_time for event in events) < 500


@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_each_library_takes_and_gives_columns(gpu, session, name):
    library = pytest.importorskip(name)
    where = {"device": "cuda"} if name == "torch" else {}
    for query, expected in [
        ("select id as x from sales where id between 3 and 5", [3, 4, 5]),
        ("select median(total) as x from sales", [0.75]),
        ("select id as x from sales where id < 0", []),
    ]:
        assert library.from_dlpack(session.sql(query)["x"]).tolist() == expected
    for dtype in ("int8", "uint8", "int32", "float32"):
        x = library.asarray(numpy.array([3, 1, 120, 1], dtype), **where)
        table = wm.groupby({"x": x}, "x", "count(*) as n", sort="x")
        assert table.to_pydict() == {"x": [1, 3, 120], "n": [2, 1, 1]}
    with pytest.raises(BufferError, match="missing"):
        session.sql("select nullif(id, 7) as x from sales")["x"].__dlpack__()


class OnlyOnDevice:
    """Another library's table, which has only one method of Arrow's device interface."""

    def __init__(self, kind, export):
        setattr(self, f"__arrow_c_device_{kind}__", export)


def test_a_table_on_the_host_comes_through_the_device_interface():
    batch = pyarrow.record_batch({"n": [1, None, 3], "words": [["a"], [], None]})
    table = wm.read(OnlyOnDevice("array", batch.slice(1).__arrow_c_device_array__))
    assert table.to_pydict() == {"n": [None, 3], "words": [[], None]}
    assert not hasattr(table, "__arrow_c_device_stream__")
    with pytest.raises(TypeError, match="not one column"):
        wm.read(OnlyOnDevice("array", batch["n"].__arrow_c_device_array__))

    # A session gives a table in this way if its GPU cannot hold one of the types.
    stream = table._rows.export_device_stream()
    assert wm.read(OnlyOnDevice("stream", lambda: stream)).to_pydict() == table.to_pydict()
    with pytest.raises(ValueError, match="has been read"):
        wm.read(OnlyOnDevice("stream", lambda: stream))
    theirs = pyarrow.RecordBatch._import_from_c_device_capsule(*table._rows.export_device_array())
    assert theirs.to_pydict() == table.to_pydict()


class ArrowArray(ctypes.Structure):
    """As Arrow's specification declares it, with the fields of `ArrowDeviceArray` after its own."""

    _fields_ = [
        *[
            (name, ctypes.c_int64)
            for name in ("length", "nulls", "offset", "n_buffers", "n_children")
        ],
        *[(name, ctypes.POINTER(ctypes.c_uint64)) for name in ("buffers", "children")],
        *[(name, ctypes.c_void_p) for name in ("dictionary", "release", "private_data")],
        ("device_id", ctypes.c_int64),
        ("device_type", ctypes.c_int32),
    ]


def test_tables_pass_through_the_device_interface_on_the_gpu(gpu):
    cupy = pytest.importorskip("cupy")
    query = """select id, nullif(town, 'Bonn') as town, total, id % 3 = 0 as third,
               date '2024-01-01' as day from sales where id % 7 > 0"""
    with wm.Session(device="gpu") as session:
        session.sql("create table sales as from given", tables={"given": sales()})
        table = session.sql(query)
        few = session.sql("select median(total) as middle from sales")
        nested = session.sql("select string_split(town, 'o') as parts from sales limit 2")
    for own in (table, few, nested):
        for kind in ("stream", "array"):
            theirs = OnlyOnDevice(kind, getattr(own, f"__arrow_c_device_{kind}__"))
            assert wm.read(theirs).to_pydict() == own.to_pydict()

    _, capsule = table.__arrow_c_device_array__()
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_device_array")
    batch = ArrowArray.from_address(address)
    assert (batch.device_type, batch.device_id, batch.length, batch.n_children) == (
        2,
        0,
        len(table),
        5,
    )
    memory = cupy.cuda.UnownedMemory(ArrowArray.from_address(batch.children[0]).buffers[1], 0, None)
    ids = cupy.ndarray(len(table), "int64", cupy.cuda.MemoryPointer(memory, 0))
    assert ids.tolist() == table["id"].to_pylist()
