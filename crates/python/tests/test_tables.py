import bz2
import csv
import datetime
import gzip
import io
import logging
import pickle
import random
import re
from collections import defaultdict
from fractions import Fraction

import pandas
import pyarrow
import pyarrow.parquet
import pytest
import warpmill as wm

TYPED = (
    b"text,whole,real,flag,day,time,zoned\n"
    b"a,1,0.5,true,2026-01-02,2026-01-02 03:04:05.5,2026-01-02T03:00:00+01:00\n"
    b",,,,1969-12-31,,\n"
)


def random_rows(seed, count):
    rng = random.Random(seed)
    words = ["plain", "a, b", 'say "hi"', "two\nlines", "Köln"]
    return [
        (rng.choice(words), rng.randrange(-99, 99), rng.randrange(9999) / 100) for _ in range(count)
    ]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([("k", "n", "x"), *rows])
    return text.getvalue().encode()


def rows_of(table):
    return list(zip(*table.to_pydict().values(), strict=True))


def test_rows_come_back_as_they_were_written(device):
    rows = random_rows(1, 200_000)
    assert rows_of(wm.read(as_csv(rows), device=device)) == rows
    chosen = wm.read(as_csv(rows), columns=["k", "n * 2"], where="n > 0", device=device)
    assert chosen.columns == ["k", "n * 2"]
    assert rows_of(chosen) == [(k, 2 * n) for k, n, _ in rows if n > 0]


def test_groups_have_exact_sums(device):
    rows, sums = random_rows(2, 20_000), defaultdict(Fraction)
    for k, _, x in rows:
        sums[k] += Fraction(str(x))
    table = wm.groupby(as_csv(rows), ["k"], ["sum(x)"], device=device)
    assert rows_of(table) == [(k, float(total)) for k, total in sorted(sums.items())]


@pytest.mark.parametrize(
    "last, kind", [("7", "int64"), ("2.5", "double"), ("soon", "string"), ("01069", "string")]
)
@pytest.mark.parametrize("options", [{}, {"where": "b = 1"}, {"limit": 3}, {"skip_bad": True}])
@pytest.mark.filterwarnings("ignore:the column .a. is mostly numbers, but .soon. makes it text")
def test_a_late_cell_decides_the_type(last, kind, options, device):
    text = ("a,b\n" + "1,1\n" * 100_000 + f"{last},2\n").encode()
    table = pyarrow.table(wm.read(text, device=device, **options))
    assert table.schema.field("a").type == kind
    assert len(table) == options.get("limit", 100_001 - ("where" in options))


def test_each_type_becomes_pythons_own():
    assert rows_of(wm.read(TYPED)) == [
        (
            *("a", 1, 0.5, True, datetime.date(2026, 1, 2)),
            datetime.datetime(2026, 1, 2, 3, 4, 5, 500_000),
            datetime.datetime(2026, 1, 2, 2, tzinfo=datetime.timezone.utc),
        ),
        (None, None, None, None, datetime.date(1969, 12, 31), None, None),
    ]
    assert rows_of(wm.agg(b"a\n" + b"9223372036854775807\n" * 2, "sum(a)")) == [(2**64 - 2,)]


def test_other_libraries_share_the_tables_memory():
    table = wm.read(TYPED)
    first, second = pyarrow.table(table), pyarrow.table(table)
    first.validate(full=True)
    assert first.to_pydict() == table.to_pydict()
    assert pyarrow.schema(table) == first.schema
    assert (
        first["real"].chunk(0).buffers()[1].address == second["real"].chunk(0).buffers()[1].address
    )
    assert table.to_pandas().equals(first.to_pandas())
    del table
    assert second["text"].to_pylist() == ["a", None]


def test_polars_takes_and_gives_tables():
    pytest.importorskip("polars")
    table = wm.read(TYPED)
    assert table.to_polars().to_dict(as_series=False) == table.to_pydict()
    assert wm.read(table.to_polars()).to_pydict() == table.to_pydict()


def test_a_table_pickles():
    table = wm.read(TYPED)
    assert pyarrow.table(pickle.loads(pickle.dumps(table))) == pyarrow.table(table)
    assert b"warpmill._" not in pickle.dumps(table)


def test_empty_inputs_give_empty_tables():
    assert repr(wm.read(b"")) == "0 rows, 0 columns"
    assert pyarrow.table(wm.read(b"")).shape == (0, 0)
    assert wm.read(b"a,b\n").to_pydict() == {"a": [], "b": []}


def test_a_table_shows_its_start():
    table = wm.read(b"name,n\n" + b"<b>\x1b,10\n" * 1500)
    lines = repr(table).splitlines()
    assert lines[:3] == ["name         n", "text     int64", "<b>\\x1b     10"]
    assert lines[12:] == ["…            …", "1,500 rows, 2 columns"]
    assert table._repr_html_().count("<td>&lt;b&gt;\\x1b</td>") == 10


