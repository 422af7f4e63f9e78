"""`wm.sql` on files and on tables in memory."""

import datetime
import decimal
import io
import uuid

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
    found = wm.sql(
        "select t.point.x, t.xs[2] as second, unnest(xs) as item from t", tables={"t": table}
    )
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


def test_values_that_doubles_would_lose_survive_subqueries_and_keys():
    close = [decimal.Decimal("9999999999999999.98"), decimal.Decimal("9999999999999999.99")]
    table = pa.table(
        {
            "id": [1, 2],
            "price": pa.array(close, pa.decimal128(18, 2)),
            "x": [float("nan"), 0.1 + 0.2],
            "big": pa.array([2**64 - 2, 1], pa.uint64()),
        }
    )

    def column(query):
        return pa.table(wm.sql(query, tables={"t": table})).column(0).to_pylist()

    assert column("select price from t group by price") == close
    assert column("select id from t where price = (select max(price) from t)") == [2]
    assert column("select id from t where x = (select max(x) from t)") == [1]
    assert column("select id from t where x = (select min(x) from t)") == [2]
    assert column("select id < big from t") == [True, False]


def test_uuids_of_parquet_are_their_text(tmp_path):
    one = uuid.UUID("550e8400-e29b-41d4-a716-446655440000")
    table = pa.table({"id": pa.array([one.bytes], pa.uuid()), "n": [1]})
    # Without Arrow's schema only Parquet's own type tells what they are.
    pq.write_table(table, tmp_path / "t.parquet", store_schema=False)
    found = wm.sql(f"select * from t where id = '{one}' order by id", tables=tmp_path)
    assert rows(found) == [{"id": one, "n": 1}]


def test_a_budget_of_memory_spills_or_raises(tmp_path):
    text = b"x\n" + b"".join(b"%d\n" % x for x in range(2000, 0, -1))
    spilled = wm.sql("from t order by x", tables={"t": text}, memory="10kB", temp_dir=tmp_path)
    assert spilled.to_pydict() == {"x": list(range(1, 2001))}
    assert not list(tmp_path.iterdir())

    with pytest.raises(FileNotFoundError, match="a temporary file in"):
        wm.sql(
            "from t order by x desc", tables={"t": spilled}, memory=100, temp_dir=tmp_path / "no"
        )
    with pytest.raises(MemoryError, match="memory= raises it"):
        wm.sql("select row_number() over () from t a, t b", tables={"t": spilled}, memory="9MB")
