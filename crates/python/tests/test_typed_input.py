"""Questions on files that PyArrow wrote, whose columns have types."""

import datetime as dt
import math
import random
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import warpmill as wm


@pytest.fixture(params=["memory", "parquet", "arrow"])
def source(request, tmp_path):
    """Makes the same table in each typed form."""

    def make(**columns):
        table = pa.table(columns)
        path = tmp_path / f"table.{request.param}"
        if request.param == "memory":
            return table
        if request.param == "parquet":
            pq.write_table(table, path, row_group_size=2)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table, max_chunksize=2)
        return path

    return make


def answer(source, aggregates, **options):
    return [values[0] for values in wm.agg(source, aggregates, **options).to_pydict().values()]


def column(source, expression, **options):
    table = wm.read(source, columns=f"{expression} as x", **options)
    return pa.table(table)["x"].to_pylist()


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_an_empty_text_is_a_value(source):
    table = source(s=["a", "", None], n=[1, 2, 3])
    assert answer(table, "count(s), count(distinct s)") == [2, 2]
    assert column(table, "n", where="s = ''") == [2]
    assert column(table, "n", where="s is null") == [3]
    assert column(table, "upper(s)") == ["A", "", None]
    assert wm.top(table, "n", 1, by="s").to_pydict() == {"s": ["", "a", None], "n": [2, 1, 3]}
    assert answer(table, "count(s)", null="") == [1]


def test_a_computed_text_may_be_empty(device):
    text = b"a,n\nx,1\n,2\n"
    for test in ["replace(a, 'x', '') <> 'y'", "substr(a, 2) = ''", "length(substr(a, 2)) = 0"]:
        assert column(text, "n", where=test, device=device) == [1]
    assert column(text, "substr(a, 2)", device=device) == ["", None]


def test_nan_is_the_greatest_value(source):
    table = source(x=[math.nan, 1.5, None, -0.0], n=[1, 2, 3, 4])
    assert answer(table, "count(x), min(x)") == [3, 0.0]
    assert all(map(math.isnan, answer(table, "max(x), sum(x), sum(x + 1)")))
    assert column(table, "n", where="x > 100") == [1]
    assert column(table, "n", where="x is null") == [3]
    assert answer(table, "count(x), sum(x)", null="NaN") == [2, 1.5]


def test_nan_is_missing_in_numpys_files(tmp_path):
    np.save(tmp_path / "x.npy", np.array([np.nan, 1.5]))
    assert answer(tmp_path / "x.npy", "count(c1), sum(c1)") == [1, 1.5]


def test_numbers_are_read_as_they_are_meant(source):
    table = source(
        single=pa.array([0.1, 0.25], pa.float32()),
        price=pa.array([Decimal("0.10"), Decimal("0.20")], pa.decimal128(15, 2)),
        wait=pa.array([100, 9], pa.duration("s")),
        code=pa.array([9, 10]).dictionary_encode(),
    )
    assert answer(table, "min(single), sum(price), max(wait), max(code)") == [0.1, 0.3, 100, 10]
    assert column(table, "code", where="single = 0.1") == [9]


def test_runs_are_their_values():
    table = pa.table({"x": pa.RunEndEncodedArray.from_arrays([2, 3], [9, 10])})
    assert answer(table, "max(x), sum(x)") == [10, 28]


def test_binary_is_text(source):
    table = source(town=[b"Bonn", b"K\xf6ln"], n=[1, 2])
    assert column(table, "n", where="town = 'Bonn'") == [1]
    assert wm.groupby(table, "town", "sum(n)").to_pydict()["town"] == ["Bonn", "K\\xF6ln"]