def test_every_kind_of_source_gives_the_same_table(tmp_path):
    text, columns = "k,n\nKöln,1\nBonn,2\n", {"k": ["Köln", "Bonn"], "n": [1, 2]}
    (plain := tmp_path / "t[1].csv").write_text(text, encoding="utf-8")
    (packed := tmp_path / "t.gz").write_bytes(gzip.compress(text.encode()))
    pyarrow.parquet.write_table(pyarrow.table(columns), parquet := tmp_path / "t.parquet")
    with open(plain, "rb") as binary, gzip.open(packed, "rt", encoding="utf-8") as decoded:
        for source in [
            *(plain, str(plain), packed, parquet, str(tmp_path / "*.csv"), binary, decoded),
            *(text.encode(), bytearray(text.encode()), bz2.compress(text.encode())),
            *(io.StringIO(text), io.BytesIO(parquet.read_bytes())),
            *(pyarrow.table(columns), pandas.DataFrame(columns)),
            *(wm.read(plain), wm.read(plain, batches=True)),
        ]:
            assert wm.read(source).to_pydict() == columns, source
    together = wm.agg([plain, b"n,k\n4,Ulm\n", pyarrow.table(columns)], "sum(n)")
    assert rows_of(together) == [(10,)]


def test_a_glob_is_read_in_the_order_of_its_names(tmp_path):
    for number in (3, 1, 2):
        (tmp_path / f"{number}.csv").write_text(f"n\n{number}\n")
    assert wm.read(tmp_path / "*.csv").to_pydict() == {"n": [1, 2, 3]}


def test_a_folder_stands_for_its_data_files(tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(FileNotFoundError, match="holds no data file"):
        wm.read(tmp_path)
    for name, text in [("b/x", "n\n2\n"), ("a.csv", "n\n1\n"), ("README.md", "Hi"), ("_x", "Hi")]:
        (tmp_path / name).write_text(text)
    assert wm.read(tmp_path).to_pydict() == {"n": [1, 2]}


def test_read_csv_is_another_name_of_read():
    assert wm.read_csv is wm.read


def test_batches_are_the_tables_rows(device):
    rows = random_rows(3, 200_000)
    batches = wm.read(as_csv(rows), batches=True, device=device)
    assert batches.columns == ["k", "n", "x"]
    tables = list(batches)
    assert len(tables) > 1 and [row for table in tables for row in rows_of(table)] == rows
    with wm.read(as_csv(rows), batches=True) as batches:
        taken = len(next(batches))
        assert pyarrow.table(batches)["n"].to_pylist() == [n for _, n, _ in rows[taken:]]
    with pytest.raises(ValueError, match="have all been taken"):
        pyarrow.table(batches)


def test_a_fault_is_the_last_of_the_batches():
    text = b"a,b\n" + b"1,2\n" * 400_000 + b"3\n"
    with pytest.raises(wm.DataError, match="line 400002"):
        list(wm.read(text, batches=True))
    with pytest.raises(pyarrow.ArrowException, match="line 400002"):
        pyarrow.table(wm.read(text, batches=True))
    with pytest.raises(wm.DataError, match="nope"):
        wm.read(text, columns="nope", batches=True)


@pytest.mark.parametrize(
    "text, options, expected",
    [
        (b"1|2\n", {"delimiter": "|", "no_header": True}, {"c1": [1], "c2": [2]}),
        (b"a\tb\n-\t?\n", {"delimiter": "\t", "null": ["-", "?"]}, {"a": [None], "b": [None]}),
        (b"a,b\n1,2\n", {"types": {"a": "text", "b": "float64"}}, {"a": ["1"], "b": [2.0]}),
        (b"x\n#y\na\n 1 \n", {"skip": 1, "comment": "#", "trim": True}, {"a": [1]}),
        (b'a\n"K\xf6ln\n', {"encoding": "windows-1252", "no_quote": True}, {"a": ['"Köln']}),
        (b"a;b\n1.234,5;1\n", {"decimal": ",", "thousands": "."}, {"a": [1234.5], "b": [1]}),
        (b"a\n03/04/2024\n", {"date_format": "%d/%m/%Y"}, {"a": [datetime.date(2024, 4, 3)]}),
        (b"a,b\n1,-9\n", {"types": "a:text,b:float", "null": -9}, {"a": ["1"], "b": [None]}),
        (b"a\n1\n", {"all_text": True, "trim": False, "max_record": "1kB"}, {"a": ["1"]}),
    ],
)
def test_input_flags_are_keyword_arguments(text, options, expected):
    assert wm.read(text, **options).to_pydict() == expected


def test_every_input_flag_of_the_command_is_one(command):
    section = command("convert", "-h").decode().split("Input:")[1].split("\n\n")[0]
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", section, re.MULTILINE)
    assert len(flags) > 15
    assert len(wm.read(b"a\n1\n", **{flag.replace("-", "_"): None for flag in flags})) == 1


def test_results_are_the_commands(command, root, sales, device):
    trips, machine = root / "examples/trips.csv", root / "examples/commas.toml"
    column = wm.read(trips).columns[-1]
    steps = {"where": "price > 1", "having": "n > 1", "sort": "n desc", "limit": 2}
    flags = [f"--{name}={value}" for name, value in steps.items()]
    for table, words in [
        (
            wm.groupby(sales, "town", "count(*) as n", **steps, device=device),
            ["groupby", "town", "count(*) as n", *flags, sales],
        ),
        (wm.top(sales, "price", 3, device=device), ["top", "price", "3", sales]),
        (
            wm.top(sales, "price", 1, by=["town"], smallest=True, columns="item", device=device),
            ["top", "price", "1", "--by=town", "--smallest", "--select=item", sales],
        ),
        (wm.agg(sales, "median(price)", device=device), ["agg", "median(price)", sales]),
        (wm.stats(sales, exclude=["date"], device=device), ["stats", "-x", "date", sales]),
        (
            wm.explode(trips, column, into=["x", "y"], index="i", device=device),
            ["explode", column, "--into=x,y", "--index=i", trips],
        ),
        (wm.explode(sales, "item", sep=",", device=device), ["explode", "item", "--sep=,", sales]),
        (wm.scan(sales, machine, spans=True, device=device), ["scan", machine, "--spans", sales]),
        (wm.scan(sales, machine, count=True, device=device), ["scan", machine, "--count", sales]),
    ]:
        written = pyarrow.ipc.open_file(command(*words, "--to=arrow")).read_all()
        assert len(table) > 0 and pyarrow.table(table) == written, words


def test_a_bad_file_has_the_commands_message(command, tmp_path, device):
    (path := tmp_path / "t.csv").write_text("a,b\n1,2\n3,soon\n")
    with pytest.raises(wm.DataError) as caught:
        wm.agg(path, "sum(b)", device=device)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line, error.column) == (str(path), 3, 2)
    fault = str(error).split(";")[0]
    assert command("agg", "sum(b)", path, status=1).decode().startswith(f"warpmill: {fault};")


