"""A cluster of worker processes on loopback gives what one machine gives."""

import csv
import gzip
import os
import random
import signal
import warnings
from concurrent.futures import CancelledError
from pathlib import Path

import numpy
import pyarrow
import pyarrow.parquet
import pytest
import warpmill as wm

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
wd = pytest.importorskip("warpmill.dask")

AGGREGATES = "count(*), sum(x), std(x), min(n), max(note), median(x), count(distinct n), corr(n, x)"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Quoted cells hold lines that look like rows, and the last row changes a column's type."""
    rng, folder = random.Random(1), tmp_path_factory.mktemp("files")
    keys = ["a", "", "a key that is too long for an entry", 'say "b",\n1,2,3,4\r\n']
    for name, count in (("1.csv", 9000), ("2.csv", 300), ("3.csv", 0)):
        with open(folder / name, "w", encoding="utf-8", newline="") as file:
            rows = csv.DictWriter(file, rng.sample(["k", "n", "x", "note", "late"], 5))
            rows.writeheader()
            for number in range(count):
                x = rng.choice([rng.randrange(999) / 100, rng.gauss(0, 1e20), "NA"])
                note, late = "a,1,2,3,4\n" * rng.randrange(4), 0.5 if number == 8999 else number
                rows.writerow(
                    {
                        "k": rng.choice(keys),
                        "n": rng.randrange(-50, 50),
                        "x": x,
                        "note": note,
                        "late": late,
                    }
                )
    (folder / "4.csv").write_bytes(gzip.compress((folder / "2.csv").read_bytes()))
    return folder / "*.csv"


def same(found, expected):
    assert len(expected) > 0 and pyarrow.table(found).equals(pyarrow.table(expected))


@pytest.mark.parametrize("block_size", [50_001, 1 << 30])
def test_groups_are_one_machines(client, files, block_size, device):
    steps = {"where": "n <> 0", "having": "count(*) > 1", "sort": "k desc"}
    found = wd.groupby(
        files, ["k"], AGGREGATES, **steps, client=client, block_size=block_size, device=device
    )
    same(found, wm.groupby(files, ["k"], AGGREGATES, **steps))


@pytest.mark.parametrize(
    "text, options",
    [
        ('a,b\r\n"1\r\n2,""",3\r\n4,5\r6,"\n"', {}),
        ("a\n1\n\n\n2\n\n\n", {}),
        ('a,b\n#"\n\\",\\\n1\n2,3\n', {"escape": "\\", "comment": "#"}),
        ("a,b\n", {}),
    ],
)
def test_a_portion_may_start_at_any_byte(client, tmp_path, text, options):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    query = path, "count(*), max(a), count(distinct a)"
    options = {**options, "all_text": True}
    same(wd.agg(*query, block_size=1, **options), wm.agg(*query, **options))


@pytest.mark.parametrize(
    "query",
    [
        "select k, sum(x), median(n) from t where n > 0 group by k having count(*) > 1 order by 2",
        "select name, count(*), sum(x * weight) from t join s using (n) where weight > 1 group by 1",
        "select t.*, name from t left join s using (n) where n > 40",
        "select late, note from t order by x desc, late limit 7 offset 2",
        "select late * 2 as twice from t limit 4000",
        "select k, count(*) from t where n > (select avg(n) from t) group by k",
        "select distinct k from t where n in (select n from s where weight = 2)",
    ],
)
def test_sql_is_one_machines(client, files, query, device):
    small = pyarrow.table({"n": [1, 2, 44], "name": ["a", "b", "a"], "weight": [1, 2, 3]})
    tables = {"t": files, "s": small}
    with distributed.get_task_stream(client) as stream:
        found = wd.sql(query, tables=tables, client=client, block_size=150_001, device=device)
    same(found, wm.sql(query, tables=tables))
    assert len(stream.data) > 4


def test_sql_joins_on_the_workers(client, files, monkeypatch):
    came_back = []
    run = wd._scans.run

    def counted(*arguments):
        for table in run(*arguments):
            came_back.append(arguments[-1])
            yield table

    monkeypatch.setattr(wd._scans, "run", counted)
    small = pyarrow.table({"n": range(-50, 50), "name": ["a", "b"] * 50})
    query = "select name, count(*), median(x) from t left join s using (n) group by name"
    tables = {"t": files, "s": small}
    same(wd.sql(query, tables=tables, block_size=150_001), wm.sql(query, tables=tables))
    # Only one table did, and that was of groups.
    assert came_back == [True]


def test_sql_refuses_to_join_two_large_tables(client):
    large = pyarrow.table({"n": numpy.zeros(2**23 + 1, "int8")})
    with pytest.raises(ValueError, match="a join of two large tables"):
        wd.sql("from t a join t b using (n)", tables={"t": large})


