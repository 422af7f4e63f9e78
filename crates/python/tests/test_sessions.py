"""Sessions, on the GPU if there is one, and their hand-over to tensor libraries."""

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