@pytest.mark.parametrize(
    "source, options, error, words",
    [
        ("no/such/*.csv", {}, FileNotFoundError, "no/such"),
        ([], {}, ValueError, "no input"),
        (7, {}, TypeError, "not int"),
        (pyarrow.chunked_array([[1]]), {}, TypeError, "not one column"),
        ({"a": [1]}, {}, TypeError, "pyarrow.table makes"),
        (io.StringIO("a\n"), {"encoding": "latin1"}, ValueError, "has been decoded"),
        (b"a\n1\n", {"sep": ";"}, TypeError, "'sep'.*delimiter"),
        (b"a\n1\n", {"delimiter": "ab"}, ValueError, "one byte"),
        (b"a\n1\n", {"types": {"a": "complex"}}, ValueError, r'types\["a"\] is "complex"'),
        (b"a\n1\n", {"types": "a"}, ValueError, "NAME:TYPE"),
        (b"a\n1\n", {"types": ["a"]}, TypeError, "types must be a dict"),
        (b"a\n1\n", {"delimiter": 9}, TypeError, "delimiter must be a string"),
        (b"a\n1\n", {"skip": -1}, ValueError, "skip is -1"),
        (b"a\n1\n", {"max_record": 0}, ValueError, "max_record= must be"),
        (b"a\n1\n", {"header": True, "no_header": True}, ValueError, "cannot both"),
        (b"a\n1\n", {"quote": "'", "no_quote": True}, ValueError, "cannot both"),
        (b"a\n1\n", {"where": "a >"}, ValueError, "a >"),
        (b"a\n1\n", {"limit": -1}, ValueError, "limit is -1"),
        (b"a\n1\n", {"threads": 1.5}, TypeError, "threads"),
        (b"a\n1\n", {"device": "tpu"}, ValueError, "auto, cpu, gpu"),
        (b"a\n1\n", {"device": "gpu:99"}, wm.GpuError, "no usable GPU"),
        (b"a\n1\n", {"gpu_memory": "much"}, ValueError, "gpu_memory"),
    ],
)
def test_a_bad_call_says_what_is_wrong(source, options, error, words):
    with pytest.raises(error, match=words):
        wm.read(source, **options)