def test_sql_groups_by_value_and_keeps_its_tables_options(client, tmp_path, monkeypatch):
    (tmp_path / "t.txt").write_text("1;2\n" * 3000 + "1.0;3\n")
    monkeypatch.chdir(tmp_path)
    table = "read('t.txt', delimiter = ';', decimal = '.', no_header = true, types = 'c2:int8')"
    assert wd.sql(
        f"select c1, sum(c2) as n from {table} group by 1", block_size=5000
    ).to_pydict() == {
        "c1": [1.0],
        "n": [6003],
    }
    same(wd.sql(f"from {table}", block_size=5000), wm.sql(f"from {table}"))


def test_sql_has_one_machines_faults(client, tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 30_000 + "3\n")
    with pytest.raises(wm.DataError) as fault:
        wd.sql(f"from '{path}' order by a", block_size=50_000)
    assert fault.value.line == 30_002


def test_a_folder_or_a_pattern_is_found_from_the_callers_folder(client, tmp_path, monkeypatch):
    (folder := tmp_path / "runs[1]/d").mkdir(parents=True)
    for name, text in [("a.csv", "n\n1\n"), ("b.txt", "n\n2\n"), ("README.md", "Hi")]:
        (folder / name).write_text(text)
    monkeypatch.chdir(folder.parent)
    assert wd.agg(["d", "*/*.csv"], "sum(n) as n").to_pydict() == {"n": [4]}


@pytest.mark.parametrize("block_size", [700, 9000])
def test_parquet_is_shared_by_its_row_groups(client, tmp_path, block_size):
    path = tmp_path / "groups.parquet"
    table = pyarrow.table({"k": numpy.arange(5000) % 7, "n": numpy.arange(5000)})
    pyarrow.parquet.write_table(table, path, row_group_size=300)
    found = wd.groupby(path, ["k"], "count(*), sum(n)", client=client, block_size=block_size)
    same(found, wm.groupby(table, ["k"], "count(*), sum(n)"))


def test_a_column_that_turns_out_to_be_text_is_read_again(client, tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n" + "10,9\nNA,1\n" * 2000 + "x,1\n")
    query = path, "count(a), sum(a < b)"
    with pytest.warns(wm.Notice, match='"a" starts with numbers, but a later cell') as told:
        same(wd.agg(*query, block_size=9000), wm.agg(*query))
    assert [str(notice.message) for notice in told] == 2 * [str(told[0].message)]


def test_faults_and_notices_are_one_machines(client, tmp_path):
    (path := tmp_path / "t.csv").write_text("Title\n\na,b\n" + ("1,2\n" * 3000 + "3\n") * 3)
    told = []
    for agg, options in ((wm.agg, {}), (wd.agg, {"block_size": 5000})):
        with pytest.raises(wm.DataError) as fault:
            agg(path, "sum(b)", **options)
        with warnings.catch_warnings(record=True) as notices:
            warnings.simplefilter("always", wm.Notice)
            agg(path, "sum(b)", skip_bad=True, **options)
        told.append([str(fault.value), fault.value.line, *(str(one.message) for one in notices)])
    assert told[0] == told[1] and told[0][1] == 3004 and told[0][-1] == "left out 3 bad rows"


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda files: wd.agg("no/such.csv", "count(*)"), FileNotFoundError, "no/such.csv"),
        (lambda files: wd.agg(b"a\n", "count(*)"), TypeError, "paths"),
        (lambda files: wd.agg("/dev/null", "count(*)"), ValueError, "regular files"),
        (lambda files: wd.agg(files, "sum(nope)"), wm.DataError, "nope"),
        (lambda files: wd.agg(files, "count(*)", block_size=0), ValueError, "block_size"),
        (lambda files: wd.quantile(files, "x", 2), ValueError, "from 0 to 1"),
        (lambda files: wd.to_parquet(files, files.parent), FileExistsError, "new or empty"),
        (lambda files: wd.fit(object(), [[1]], [1]), TypeError, "ExtraTreesClassifier"),
    ],
)
def test_a_bad_call_says_what_is_wrong(client, files, call, error, words):
    with pytest.raises(error, match=words):
        call(files)


@pytest.mark.parametrize(
    "column, method, where",
    [
        ("x", "linear", "n > 0"),
        ("n", "nearest", "1 = 1"),
        ("late", "hazen", "1 = 1"),
        ("x", "linear", "n > 99"),
    ],
)
def test_quantiles_are_the_commands(client, files, command, column, method, where, device):
    q = [0, 0.013, 0.5, 0.99, 1]
    found = wd.quantile(
        files, column, q, method=method, where=where, block_size=200_000, device=device
    )
    flags = [
        f"--method={method}",
        f"--where={where}",
        "--to=arrow",
        *sorted(files.parent.glob("*")),
    ]
    written = command("quantile", column, ",".join(map(str, q)), *flags)
    same(found, pyarrow.ipc.open_file(written).read_all())


