"""Times `warpmill sql` beside DuckDB on TPC-H, on h2o and on everyday questions.

It checks the answers of TPC-H and of the everyday questions against DuckDB, or else against the first device.
Warpmill is timed as a whole process, and DuckDB in this one. The devices `warm` and `session` are
`warpmill.sql` and a `Session`, also in this one. The latter opens the GPU, so `warm` has that open if it comes
after. The row `cliffs` times Warpmill beside itself, with one hot key and with a quarter of the memory.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import pyarrow
from sql_answers import Row, best_of, difference, rows_of

if TYPE_CHECKING:
    from warpmill import Session

# A process that takes longer runs once.
LONG_SECONDS = 2.0
LIKE = """select l_shipmode, count(*) from lineitem where lower(l_comment) like '%final%'
          group by 1 order by 1"""
H2O = {
    "sorted by v3": "select * from h2o order by v3",
    "the ten largest v3": "select * from h2o order by v3 desc limit 10",
    "distinct id1, id4": "select distinct id1, id4 from h2o",
    "100 million groups": "select id1, id2, id3, id4, id5, id6, sum(v3), count(*) from h2o group by all",
}
# Each row has a key among a million, and another that is 0 in half of all rows.
FACTS = """select range as id, (hash(range) % 1000000)::bigint as even,
           if(range % 2 = 0, 0, even) as hot from range({rows})"""
CLIFFS = {
    "a group-by": "select {key}, sum(id) from facts group by 1",
    "a join": "select count(*), sum(id * weight) from facts join names on {key} = key",
    "a sort": "select id from facts order by {key}",
    "many groups": "select id, sum({key}) from facts group by 1",
    "medians": "select {key} % 100, median(id) from facts group by 1",
}
# Visits to a shop, and questions of them that the other benchmarks do not ask.
VISITS = """select range as id, (hash(range, 1) % 100)::int as shop, (hash(range, 2) % 5)::int as stars,
            (hash(range, 3) % 100000000) / 1e6 as amount, md5(range::text) as note,
            timestamp '2024-01-01' + to_seconds((hash(range, 4) % 30000000)::bigint) as time,
            'https://example.org/item/' || hash(range, 5) % 2000 as url from range({rows})"""
EVERYDAY = {
    "the first rows": "from visits order by amount desc, id limit 10",
    "a late page": "from visits limit 10 offset 1000000",
    "distinct": "select distinct shop, stars from visits",
    "arg_max": "select shop, arg_max(id, amount) from visits group by 1",
    "mode": "select shop, mode(stars) from visits group by 1",
    "strftime": "select strftime(time, '%Y-%m'), count(*) from visits group by 1",
    "regexp_extract": "select regexp_extract(url, 'item/(.)', 1), count(*) from visits group by 1",
    # DuckDB's pick depends on its threads, so only what all URLs share is compared.
    "any_value": "select shop, left(any_value(url), 5), sum(stars) from visits group by 1",
    "two keys": "select shop, stars, count(*) from visits group by all",
    "months": "select date_trunc('month', time), count(*) from visits group by 1",
    "long keys": "select url, count(*) from visits group by 1",
    "a sum of a case": "select shop, sum(if(stars > 2, amount, 0)) from visits group by 1",
    "the latest rows": "select id from visits"
    " qualify row_number() over (partition by shop order by time desc, id) = 1",
    "a group's share": "select max(share) from"
    " (select amount / sum(amount) over (partition by shop) as share from visits)",
    "a running median": "select max(middle) from"
    " (select median(amount) over (partition by shop order by id) as middle from visits)",
}


def ours(arguments: argparse.Namespace, words: list[str], device: str) -> tuple[float, bytes]:
    """The median seconds of a process's runs, and its output.

    Linux may finish closing the GPU after a process has ended, and the next one then waits for that. So the
    best of some runs would often be one that has left its closing to another.
    """
    command = [arguments.warpmill, *words, "--quiet", "--device", device]
    times = []
    for _ in range(arguments.runs):
        began = time.perf_counter()
        output = subprocess.check_output(command)
        times.append(time.perf_counter() - began)
        if times[0] > LONG_SECONDS:
            break
    return statistics.median(times), output


def seconds_on_each_device(arguments: argparse.Namespace, words: list[str]) -> list[float]:
    """Times a command whose output is discarded."""
    discarding = [*words, "--output=/dev/null"]
    return [ours(arguments, discarding, device)[0] for device in arguments.devices]


def digest_of(command: list[str]) -> bytes:
    """The hash of a command's output, which may be too large to hold."""
    digest = hashlib.sha256()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        while piece := process.stdout.read(1 << 20):
            digest.update(piece)
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    return digest.digest()


