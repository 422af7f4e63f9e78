"""A table's schema, its columns, and the files that it writes."""

import datetime
import os

import numpy
import pyarrow
import pytest
import warpmill as wm

TEXT = b"town,n,x,gap,day\nBonn,1,0.5,7,2026-01-02\nUlm,2,1.5,,\n"


def test_the_schema_is_the_commands(command):
    table = wm.read(TEXT)
    types = {"town": "text", "n": "int64", "x": "float64", "gap": "int64", "day": "date"}
    assert table.schema == types
    listed = wm.read(command("schema", input=TEXT), header=True)
    assert dict(zip(listed["column"], listed["type"], strict=True)) == types


def test_a_column_is_found_by_its_name():
    table = wm.read(TEXT)
    assert "n" in table and "nope" not in table
    assert (table["n"].name, table["n"].type, len(table["n"])) == ("n", "int64", 2)
    assert repr(table["town"]) == "town\ntext\nBonn\nUlm\n2 rows"
    with pytest.raises(KeyError, match='no column "m"; the columns are "town"'):
        table["m"]
    with pytest.raises(TypeError, match="name of a column, not int"):
        table[0]


def test_a_column_is_an_arrow_stream_of_its_own_type():
    table = wm.read(TEXT)
    for name in table.columns:
        assert pyarrow.chunked_array(table[name]) == pyarrow.table(table)[name]
    series = pytest.importorskip("polars").Series(table["gap"])
    assert (series.name, series.to_list()) == ("gap", [7, None])


def test_numpy_shares_numbers_and_cannot_change_them():
    table = wm.read(TEXT)
    shared = numpy.asarray(table["x"])
    assert shared.ctypes.data == pyarrow.table(table)["x"].chunk(0).buffers()[1].address
    assert numpy.shares_memory(shared, numpy.from_dlpack(table["x"]))
    with pytest.raises(ValueError, match="read-only"):
        shared[0] = 9
    numpy.array(table["x"])[0] = 9
    del table
    assert shared.tolist() == [0.5, 1.5]


def test_numpy_gets_gaps_in_its_own_way():
    table = wm.read(TEXT)
    numpy.testing.assert_array_equal(table["gap"], [7.0, numpy.nan])
    assert numpy.asarray(table["day"]).tolist() == [datetime.date(2026, 1, 2), None]
    assert numpy.asarray(table["town"]).tolist() == ["Bonn", "Ulm"]
    long = wm.read(b"a,b\n9007199254740993,true\n,false\n")
    assert numpy.asarray(long["a"]).tolist() == [9007199254740993, None]
    assert numpy.asarray(long["b"]).dtype == bool
    with pytest.raises(ValueError, match="without a copy"):
        numpy.asarray(table["gap"], copy=False)


def test_a_column_of_many_batches_or_none_is_one_array():
    column = wm.read([b"n\n1\n2\n", b"n\n3\n"])["n"]
    assert numpy.from_dlpack(column).tolist() == [1, 2, 3] and wm.median(column) == 2
    empty = numpy.asarray(wm.read(TEXT, where="n > 9")["n"])
    assert (empty.shape, empty.dtype) == ((0,), numpy.int64)


def test_dlpack_takes_only_numbers_without_gaps():
    table = wm.read(TEXT)
    for name, words in (("town", "is text"), ("day", "is date"), ("gap", "missing values")):
        with pytest.raises(BufferError, match=words):
            numpy.from_dlpack(table[name])
    assert '"dltensor"' in repr(table["n"].__dlpack__())


@pytest.mark.parametrize(
    "name", ["t.csv", "t.TSV", "t.jsonl", "t.parquet", "t.arrow", "t.tsv.bz2", "t"]
)
def test_a_table_is_written_as_the_command_writes_it(name, command, tmp_path):
    wm.read(TEXT).write(tmp_path / name)
    command("convert", "-o", tmp_path / f"command-{name}", input=TEXT)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"command-{name}").read_bytes()


def test_a_file_is_replaced_only_by_a_whole_one(tmp_path):
    table = wm.read(TEXT)
    (path := tmp_path / "t.npz").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link.npz").symlink_to(path)
    for options, words in [
        ({}, "cannot write .npz.* or give to="),
        ({"to": "xml"}, "it must be csv"),
        ({"to": "csv", "compression": "zstd"}, "for Parquet"),
    ]:
        with pytest.raises(ValueError, match=words):
            table.write(link, **options)
    with pytest.raises(wm.GpuError):
        table.write(link, to="csv", device="gpu:99")
    assert path.read_text() == "old"

    table.write(link, to="parquet", compression="zstd")
    assert wm.read(path).to_pydict() == table.to_pydict()
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["link.npz", "t.npz"]
    with pytest.raises(FileNotFoundError, match="nowhere/t.csv"):
        table.write(tmp_path / "nowhere/t.csv")