def test_the_values_of_quantiles_stay_on_their_workers(client, tmp_path):
    (path := tmp_path / "t.csv").write_text("x\n" + "0.123\n0.456\n" * 500_000)

    def received(dask_worker):
        return sum(one["total"] for one in dask_worker.transfer_incoming_log)

    before = sum(client.run(received).values())
    assert wd.quantile(path, "x", 0.5, block_size=1_500_000).to_pydict()["value"] == [0.2895]
    assert sum(client.run(received).values()) - before < 100_000


def test_a_data_set_has_one_machines_rows_and_types(client, files, tmp_path, device):
    paths = wd.to_parquet(files, tmp_path / "set", where="n > 0", block_size=100_000, device=device)
    assert len(paths) > 5 and sorted(map(str, (tmp_path / "set").iterdir())) == paths
    found = pyarrow.concat_tables(map(pyarrow.parquet.read_table, paths))
    same(found, wm.read_csv(files, where="n > 0"))
    assert found.schema.field("late").type == "double"


def test_one_portion_is_the_commands_file(client, command, sales, tmp_path):
    [path] = wd.to_parquet(sales, tmp_path, compression="zstd")
    assert Path(path).read_bytes() == command(
        "convert", sales, "--to=parquet", "--compression=zstd"
    )


def test_a_data_set_that_fails_leaves_no_files(client, tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 3000 + "3\n")
    with pytest.raises(wm.DataError, match="line 3002"):
        wd.to_parquet(path, tmp_path / "set", block_size=5000)
    assert not os.listdir(tmp_path / "set")


def forests(name, **parameters):
    rng = numpy.random.default_rng(1)
    x = rng.normal(size=(2000, 5))
    examples = x, (x[:, 0] > x[:, 1]) * 1, rng.random(2000)
    return [getattr(wm, name)(7, random_state=5, **parameters) for _ in range(2)], examples


def file_of(forest, folder):
    forest.save(folder / "saved")
    return (folder / "saved").read_bytes()


@pytest.mark.parametrize("name", ["ExtraTreesClassifier", "ExtraTreesRegressor"])
def test_a_forest_is_one_machines(client, name, tmp_path, device):
    (alone, shared), examples = forests(name, bootstrap=True, oob_score=True)
    with pytest.warns(wm.Notice, match="which every tree has seen"):
        assert wd.fit(shared, *examples, client=client, device=device) is shared
    with pytest.warns(wm.Notice, match="which every tree has seen"):
        alone.fit(*examples)
    assert file_of(shared, tmp_path) == file_of(alone, tmp_path)
    assert shared.oob_score_ == alone.oob_score_


@pytest.fixture
def doom(client, tmp_path):
    """Has the first worker that starts its nth task of some step kill itself, and checks that one did."""
    grave = tmp_path / "grave"

    class Doom(distributed.WorkerPlugin):
        name = "doom"

        def __init__(self, step, nth):
            self.step, self.left = step, nth

        def transition(self, key, start, finish, **_):
            self.left -= finish == "executing" and self.step in str(key)
            if self.left == 0 and not grave.exists():
                grave.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    client.wait_for_workers(2, timeout=60)
    yield lambda step, nth: client.register_plugin(Doom(step, nth))
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("doom")
    assert int(grave.read_text()) not in client.run(os.getpid).values()


def test_a_lost_worker_does_not_change_the_groups(files, doom):
    doom("read", 3)
    same(wd.groupby(files, "k", AGGREGATES, block_size=50_000), wm.groupby(files, "k", AGGREGATES))


def test_a_lost_worker_does_not_change_the_quantiles(files, doom):
    # The values have all been read by then, and the lost worker's are needed again.
    doom("finish", 1)
    found = wd.quantile(files, "x", 0.3, block_size=200_000).to_pydict()["value"]
    assert found == wm.agg(files, "quantile(x, 0.3) as value").to_pydict()["value"]


def test_a_lost_worker_does_not_change_the_data_set(files, doom, tmp_path):
    doom("write_part", 2)
    paths = wd.to_parquet(files, tmp_path / "set", block_size=100_000)
    same(pyarrow.concat_tables(map(pyarrow.parquet.read_table, paths)), wm.read_csv(files))


def test_a_lost_worker_does_not_change_the_forest(doom, tmp_path):
    doom("grow_trees", 1)
    (alone, shared), examples = forests("ExtraTreesClassifier")
    assert file_of(wd.fit(shared, *examples), tmp_path) == file_of(alone.fit(*examples), tmp_path)