def check_within_gpu_memory(arguments: argparse.Namespace, words: list[str]) -> None:
    """With `--gpu-memory`, a command must write on the GPU just what it does on the CPU."""
    if arguments.gpu_memory is None:
        return
    command = [arguments.warpmill, *words, "--quiet"]
    on_cpu = digest_of([*command, "--device=cpu"])
    on_gpu = digest_of([*command, "--device=gpu", f"--gpu-memory={arguments.gpu_memory}"])
    if on_gpu != on_cpu:
        raise SystemExit(f"{command} writes other bytes with less GPU memory")


@functools.cache
def open_session() -> Session:
    import warpmill

    return warpmill.Session()


def answer(
    arguments: argparse.Namespace, query: str, folder: Path, device: str
) -> tuple[float, pyarrow.Table]:
    if device not in ("warm", "session"):
        words = ["sql", query, f"--tables={folder}", "--to=arrow"]
        seconds, output = ours(arguments, words, device)
        return seconds, pyarrow.ipc.open_file(output).read_all()

    import warpmill

    run = open_session().sql if device == "session" else warpmill.sql
    return best_of(arguments.runs, lambda: pyarrow.table(run(query, tables=folder)))


def print_row(name: str, seconds: list[float]) -> None:
    print(f"  {name:20}" + "".join(f"{own:8.3f} s" for own in seconds), flush=True)


def print_heading(title: str, devices: list[str], has_peer: bool = False) -> None:
    names = [*devices, "DuckDB"] if has_peer else devices
    print(f"\n{title}\n  {'':20}" + "".join(f"{name:>10}" for name in names))


def theirs(
    arguments: argparse.Namespace, database: duckdb.DuckDBPyConnection, query: str
) -> tuple[float, list[Row]]:
    return best_of(arguments.runs, lambda: database.execute(query).fetchall())


def compare(arguments: argparse.Namespace, folder: Path, queries: dict[str, str]) -> list[float]:
    """Checks and times queries of a folder's tables. It gives the total of each column."""
    database = duckdb.connect()
    for path in folder.iterdir():
        database.execute(f"create view {path.stem} as from '{path}'")
    all_seconds = []
    for name, query in queries.items():
        answers = [answer(arguments, query, folder, device) for device in arguments.devices]
        check_within_gpu_memory(arguments, ["sql", query, f"--tables={folder}"])
        seconds = [own for own, _ in answers]
        tables = [rows_of(table) for _, table in answers]
        expected = tables[0]
        if arguments.peer:
            their_seconds, expected = theirs(arguments, database, query)
            seconds.append(their_seconds)
        for device, rows in zip(arguments.devices, tables, strict=True):
            # Rows that tie may come in any order.
            if fault := difference(rows, expected, is_ordered=False):
                print(f"  {name} on {device} differs: {fault}")
        print_row(name, seconds)
        all_seconds.append(seconds)
    return [sum(column) for column in zip(*all_seconds, strict=True)]


def tpch(arguments: argparse.Namespace, extension: str) -> None:
    folder = arguments.folder / f"tpch-{arguments.scale}-{extension}"
    if not folder.exists():
        command = [arguments.tpchgen, extension, f"--scale-factor={arguments.scale}"]
        subprocess.run([*command, f"--output-dir={folder}"], check=True, capture_output=True)
    queries = {path.stem: path.read_text() for path in sorted(arguments.queries.glob("*.sql"))}
    print_heading(
        f"TPC-H at scale {arguments.scale} from {extension}", arguments.devices, arguments.peer
    )
    print_row(f"all {len(queries)}", compare(arguments, folder, queries))
    compare(arguments, folder, {"like": LIKE})


def everyday(arguments: argparse.Namespace) -> None:
    rows = int(float(arguments.scale) * 5_000_000)
    folder = arguments.folder / f"everyday-{arguments.scale}"
    if not folder.exists():
        folder.mkdir(parents=True)
        duckdb.execute(f"copy ({VISITS.format(rows=rows)}) to '{folder}/visits.parquet'")
    print_heading(f"{rows} visits from Parquet", arguments.devices, arguments.peer)
    compare(arguments, folder, EVERYDAY)