def test_times_are_told_by_the_clock_of_their_zone(source):
    zone = ZoneInfo("America/New_York")
    times = [dt.datetime(2024, month, 15, 23, 30, tzinfo=zone) for month in (1, 7)]
    table = source(t=pa.array(times, pa.timestamp("us", "America/New_York")), n=[1, 2])
    assert column(table, "hour(t)") == [23, 23]
    assert column(table, "date_trunc('day', t)") == [time.date() for time in times]
    assert column(table, "t::date") == [time.date() for time in times]
    assert column(table, "date_trunc('hour', t)") == [time.replace(minute=0) for time in times]
    assert column(table, "n", where="t < '2024-01-16'") == [1]
    assert column(table, "n", where="t < '2024-01-16T00:00:00Z'") == []
    assert column(table, "hour(t)", types={"t": "timestamp"}) == [4, 3]


@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_results_keep_the_clock_of_their_zone(unit):
    table = pa.table({"t": pa.array([0], pa.timestamp(unit, "Asia/Kolkata"))})
    for having in ["t = '1970-01-01 05:30:00'", "hour(t) = 5", "minute(max(t)) = 30"]:
        assert len(wm.groupby(table, "t", "count(*)", having=having)) == 1, having
    assert answer(table, "hour(date_trunc('hour', min(t))), hour(median(t))") == [5, 5]


def test_a_float32_keeps_its_digits_beside_doubles(tmp_path):
    single = write(tmp_path / "a.parquet", x=pa.array([0.1], pa.float32()))
    assert column([single, write(tmp_path / "b.parquet", x=[0.2])], "x") == [0.1, 0.2]


def test_stated_text_is_text_beside_csv_in_any_order(tmp_path):
    (tmp_path / "c.csv").write_text("x\n3\nNA\n")
    paths = [write(tmp_path / "s.parquet", x=["007", ""]), tmp_path / "c.csv"]
    for order in (paths, paths[::-1]):
        assert answer(order, "count(x), max(x)") == [4, "NA"]


def test_a_whole_number_may_mean_a_missing_float(source):
    assert answer(source(x=[-999.0, 1.5]), "sum(x)", null="-999") == [1.5]


def test_a_format_with_an_offset_gives_utc():
    table = wm.read(b"s\n01.02.2024 10:00 +0100\n", columns="to_timestamp(s, '%d.%m.%Y %H:%M %z')")
    assert pa.table(table)[0].to_pylist() == [dt.datetime(2024, 2, 1, 9, tzinfo=dt.timezone.utc)]


def test_nanoseconds_keep_keys_apart(source):
    table = source(t=pa.array([1, 2, 2], pa.timestamp("ns")))
    assert answer(table, "count(distinct t)") == [2]


def test_a_period_is_its_text(tmp_path):
    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M"), "n": [1, 2]})
    frame.to_parquet(tmp_path / "periods.parquet")
    assert column(tmp_path / "periods.parquet", "n", where="month = '2024-01'") == [1]


