"""Typed input keeps its schema and its values. PyArrow is the oracle."""

import datetime
import decimal
import os
import pickle
import random
from pathlib import Path

import numpy
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import warpmill as wm
from random_tables import random_table

DATA = os.environ.get("WARPMILL_TEST_DATA")
PUBLIC_FILES = sorted(Path(DATA, "parquet").rglob("*.parquet")) if DATA else []


def comparable(array):
    """Values that are equal only if the array's are the same, also NaN, -0.0 and nanoseconds."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return comparable(array.storage)
    if pa.types.is_dictionary(kind):
        return comparable(array.dictionary_decode())
    if pa.types.is_struct(kind):
        members = zip(*map(comparable, array.flatten()), strict=True)
        return list(zip(array.is_null().to_pylist(), members, strict=True))
    if pa.types.is_nested(kind):
        return [None if items.values is None else comparable(items.values) for items in array]
    if pa.types.is_temporal(kind):
        return array.view(f"int{kind.bit_width}").to_pylist()
    if pa.types.is_floating(kind):
        return list(map(repr, array.to_pylist()))
    return array.to_pylist()


def assert_same(found, expected):
    found.validate(full=True)
    assert found.schema == expected.schema
    for name, ours, theirs in zip(found.column_names, found, expected, strict=True):
        ours = [value for chunk in ours.chunks for value in comparable(chunk)]
        theirs = [value for chunk in theirs.chunks for value in comparable(chunk)]
        assert ours == theirs, name


def write_arrow(table, path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=100)


def read(path):
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).read()
    return pa.ipc.open_file(path).read_all()


def assert_converts(command, path, folder):
    """A file comes through Python and through the command as PyArrow reads it."""
    expected = read(path)
    assert_same(pa.table(wm.read(path)), expected)
    command("convert", path, "-o", folder / "ours.arrow")
    assert_same(read(folder / "ours.arrow"), expected)
    command("convert", path, "-o", folder / "ours.parquet")
    # Parquet lacks some types, such as times in seconds, so those come back as others.
    written = read(folder / "ours.parquet")
    for at, field in enumerate(expected.schema):
        if written.field(at).type != field.type:
            written = written.set_column(at, field, written[at].cast(field.type))
    assert_same(written, expected)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_file_keeps_its_schema_and_values(seed, command, tmp_path):
    table = random_table(random.Random(seed))
    write_arrow(table, tmp_path / "t.arrow")
    assert_converts(command, tmp_path / "t.arrow", tmp_path)
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=100)
    assert_converts(command, tmp_path / "t.parquet", tmp_path)


@pytest.mark.parametrize("seed", range(200))
def test_a_table_holds_shows_and_pickles_any_columns(seed):
    given = random_table(random.Random(seed)).slice(seed % 3)
    table = wm.read(given)
    assert_same(pa.table(table), given)
    assert_same(pa.table(pickle.loads(pickle.dumps(table))), given)
    assert repr(table).split()[0] == "c0" and "<th>c0</th>" in table._repr_html_()
    for name in table.columns:
        assert numpy.asarray(table[name]).shape == (len(given),)
        column = pa.table({name: pa.chunked_array(table[name])})
        assert_same(column, given.select([name]))
        # PyArrow has pandas's types for nanoseconds, and cannot take NumPy's for all of them.
        if "[ns" not in str(given[name].type):
            values = pa.array(table[name].to_pylist(), given[name].type)
            assert_same(pa.table({name: values}), given.select([name]))


@pytest.mark.parametrize("path", PUBLIC_FILES, ids=lambda path: path.name)
def test_a_public_file_keeps_its_values(path, command, tmp_path, request):
    if path.name == "int96_from_spark.parquet":
        # PyArrow's own reading of these overflows.
        years = [str(time).split("-")[0] for time in wm.read(path)["a"]]
        assert years == ["2024", "2024", "9999", "2024", "None", "290000"]
        return
    if path.name == "dict-page-offset-zero.parquet":
        cause = "the parquet crate refuses its footer, which has a list of the wrong type"
        request.applymarker(pytest.mark.xfail(reason=cause, raises=OSError, strict=True))
    try:
        read(path)
    except (pa.ArrowException, OSError):
        pytest.skip("PyArrow does not read it")
    assert_converts(command, path, tmp_path)


NEW_YORK = pa.timestamp("ns", "America/New_York")
MONEY = decimal.Decimal("1.000000000000000001")
OFFSET = datetime.timezone(datetime.timedelta(hours=-5, minutes=-30))
UNION = pa.UnionArray.from_sparse(pa.array([1], pa.int8()), [pa.array([1]), pa.array(["x"])])


@pytest.mark.parametrize(
    "array, name, value",
    [
        (pa.array([2**64 - 1], pa.uint64()), "uint64", 2**64 - 1),
        (pa.array([""], pa.string_view()), "text", ""),
        (pa.array([MONEY], pa.decimal128(38, 18)), "decimal(38,18)", MONEY),
        (pa.array([[1, None]], pa.list_(pa.int32())), "list<int32>", [1, None]),
        (pa.array([{"a": b"\xff"}]), "struct<a: binary>", {"a": b"\xff"}),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "map<text, int8>", [("k", 1)]),
        (pa.array(["a"]).dictionary_encode(), "dictionary<int32, text>", "a"),
        (pa.array([1], NEW_YORK), "timestamp[ns, America/New_York]", numpy.datetime64(1, "ns")),
        (
            pa.array([0], pa.timestamp("s", "-05:30")),
            "timestamp[s, -05:30]",
            datetime.datetime(1969, 12, 31, 18, 30, tzinfo=OFFSET),
        ),
        (pa.array([10**7], pa.date32()), "date", numpy.datetime64(10**7, "D")),
        (pa.array([86_400_000], pa.date64()), "date64", datetime.date(1970, 1, 2)),
        (pa.array([61], pa.time32("s")), "time32[s]", datetime.time(0, 1, 1)),
        (pa.array([-1], pa.duration("us")), "duration", datetime.timedelta(microseconds=-1)),
        (pa.array([pa.MonthDayNano([1, 2, 3])]), "month_day_nano_interval", (1, 2, 3)),
        (pa.RunEndEncodedArray.from_arrays([1], [9]), "run_end_encoded<int64, int64>", 9),
        (pa.array([[1]], pa.list_view(pa.int8())), "list_view<int8>", [1]),
        (UNION, "union<0: int64, 1: text>", "x"),
        (pa.nulls(1), "null", None),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_each_type_has_a_name_and_a_value_in_python(array, name, value):
    table = wm.read(pa.table({"x": array}))
    assert table.schema == {"x": name}
    assert repr(table.to_pydict()) == repr({"x": [value]})


def test_another_librarys_table_is_not_copied(monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", None)
    numbers = numpy.arange(1000)
    table = wm.read(pa.table({"n": numbers}))
    assert numpy.shares_memory(numpy.asarray(table["n"]), numbers)
