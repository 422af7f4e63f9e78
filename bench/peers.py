"""Runs one job over a delimited, JSON Lines or Parquet file with a peer.

It writes the answer, and prints the peer's version and the seconds from the start of reading
until a query's answer was in memory, or until a conversion's file was written.
"""

import argparse
import mmap
import struct
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def run_polars(job: argparse.Namespace) -> tuple[str, float]:
    import polars

    start = time.perf_counter()
    if job.file.endswith(".parquet"):
        table = polars.scan_parquet(job.file)
    elif job.file.endswith(".jsonl"):
        table = polars.scan_ndjson(job.file)
    elif job.decompressor:
        table = polars.scan_csv(subprocess.check_output([job.decompressor, "-dc", job.file]))
    else:
        table = polars.scan_csv(
            job.file, separator=job.delimiter, has_header=not job.names, new_columns=job.names
        )
    if job.query == "parquet":
        if job.where:
            table = table.filter(polars.sql_expr(job.where))
        table.sink_parquet(job.answer, compression="snappy")
    elif job.query == "taxi":
        points = polars.col("POLYLINE").str.strip_chars("[]").str.split("],[")
        table = table.filter(polars.col("POLYLINE") != "[]").select("TRIP_ID", points)
        table = table.explode("POLYLINE")
        table = table.with_columns(polars.col("POLYLINE").str.split_exact(",", 1))
        line = polars.format("{}[{}, {}]", "TRIP_ID", "field_1", "field_0")
        table = table.unnest("POLYLINE").select(line)
        table.sink_csv(job.answer, include_header=False, quote_style="never")
    else:
        if job.query == "top":
            table = table.group_by("id6").agg(polars.col("v3").top_k(2)).explode("v3")
        else:
            table = polars.SQLContext(t=table).execute(job.query)
        answer = table.collect()
        seconds = time.perf_counter() - start
        if job.query == "top":
            answer = answer.sort("v3", descending=True)
        answer.write_csv(job.answer)
        return polars.__version__, seconds
    return polars.__version__, time.perf_counter() - start


def run_duckdb(job: argparse.Namespace) -> tuple[str, float]:
    import duckdb

    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    options: dict[str, Any] = {"names": job.names} if job.names else {}
    start = time.perf_counter()
    if job.file.endswith(".parquet"):
        table = database.read_parquet(job.file)
    elif job.file.endswith(".jsonl"):
        table = database.read_json(job.file)
    else:
        table = database.read_csv(
            job.file, sep=job.delimiter, header=not job.names, na_values=job.nulls, **options
        )
    table.create_view("t")
    if job.query == "parquet":
        if job.where:
            table = table.filter(job.where)
        table.write_parquet(job.answer, compression="snappy")
    elif job.query == "taxi":
        points = "select TRIP_ID, unnest(POLYLINE::varchar[][]) as p from t"
        lines = f"select concat(TRIP_ID, '[', p[2], ', ', p[1], ']') from ({points})"
        form = "format csv, header false, quote '', use_tmp_file false"
        database.execute(f"copy ({lines}) to ? ({form})", [job.answer])
    else:
        top = "select id6, unnest(max(v3, 2)) as v3 from t group by id6"
        database.execute(f"create table answer as {top if job.query == 'top' else job.query}")
        seconds = time.perf_counter() - start
        database.table("answer").write_csv(job.answer)
        return duckdb.__version__, seconds
    return duckdb.__version__, time.perf_counter() - start


def run_rapidgzip(job: argparse.Namespace) -> tuple[str, float]:
    """Only decodes, and checks the CRC as we do."""
    import rapidgzip

    command = "import rapidgzip; rapidgzip.cli()"
    start = time.perf_counter()
    options = ["--verify", "-P", "0", "-f", "-d", "-o", job.answer, job.file]
    subprocess.run([sys.executable, "-c", command, *options], check=True, stdout=subprocess.DEVNULL)
    return rapidgzip.__version__, time.perf_counter() - start


def write_gzip(job: argparse.Namespace) -> tuple[str, float]:
    """Writes one member with zlib at level 6. To save minutes, long slices go side by side."""
    step = 32 << 20
    with open(job.file, "rb") as file:
        text = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def deflated(start: int) -> bytes:
        window = bytes(text[max(0, start - 32768) : start])
        encoder = zlib.compressobj(6, wbits=-15, zdict=window)
        ending = zlib.Z_SYNC_FLUSH if start + step < len(text) else zlib.Z_FINISH
        return encoder.compress(text[start : start + step]) + encoder.flush(ending)

    with open(job.answer, "wb") as out, ThreadPoolExecutor() as threads:
        checksum = threads.submit(zlib.crc32, text)
        out.write(bytes.fromhex("1f8b 0800 00000000 0003"))
        out.writelines(threads.map(deflated, range(0, len(text), step)))
        out.write(struct.pack("<II", checksum.result(), len(text) % 2**32))
    return zlib.ZLIB_RUNTIME_VERSION, 0.0


def check_parquet(job: argparse.Namespace) -> tuple[str, float]:
    """Fails unless PyArrow and DuckDB find in our files what DuckDB finds in the CSV."""
    import duckdb
    import pyarrow.feather
    import pyarrow.parquet

    def rows(table: Any) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    expected = duckdb.read_csv(job.file, na_values=job.nulls, sample_size=-1).fetchall()
    readings = {
        "DuckDB": duckdb.read_parquet(job.answer).fetchall(),
        "PyArrow": rows(pyarrow.parquet.read_table(job.answer)),
        "PyArrow's reader of Arrow": rows(pyarrow.feather.read_table(job.query)),
    }
    for reader, found in readings.items():
        for ours, theirs in zip(found, expected, strict=True):
            if ours != theirs:
                raise SystemExit(f"{reader} finds {ours}, and not {theirs}")
    return pyarrow.__version__, 0.0


def main() -> None:
    peers = {
        "polars": run_polars,
        "duckdb": run_duckdb,
        "pyarrow": check_parquet,
        "rapidgzip": run_rapidgzip,
        "zlib": write_gzip,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("file")
    parser.add_argument("query", help="SQL over the table t, parquet, taxi, top, or an Arrow file")
    parser.add_argument("answer", help="the file to write, or our Parquet file")
    parser.add_argument("--where", help="the rows that go to Parquet")
    parser.add_argument("--delimiter", default=",")
    parser.add_argument("--names", nargs="+", help="the columns of a file without a header")
    parser.add_argument("--nulls", nargs="+", default=[""], help="DuckDB's missing values")
    parser.add_argument("--decompressor", help="a program that pipes the file to Polars")
    job = parser.parse_args()
    print(*peers[job.peer](job))


if __name__ == "__main__":
    main()