@pytest.mark.parametrize("year", [2024, 9999])
def test_old_timestamps_keep_their_year(year, tmp_path):
    day = dt.datetime(year, 12, 31)
    path = tmp_path / "old.parquet"
    table = pa.table({"t": [day], "within": [[day]]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert pa.table(wm.read(path)).to_pydict() == {"t": [day], "within": [[day]]}


@pytest.mark.parametrize(
    ("first", "second", "united"),
    [
        (pa.nulls(1), pa.array([9, 10]), pa.int64()),
        (pa.array([11], pa.int8()), pa.array([9, 10], pa.uint32()), pa.int64()),
        (pa.array([11]), pa.array([9.0, 10.5]), pa.float64()),
        (pa.array([11], pa.int32()), pa.array([Decimal("9.0")]), pa.decimal128(11, 1)),
    ],
)
def test_types_unite_in_any_order(first, second, united, tmp_path):
    paths = [write(tmp_path / "a.parquet", x=first), write(tmp_path / "b.parquet", x=second)]
    for order in (paths, paths[::-1]):
        assert answer(order, "min(x)") == [9]
        assert pa.table(wm.read(order))["x"].type == united


def test_values_decide_where_types_do_not_unite(tmp_path):
    paths = [write(tmp_path / "a.parquet", x=["007"]), write(tmp_path / "b.parquet", x=[10])]
    assert column(paths, "x") == ["007", "10"]
    assert column(paths[::-1], "x") == ["10", "007"]


def test_an_integer_is_not_rounded_to_fit_another_files_doubles(tmp_path):
    paths = [write(tmp_path / "a.parquet", x=[0.5]), write(tmp_path / "b.parquet", x=[2**53 + 1])]
    with pytest.raises(wm.DataError, match=r"b.parquet: line 2.*9007199254740993"):
        wm.read(paths)


def test_folders_give_columns(tmp_path):
    paths = [
        write(tmp_path / "year=2023/town=K%C3%B6ln/part.parquet", n=[1, 2]),
        write(tmp_path / "year=2024/town=__HIVE_DEFAULT_PARTITION__/part.parquet", n=[4]),
    ]
    expected = {"n": [1, 2, 4], "year": [2023, 2023, 2024], "town": ["Köln", "Köln", None]}
    assert wm.read(paths).to_pydict() == expected
    assert answer(paths, "sum(n)", where="year > 2023") == [4]


def test_padding_gives_the_columns_of_all_files(tmp_path):
    (tmp_path / "c.csv").write_text("c,a\nx,3\n")
    paths = [write(tmp_path / "a.parquet", a=[1]), write(tmp_path / "b.parquet", b=[0.5], a=[2])]
    with pytest.raises(wm.DataError, match="pad"):
        wm.read(paths)
    paths.append(tmp_path / "c.csv")
    expected = {"a": [1, 2, 3], "b": [None, 0.5, None], "c": [None, None, "x"]}
    assert wm.read(paths, pad=True).to_pydict() == expected
    assert wm.read(paths[::-1], pad=True).to_pydict() == {k: v[::-1] for k, v in expected.items()}


def test_a_fault_names_its_row(source):
    table = source(s=["1", "2", "3", "x"], n=[1, 2, 3, 4])
    for job in (lambda: wm.agg(table, "sum(s)"), lambda: wm.top(table, "n", 1, columns="s + 1")):
        with pytest.raises(wm.DataError, match=r'line 5, column 1 \("s"\): "x" is not a number'):
            job()
    with pytest.warns(wm.Notice, match="left out 1 bad row"):
        assert answer(table, "sum(s)", skip_bad=True) == [6]


def test_the_best_rows_keep_their_types(source):
    columns = {
        "n": [1, 3, 2],
        "l": [[1], None, [2, None]],
        "d": pa.array([*"aba"]).dictionary_encode(),
    }
    best = pa.table(wm.top(source(**columns), "n", 2))
    assert best.to_pydict() == {"n": [3, 2], "l": [None, [2, None]], "d": ["b", "a"]}
    assert pa.types.is_dictionary(best["d"].type)


@pytest.mark.parametrize("seed", range(4))
def test_statistics_never_change_an_answer(seed, tmp_path):
    rng = random.Random(seed)
    numbers = sorted(rng.randrange(-20, 20) for _ in range(60))
    holes = [None if rng.random() < 0.2 else number for number in numbers]
    table = pa.table(
        {
            "i": holes,
            "u": pa.array([number % 2**32 for number in numbers], pa.uint32()),
            "f": [math.nan if rng.random() < 0.1 else number / 2 for number in numbers],
            "c": pa.array([Decimal(number) / 2 for number in numbers], pa.decimal128(9, 1)),
            "d": pa.array([number + 19 for number in numbers], pa.date32()),
            "s": [chr(0x70 + number) for number in numbers],
            "row": range(60),
        }
    )
    pq.write_table(table, tmp_path / "sorted.parquet", row_group_size=5)
    pq.write_table(table, tmp_path / "paged.parquet", max_rows_per_page=5, write_page_index=True)

    def test():
        name, number = rng.choice("iufcds"), rng.randrange(-19, 10)
        texts = {"d": f"'1970-01-{number + 20:02}'", "s": f"'{chr(0x78 + number)}'"}
        sign = rng.choice(["<", "<=", "=", "<>", ">=", ">"])
        return f"{rng.choice(['', '', 'not '])}{name} {sign} {texts.get(name, number)}"

    for _ in range(100):
        where = rng.choice([test(), f"{test()} and {test()}", f"{test()} or {test()}"])
        expected = column(table, "row", where=where)
        for name in ("sorted.parquet", "paged.parquet"):
            assert column(tmp_path / name, "row", where=where) == expected, (name, where)


def test_a_row_group_that_no_row_can_pass_is_not_read(tmp_path):
    path = tmp_path / "sorted.parquet"
    table = pa.table({"x": range(3000)})
    pq.write_table(table, path, row_group_size=1000, compression="none", write_page_checksum=True)
    last = pq.read_metadata(path).row_group(2).column(0)
    damaged = bytearray(path.read_bytes())
    damaged[last.data_page_offset - 100] ^= 1
    path.write_bytes(damaged)
    assert answer(path, "sum(x)", where="x = 1500") == [1500]
    with pytest.raises(OSError, match="checksum"):
        wm.agg(path, "sum(x)")


def test_a_page_that_no_row_can_pass_is_not_read(tmp_path):
    path = tmp_path / "sorted.parquet"
    pages = {"max_rows_per_page": 1000, "write_page_index": True, "write_page_checksum": True}
    table = pa.table({"x": range(9000)})
    pq.write_table(table, path, compression="none", use_dictionary=False, **pages)
    damaged = bytearray(path.read_bytes())
    damaged[1000] ^= 1
    path.write_bytes(damaged)
    assert column(path, "x", where="x = 4500 or x = 8999") == [4500, 8999]
    with pytest.raises(OSError, match="checksum"):
        wm.agg(path, "sum(x)")


def test_rare_rows_keep_their_columns_and_their_numbers(tmp_path):
    numbers = np.arange(200_000)
    texts = [str(number) for number in numbers]
    texts[150_007] = "x"
    path = write(tmp_path / "t.parquet", n=numbers, s=texts, l=[[n] for n in numbers])
    rare = "n % 50000 = 7"
    assert column(path, "l", where=rare) == [[7], [50_007], [100_007], [150_007]]
    with pytest.raises(wm.DataError, match='line 150009, column 2 .*"x" is not a number'):
        wm.agg(path, "sum(s)", where=rare)


def test_each_row_may_name_its_file(tmp_path):
    (tmp_path / "b.csv").write_text("n\n2\n3\n")
    paths = [str(write(tmp_path / "a.parquet", n=[1])), str(tmp_path / "b.csv")]
    found = wm.groupby(paths, "file", "sum(n) as n", filename="file").to_pydict()
    assert found == {"file": paths, "n": [1, 5]}


def test_expressions_reach_into_nested_values(source):
    table = source(p=[{"x": 1, "tags": ["a", "b"]}, None, {"x": 5, "tags": []}])
    assert answer(table, "sum(p.x)") == [6]
    assert column(table, "p.tags[2]") == ["b", None, None]


def test_a_struct_explodes_into_its_members(source):
    table = source(n=[1, 2], p=[{"x": 1, "y": "a"}, {"x": 5, "y": "b,c"}])
    assert wm.explode(table, "p").to_pydict() == {"n": [1, 2], "x": [1, 5], "y": ["a", "b,c"]}


@pytest.mark.parametrize(
    ("name", "cell", "data_type", "value"),
    [
        ("decimal(30,2)", "1234567890123456789012.5", pa.decimal128(30, 2), None),
        ("int8", "-128", pa.int8(), -128),
        ("uint64", "18446744073709551615", pa.uint64(), 2**64 - 1),
        ("float32", "0.5", pa.float32(), 0.5),
        ("time", "13:05:09.25", pa.time64("us"), dt.time(13, 5, 9, 250_000)),
        ("binary", "abc", pa.binary(), b"abc"),
    ],
)
def test_a_stated_type_is_the_columns(name, cell, data_type, value):
    table = pa.table(wm.read(f"n,x\n1,{cell}\n2,\n".encode(), types={"x": name}))
    assert table["x"].type == data_type
    assert table["x"].to_pylist() == [Decimal(cell) if value is None else value, None]


@pytest.mark.parametrize(
    ("name", "cell"), [("int8", "128"), ("uint16", "-1"), ("decimal(3,1)", "100"), ("time", "25")]
)
def test_a_cell_that_its_stated_type_cannot_hold_is_an_error(name, cell):
    with pytest.raises(wm.DataError, match="line 2"):
        wm.read(f"x\n{cell}\n".encode(), types={"x": name})


def test_numbers_that_doubles_would_round_become_decimals(tmp_path):
    cells = ["12345678901234567890.12", "0.01"]
    wm.read("\n".join(["x", *cells]).encode()).write(tmp_path / "wide.parquet")
    assert pq.read_table(tmp_path / "wide.parquet")["x"].to_pylist() == [*map(Decimal, cells)]


def test_a_large_row_group_is_shared_among_threads(tmp_path):
    rows = 300_001
    path = write(tmp_path / "one.parquet", n=np.arange(rows), l=[[n] for n in range(rows)])
    assert pa.table(wm.read(path, threads=3)).equals(pq.read_table(path))


def test_a_deep_struct_is_refused(tmp_path):
    array = pa.array([1])
    for _ in range(500):
        array = pa.StructArray.from_arrays([array], ["s"])
    pq.write_table(pa.table({"s": array}), tmp_path / "deep.parquet", store_schema=False)
    with pytest.raises(OSError, match="more than 50 deep"):
        wm.read(tmp_path / "deep.parquet")


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_flipped_bit_is_an_error_or_other_data(form, tmp_path, capfd):
    table = pa.table({"n": [1, None, 3], "s": ["a", "b", "a"], "l": [[1.5], [], None]})
    path = tmp_path / f"flipped.{form}"
    if form == "parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)
    whole, rng, errors = path.read_bytes(), random.Random(1), 0
    for _ in range(400):
        flipped = bytearray(whole)
        flipped[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        path.write_bytes(flipped)
        try:
            wm.read(path)
        except (OSError, wm.DataError):
            errors += 1
    assert errors > 40
    assert "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize("count", [3, 200])
def test_long_lists_and_cases_mean_what_short_ones_do(count, device):
    text = "n,s,row\n2,k2,1\n2.0,kö,2\n3,k3,3\n,,4\n-4,k0,5\n".encode()
    numbers = [2 * at for at in range(count)]
    listed = ", ".join(map(str, numbers))
    assert column(text, f"n in ({listed})", device=device) == [True, True, False, None, False]
    words = ", ".join(["'kö'", *(f"'k{number}'" for number in numbers)])
    for tested in ("s", "lower(s)"):
        found = column(text, f"{tested} not in ({words})", device=device)
        assert found == [False, False, True, None, False]
    arms = " ".join(f"when {number} then 'is {number}'" for number in numbers)
    found = column(text, f"case n when 3 then null {arms} when 2 then 'late' else s end")
    assert found == ["is 2", "is 2", None, None, "k0"]


def test_structs_with_a_null_are_no_table():
    structs = pa.array([{"a": 1}, None, {"a": 3}])
    for source in (structs, pa.chunked_array([structs])):
        with pytest.raises(ValueError, match="rows cannot be null"):
            wm.read(source)
    assert wm.read(structs[2:]).to_pydict() == {"a": [3]}