def h2o(arguments: argparse.Namespace) -> None:
    database = duckdb.connect()
    database.execute(f"create view h2o as from read_csv('{arguments.h2o}')")

    def time_row(name: str, words: list[str], their_statement: str) -> None:
        seconds = seconds_on_each_device(arguments, words)
        check_within_gpu_memory(arguments, words)
        if arguments.peer:
            their_seconds, _ = theirs(arguments, database, their_statement)
            seconds.append(their_seconds)
        print_row(name, seconds)

    print_heading("h2o, to CSV that is discarded", arguments.devices, arguments.peer)
    for name, query in H2O.items():
        words = ["sql", query, f"--table=h2o={arguments.h2o}"]
        time_row(name, words, f"copy ({query}) to '/dev/null' (format csv, use_tmp_file false)")
    time_row("stats", ["stats", str(arguments.h2o)], "summarize h2o")


def memory_on_cpu(arguments: argparse.Namespace, words: list[str]) -> int:
    """The most bytes of memory that a command takes without the GPU."""
    command = [arguments.warpmill, *words, "--quiet", "--device=cpu", "--output=/dev/null"]
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return usage.ru_maxrss * 1024


def memory_on_gpu(arguments: argparse.Namespace, words: list[str]) -> int:
    """The most bytes that any step of a query takes there."""
    command = [arguments.warpmill, *words, "-v", "--device=gpu", "--output=/dev/null"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return 10**6 * max(map(int, re.findall(r"gpu: .*, memory (\d+) MB", said)), default=0)


def cliffs(arguments: argparse.Namespace) -> None:
    rows = int(float(arguments.scale) * 10_000_000)
    folder = arguments.folder / f"cliffs-{arguments.scale}"
    if not folder.exists():
        folder.mkdir(parents=True)
        names = "select range as key, range % 7 as weight from range(1000000)"
        duckdb.execute(f"copy ({FACTS.format(rows=rows)}) to '{folder}/facts.parquet'")
        duckdb.execute(f"copy ({names}) to '{folder}/names.parquet'")
    tables = f"--tables={folder}"
    for name, query in CLIFFS.items():
        even = ["sql", query.format(key="even"), tables]
        hot = ["sql", query.format(key="hot"), tables]
        cases = {
            "even keys": even,
            "one hot key": hot,
            "less memory": [*even, f"--memory={memory_on_cpu(arguments, even) // 4}"],
        }
        if "gpu" in arguments.devices and (used := memory_on_gpu(arguments, even)):
            cases["less GPU memory"] = [*even, f"--gpu-memory={used // 4}"]
        print_heading(f"{rows} rows: {name}", arguments.devices)
        for case, words in cases.items():
            print_row(case, seconds_on_each_device(arguments, words))
        check_within_gpu_memory(arguments, even)
        check_within_gpu_memory(arguments, hot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=["csv", "parquet", "h2o", "everyday", "cliffs"])
    parser.add_argument("--warpmill", required=True, help="the program")
    parser.add_argument("--folder", type=Path, help="where TPC-H's data is kept")
    parser.add_argument("--queries", type=Path, help="the folder of TPC-H's queries")
    parser.add_argument("--tpchgen", default="tpchgen-cli", help="the maker of TPC-H's data")
    parser.add_argument("--scale", default="10", help="TPC-H's scale factor")
    parser.add_argument("--h2o", type=Path, help="the file from `cargo xtask bench --make h2o`")
    parser.add_argument("--devices", nargs="+", default=["auto", "cpu"])
    parser.add_argument(
        "--runs", type=int, default=1, help="a process has their median, a call their best"
    )
    parser.add_argument(
        "--gpu-memory", help="also check that the GPU gives the same bytes within this"
    )
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="leave DuckDB out")
    arguments = parser.parse_args()
    for row in arguments.rows:
        if row == "h2o":
            h2o(arguments)
        elif row == "everyday":
            everyday(arguments)
        elif row == "cliffs":
            cliffs(arguments)
        else:
            tpch(arguments, row)


if __name__ == "__main__":
    main()
