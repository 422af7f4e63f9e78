"""Runs one SQL query over a delimited file with a peer.

It writes the answer as CSV, and prints the peer's version and the seconds from the start of
reading until the answer was in memory.
"""

import argparse
import time
from typing import Any


def run_polars(job: argparse.Namespace) -> tuple[str, float]:
    import polars

    start = time.perf_counter()
    table = polars.scan_csv(
        job.file,
        separator=job.delimiter,
        has_header=not job.names,
        new_columns=job.names,
    )
    answer = polars.SQLContext(t=table).execute(job.query).collect()
    seconds = time.perf_counter() - start
    answer.write_csv(job.answer)
    return polars.__version__, seconds


def run_duckdb(job: argparse.Namespace) -> tuple[str, float]:
    import duckdb

    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    options: dict[str, Any] = {"names": job.names} if job.names else {}
    start = time.perf_counter()
    table = database.read_csv(
        job.file, sep=job.delimiter, header=not job.names, na_values=job.nulls, **options
    )
    table.create_view("t")
    database.execute(f"create table answer as {job.query}")
    seconds = time.perf_counter() - start
    database.table("answer").write_csv(job.answer)
    return duckdb.__version__, seconds


def main() -> None:
    peers = {"polars": run_polars, "duckdb": run_duckdb}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("file")
    parser.add_argument("query", help="SQL over the table t")
    parser.add_argument("answer", help="the CSV file to write")
    parser.add_argument("--delimiter", default=",")
    parser.add_argument("--names", nargs="+", help="the columns of a file without a header")
    parser.add_argument("--nulls", nargs="+", default=[""], help="DuckDB's missing values")
    job = parser.parse_args()
    print(*peers[job.peer](job))


if __name__ == "__main__":
    main()