@pytest.mark.parametrize("batches", [False, True])
def test_notices_are_warnings_at_the_callers_line(batches):
    with pytest.warns(wm.Notice, match="left out 1 bad row") as caught:
        assert len(pyarrow.table(wm.read(b"a,b\n1,2\n3\n", skip_bad=True, batches=batches))) == 1
    assert [warning.filename for warning in caught] == [__file__]


def test_the_log_tells_which_device_did_the_work(caplog, monkeypatch, device):
    monkeypatch.setenv("WARPMILL_DEVICE", device)
    with caplog.at_level(logging.DEBUG, "warpmill"):
        wm.agg(b"a\n1\n", "sum(a)")
    assert any(re.match(rf"{device}: \d+ bytes \(100", line) for line in caplog.messages)


def test_a_stream_of_closed_batches_does_not_end_as_if_whole():
    with wm.read(b"a\n1\n", batches=True) as batches:
        reader = pyarrow.RecordBatchReader.from_stream(batches)
    with pytest.raises(pyarrow.ArrowException, match="closed before their end"):
        reader.read_all()


@pytest.mark.parametrize("item", [pyarrow.string(), pyarrow.large_string()])
def test_the_items_of_a_list_of_texts_stay_text(item):
    texts = ["1.10", "1.1", "NA"]
    table = pyarrow.table({"l": pyarrow.array([texts], pyarrow.list_(item)), "n": [[["01", "2"]]]})
    found = wm.explode(table, "l", index="at", columns="at, l").to_pydict()
    assert found == {"at": [1, 2, 3], "l": texts}
    assert wm.explode(table, "n", into="a,b", columns="a,b").to_pydict() == {
        "a": ["01"],
        "b": ["2"],
    }


def test_what_only_pandas_has_becomes_its_text():
    months = pandas.PeriodIndex(["2024-01", None], freq="M")
    bins = pandas.cut([1, 7], [0, 5, 9])
    frame = pandas.DataFrame({"month": months, "bin": bins, "mixed": [1, "x"], "n": [1, 2]})
    before = frame.copy()
    assert wm.read(frame).to_pydict() == {
        "month": ["2024-01", None],
        "bin": ["(0, 5]", "(5, 9]"],
        "mixed": ["1", "x"],
        "n": [1, 2],
    }
    assert rows_of(wm.agg(frame.set_index("month"), "min(month), sum(n)")) == [("2024-01", 3)]
    assert frame.equals(before)


def test_a_polars_column_may_have_the_type_null():
    polars = pytest.importorskip("polars")
    columns = {"n": [1, 2], "none": [None, None]}
    assert wm.read(polars.DataFrame(columns)).to_pydict() == columns
    assert rows_of(wm.agg(polars.DataFrame({"n": [1], "l": [[None]]}), "sum(n)")) == [(1,)]


def test_a_stream_that_fails_gives_its_message():
    def batches():
        yield pyarrow.record_batch({"n": [1]})
        raise RuntimeError("the cable broke")

    reader = pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"n": "int64"}), batches())
    with pytest.raises(ValueError, match="the cable broke"):
        wm.read(reader)


def test_a_series_is_a_table_of_one_column():
    series = pytest.importorskip("pandas").Series([1, 2], name="v")
    assert wm.agg(series, "sum(v) as v").to_pydict() == {"v": [3]}


def test_pandas_keeps_long_integers_beside_a_gap():
    frame = wm.read(b"a,b,c\n9007199254740993,1,1\n,,2\n").to_pandas()
    assert int(frame["a"][0]) == 9007199254740993 and frame["b"].dtype == "float64"


def test_arguments_that_would_be_misread_are_refused():
    for null in (b"-999", [b"-999"]):
        with pytest.raises(TypeError, match="null takes text"):
            wm.read(b"a\n45\n", null=null)
    with pytest.raises(TypeError, match="not a dict"):
        wm.groupby(b"a\n1\n", "a", {"a": "count"})


def test_the_layout_flags_are_keyword_arguments():
    assert wm.read(b"1,2\n3,4\n", header=True).to_pydict() == {"1": [3], "2": [4]}
    assert wm.read(b"a\nb\n", header=False).to_pydict() == {"c1": ["a", "b"]}
    assert wm.read(b"a,b\n1\n2,3\n", pad=True, footer=1).to_pydict() == {"a": [1], "b": [None]}
    with pytest.warns(wm.Notice, match="taken for data"):
        assert wm.read(b"1,2\n3,4\n").to_pydict() == {"c1": [1, 3], "c2": [2, 4]}
    with pytest.raises(TypeError, match="header must be"):
        wm.read(b"a\n1\n", header=0)
