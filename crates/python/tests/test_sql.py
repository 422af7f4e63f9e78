"""`wm.sql` on files and on tables in memory."""

import datetime
import decimal
import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warpmill as wm


def rows(table):
    return pa.table(table).to_pylist()


def test_a_frame_joins_a_file_and_a_stream(tmp_path):
    (tmp_path / "shops.csv").write_text("id;town\n1;Bonn\n2;Köln\n")
    frame = pd.DataFrame({"id": [2, 1, 2], "total": [1.5, 2.0, None]})
    query = f"""select town, sum(total * rate) as total
                from t join '{tmp_path}/shops.csv' using (id) join rates using (id) group by all"""
    found = wm.sql(query, tables={"t": frame, "rates": io.BytesIO(b"id,rate\n1,2\n2,4\n")})
    assert rows(found) == [{"town": "Bonn", "total": 4.0}, {"town": "Köln", "total": 6.0}]


def test_columns_keep_their_types_through_joins_sorts_and_windows(tmp_path):
    table = pa.table(
        {
            "id": pa.array([2, 1], pa.int16()),
            "big": pa.array([2**64 - 1, 0], pa.uint64()),
            "price": pa.array([decimal.Decimal("1.50"), None], pa.decimal128(30, 2)),
            "at": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
            "clock": [datetime.time(1, 2), None],
            "tags": [["a"], []],
            "point": [{"x": 1.5}, None],
            "raw": [b"\xff", b""],
            "name": ["", None],
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    query = """select a.* from t a left join t b using (id)
               qualify row_number() over (partition by a.id) = 1 order by a.id"""
    for tables in ({"t": table}, tmp_path):
        assert pa.table(wm.sql(query, tables=tables)).equals(table.take([1, 0]))


def test_lists_are_unnested_and_members_are_reached():
    table = pa.table({"id": [1, 2], "xs": [[5, 6], []], "point": [{"x": 1}, {"x": 2}]})
    found = wm.sql("select t.point.x, t.xs[2] as second, unnest(xs) as item from t", tables={"t": table})
    assert rows(found) == [{"x": 1, "second": 6, "item": 5}, {"x": 1, "second": 6, "item": 6}]


def test_options_hold_for_every_table(tmp_path):
    (tmp_path / "a.csv").write_text("x\n-\n1\n")
    query = f"select count(x) as n from (from '{tmp_path}/a.csv' union all from b)"
    assert rows(wm.sql(query, tables={"b": b"x\n2\n-\n"}, null="-")) == [{"n": 2}]


def test_a_statement_without_rows_gives_an_empty_table(tmp_path):
    assert len(wm.sql(f"copy (select 1 as x) to '{tmp_path}/x.parquet'")) == 0
    assert pq.read_table(tmp_path / "x.parquet").to_pylist() == [{"x": 1}]


def test_faults_are_exceptions():
    with pytest.raises(ValueError, match='line 1, column 8: there is no column "y"'):
        wm.sql("select y from t", tables={"t": b"x\n1\n"})
    with pytest.raises(FileNotFoundError):
        wm.sql("from 'absent.csv'")
    with pytest.raises(wm.DataError, match="more than one row"):
        wm.sql("select (select x from t)", tables={"t": b"x\n1\n2\n"})
    with pytest.raises(TypeError, match="a dict or a folder"):
        wm.sql("select 1", tables=[1])