def lose_the_rows(client, monkeypatch, times):
    """Restarts the workers that hold the rows just after they get them. Gives each loss's workers."""
    losses, scatter = [], client.scatter

    def scatter_and_lose(*arguments, **keywords):
        held = scatter(*arguments, **keywords)
        if len(losses) < times:
            [holders] = client.who_has(held).values()
            losses.append(holders)
            client.restart_workers(list(holders))
            client.wait_for_workers(2, timeout=60)
        return held

    monkeypatch.setattr(client, "scatter", scatter_and_lose)
    return losses


def test_lost_rows_are_sent_again(client, tmp_path, monkeypatch):
    losses = lose_the_rows(client, monkeypatch, times=1)
    (alone, shared), examples = forests("ExtraTreesClassifier")
    wd.fit(shared, *examples, client=client)
    assert len(losses) == 1
    assert file_of(shared, tmp_path) == file_of(alone.fit(*examples), tmp_path)


def test_rows_that_are_lost_again_and_again_end_the_job(client, monkeypatch):
    losses = lose_the_rows(client, monkeypatch, times=9)
    (_, shared), examples = forests("ExtraTreesClassifier")
    impatient = dask.config.set({"distributed.scheduler.allowed-failures": 1})
    with impatient, pytest.raises(CancelledError):
        wd.fit(shared, *examples, client=client)
    assert len(losses) == 2


def test_a_relative_path_means_what_it_does_on_one_machine(client, tmp_path, monkeypatch):
    for name, value in (("w[1]/a.csv", 1), ("w1/a.csv", 100), ("w1/inner/b.csv", 0)):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"v\n{value}\n")
    monkeypatch.chdir(tmp_path / "w[1]")
    (tmp_path / "w[1]/link").symlink_to(tmp_path / "w1/inner")
    for path, value in (("*.csv", 1), ("a.csv", 1), ("link/../a.csv", 100)):
        assert wd.agg(path, "sum(v) as v", client=client).to_pydict() == {"v": [value]}


def test_portions_agree_on_the_header_and_the_footer(client, tmp_path):
    """Only the query says that the first row is data, and only the last portion has the total."""
    path, count = tmp_path / "shops.csv", 40_000
    rows = "".join(f"shop {number % 7},{number}\n" for number in range(count))
    path.write_text(f"Oslo,1900\n{rows}Total,{1900 + sum(range(count))}\n")
    with pytest.warns(wm.Notice, match="left out 1 row of totals"):
        found = wd.agg(path, "count(*) as n, sum(c2) as s", client=client, block_size=50_001)
    assert found.to_pydict() == {"n": [count + 1], "s": [1900 + sum(range(count))]}


def test_json_has_the_keys_and_kinds_of_all_portions(client, tmp_path, device):
    lines = [f'{{"k":{number % 3},"in":{{"n":{number}}}}}\n' for number in range(30_000)]
    path = tmp_path / "log.jsonl"
    path.write_text("".join(lines) + '{"k":"1x","late":2.5}\n')
    aggregates = 'sum("in.n"), max(late)'
    found = wd.groupby(path, ["k"], aggregates, client=client, block_size=100_001, device=device)
    same(found, wm.groupby(path, ["k"], aggregates))


def test_a_compressed_file_is_decoded_once(client, tmp_path, monkeypatch):
    """After the survey its checksum is spoilt, which only a second decoding would meet."""
    rng = random.Random(2)
    rows = "".join(f"{rng.randrange(9)},{rng.getrandbits(60)}\n" for _ in range(1_000_000))
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(f"k,n\n{rows}".encode(), 1))
    expected = wm.groupby(path, "k", "max(n)", where="n > 5")
    planned = wd.Divided.planned

    def plan_and_spoil(divided, *types):
        setting = planned(divided, *types)
        with open(path, "r+b") as file:
            file.seek(-8, os.SEEK_END)
            file.write(b"\0\0\0\0")
        return setting

    monkeypatch.setattr(wd.Divided, "planned", plan_and_spoil)
    same(wd.groupby(path, "k", "max(n)", where="n > 5", client=client), expected)
    with pytest.raises(OSError, match="checksum"):
        wm.groupby(path, "k", "max(n)")


def test_a_job_that_fails_frees_its_decoded_text(client, tmp_path):
    def temporary_bytes():
        links = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd")]
        files = [os.stat(link) for link in links if os.path.isfile(link)]
        return sum(file.st_size for file in files if file.st_nlink == 0)

    rows = "".join(f"{number % 9},{number:060}1\n" for number in range(500_000))
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(f"k,n\n{rows}1,2,3\n".encode(), 1))
    with pytest.raises(wm.DataError, match="line 500002"):
        wd.groupby(path, "k", "count(*)", where="k > 5", client=client)
    assert sum(client.run(temporary_bytes).values()) < 1 << 20
