"""Checks the answers of `warpmill sql` against DuckDB's, from CSV and from Parquet.

The suites are TPC-H, ClickBench, db-benchmark, and seeded random queries. Their data is made here.
"""

from __future__ import annotations

import argparse
import datetime
import decimal
import math
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow
from sql_generator import TABLES, Generator

FORMATS = ("csv", "parquet")
Row = tuple[Any, ...]
Answer = TypeVar("Answer")


@dataclass
class Case:
    name: str
    query: str
    #: The same for DuckDB, with the order of ties that Warpmill defines.
    theirs: str
    is_ordered: bool = True


def best_of(runs: int, work: Callable[[], Answer]) -> tuple[float, Answer]:
    """The seconds of the fastest run, and what the last one gave."""
    seconds = float("inf")
    for _ in range(runs):
        began = time.perf_counter()
        answer = work()
        seconds = min(seconds, time.perf_counter() - began)
    return seconds, answer


def rows_of(table: pyarrow.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def plain(value: Any) -> Any:
    """A cell without what the two programs may type differently."""
    if isinstance(value, decimal.Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return datetime.datetime.combine(value, datetime.time())
    return value


def is_same(ours: Any, theirs: Any) -> bool:
    numbers = (int, float)
    has_float = isinstance(ours, float) or isinstance(theirs, float)
    if has_float and isinstance(ours, numbers) and isinstance(theirs, numbers):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return bool(ours == theirs)


def sort_key(row: Row) -> list[str]:
    return [f"{cell + 0.0:.6f}" if isinstance(cell, int | float) else repr(cell) for cell in row]


def difference(ours: list[Row], theirs: list[Row], is_ordered: bool) -> str | None:
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, but DuckDB has {len(theirs)}"
    ours = [tuple(map(plain, row)) for row in ours]
    theirs = [tuple(map(plain, row)) for row in theirs]
    if not is_ordered:
        ours.sort(key=sort_key)
        theirs.sort(key=sort_key)
    for own, other in zip(ours, theirs, strict=True):
        if len(own) != len(other) or not all(map(is_same, own, other)):
            return f"{own}, but DuckDB has {other}"
    return None


class Suite:
    """Tables in DuckDB, and the same as files."""

    def __init__(self, arguments: argparse.Namespace, name: str) -> None:
        self.arguments = arguments
        self.name = name
        self.folder: Path = arguments.folder / name
        self.database = duckdb.connect()
        for extension in FORMATS:
            (self.folder / extension).mkdir(parents=True, exist_ok=True)

    def add(self, table: str, query: str) -> None:
        self.database.execute(f"create table {table} as {query}")
        for extension in FORMATS:
            path = self.folder / extension / f"{table}.{extension}"
            self.database.execute(f"copy {table} to '{path}'")

    def fault(
        self, case: Case, extension: str, device: str, theirs: list[Row], spills: bool
    ) -> str | None:
        command = [self.arguments.warpmill, "sql", case.query, "--to", "arrow", "--quiet"]
        command += ["--tables", str(self.folder / extension), "--device", device]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode != 0:
            return done.stderr.decode().strip()
        if spills:
            # With a budget far below the size of the tables, every operator spills.
            memory = sum(path.stat().st_size for path in (self.folder / "csv").iterdir()) // 8
            again = subprocess.run(
                [*command, f"--memory={memory}"], capture_output=True, check=False
            )
            if again.stdout != done.stdout:
                return f"--memory {memory} gives other bytes. {again.stderr.decode().strip()}"
        table = pyarrow.ipc.open_file(done.stdout).read_all()
        return difference(rows_of(table), theirs, case.is_ordered)

    def check(self, cases: list[Case]) -> int:
        """Tells of each wrong answer, and gives their count."""
        faults = 0
        with_rows = 0
        refused = 0
        for number, case in enumerate(cases):
            try:
                theirs = self.database.execute(case.theirs).fetchall()
            except (duckdb.SerializationException, duckdb.NotImplementedException):
                # It cannot plan some subqueries within windows.
                refused += 1
                continue
            with_rows += bool(theirs)
            for extension in FORMATS:
                spills = extension == FORMATS[number % len(FORMATS)]
                for device in self.arguments.devices.split(","):
                    if fault := self.fault(case, extension, device, theirs, spills):
                        print(f"{case.name}, {extension}, {device}: {fault}\n    {case.query}")
                        faults += 1
        counts = f"{len(cases)} queries, {with_rows} with rows, {refused} that DuckDB refuses"
        print(f"{self.name}: {counts}, {faults} wrong answers")
        return faults


def tpch(arguments: argparse.Namespace) -> int:
    suite = Suite(arguments, "tpch")
    made = suite.folder / "made"
    command = [arguments.tpchgen, "parquet", "--scale-factor", "0.02", "--output-dir", str(made)]
    subprocess.run(command, check=True, capture_output=True)
    for path in sorted(made.iterdir()):
        suite.add(path.stem, f"from '{path}'")
    paths = sorted((arguments.queries / "tpch").glob("*.sql"))
    return suite.check([Case(path.stem, path.read_text(), path.read_text()) for path in paths])


def hits_column(name: str, kind: str) -> str:
    """A column of ClickBench's table, with the values that its queries look for."""

    def one_of(*values: str) -> str:
        return f"[{', '.join(values)}][1 + (hash(i, '{name}') % {len(values)})::int]"

    number = f"(hash(i, '{name}', 1) % 3000)"
    special = {
        "WatchID": "hash(i % 150000) // 2",
        "UserID": one_of("435090932899640449", *[f"hash({number}) // 2"] * 49),
        "CounterID": one_of(*["62"] * 9, number),
        "URLHash": one_of("2868770270353813622", f"{number}"),
        "RefererHash": one_of("3594120000172545465", f"{number}"),
        "TraficSourceID": one_of("-1", "6", "2"),
        "EventDate": f"date '2013-06-29' + ({number} % 35)::int",
        "EventTime": "timestamp '2013-07-01' + to_seconds(hash(i) % 400000)",
        "URL": one_of(*[f"'http://example.org/' || {number}"] * 3, "'http://a.google.com'"),
        "Referer": one_of(*[f"'https://www.example.org/' || {number}"] * 9, "'a google b'"),
        "Title": one_of(f"'Title ' || {number}", f"'Title ' || {number}", "'On Google'"),
        "SearchPhrase": f"'phrase ' || {number}",
        "WindowClientWidth": f"{number} % 150",
        "WindowClientHeight": f"{number} % 150",
    }
    if name in special:
        value = special[name]
    elif name.startswith("Is") or name in ("DontCountHits", "AdvEngineID", "SearchEngineID"):
        value = one_of(*["0"] * 7, "1")
    elif "INT" in kind:
        value = f"{number} % 40"
    elif kind == "TIMESTAMP":
        value = "timestamp '2013-07-01'"
    else:
        value = one_of("'a'", "'bé'", "'c, d'")
    return f"({value})::{kind} as {name}"


def with_defined_ties(query: str) -> str:
    """Warpmill's groups tie by their keys, and its rows by their place in the input."""
    query = query.rstrip(";")
    keys = re.search(r"GROUP BY (.*?)( HAVING| ORDER| LIMIT|$)", query)
    if not keys and "ORDER BY" not in query:
        return query
    start, limit, rest = query.partition(" LIMIT")
    joint = ", " if "ORDER BY" in query else " ORDER BY "
    return start + joint + (keys[1] if keys else "rowid") + limit + rest


def clickbench(arguments: argparse.Namespace) -> int:
    suite = Suite(arguments, "clickbench")
    folder = arguments.queries / "clickbench"
    columns = re.findall(r"^ +(\w+) (\w+)", (folder / "create.sql").read_text(), re.MULTILINE)
    values = [hits_column(name, kind.upper()) for name, kind in columns if name != "PRIMARY"]
    suite.add("hits", f"select {', '.join(values)} from range(160000) as t(i)")
    queries = (folder / "queries.sql").read_text().splitlines()
    numbered = enumerate(queries, start=1)
    return suite.check([Case(f"q{at}", own, with_defined_ties(own)) for at, own in numbered])


H2O_QUERIES = [
    "select id1, sum(v1) from g group by id1",
    "select id1, id2, sum(v1) from g group by id1, id2",
    "select id3, sum(v1), avg(v3) from g group by id3",
    "select id4, avg(v1), avg(v2), avg(v3) from g group by id4",
    "select id6, sum(v1), sum(v2), sum(v3) from g group by id6",
    "select id4, id5, quantile_cont(v3, 0.5), stddev(v3) from g group by id4, id5",
    "select id3, max(v1) - min(v2) from g group by id3",
    """select id6, v3 from (select id6, v3, row_number() over (partition by id6 order by v3 desc)
       as place from g where v3 is not null) where place <= 2""",
    "select id2, id4, pow(corr(v1, v2), 2) from g group by id2, id4",
    "select id1, id2, id3, id4, id5, id6, sum(v3), count(*) from g group by all",
    "select x.*, small.id4 as small_id4, v2 from x join small using (id1)",
    "select x.*, medium.id1, medium.id4, medium.id5, v2 from x join medium using (id2)",
    "select x.*, medium.id1, medium.id4, medium.id5, v2 from x left join medium using (id2)",
    "select x.*, medium.id1, medium.id2, medium.id4, v2 from x join medium using (id5)",
    "select x.*, big.id1, big.id2, big.id4, big.id5, big.id6, v2 from x join big using (id3)",
]


def h2o(arguments: argparse.Namespace) -> int:
    def below(count: int, salt: str) -> str:
        return f"(hash(i, '{salt}') % {count})::int"

    suite = Suite(arguments, "db-benchmark")
    rows = "from range(8000) as t(i)"
    texts = [f"'id' || {below(count, name)} as {name}" for name, count in (("id1", 9), ("id2", 9))]
    texts.append(f"'id' || {below(800, 'id3')} as id3")
    counts = {"id4": 9, "id5": 9, "id6": 800, "v1": 5, "v2": 15}
    numbers = [f"{below(count, name)} as {name}" for name, count in counts.items()]
    value = f"nullif({below(10**8, 'v')}, 7) / 1e6"
    suite.add("g", f"select {', '.join(texts + numbers)}, {value} as v3 {rows}")

    keys = f"{below(9, 'a')} as id1, {below(90, 'b')} as id2"
    names = "'id' || id1 as id4, 'id' || id2 as id5, 'id' || id3 as id6"
    suite.add("x", f"select {keys}, (i * 7) % 8000 as id3, {names}, {value} as v1 {rows}")
    suite.add("big", f"select {keys}, i + 800 as id3, {names}, {value} as v2 {rows}")
    suite.add(
        "medium",
        "select id1, id3 - 790 as id2, id4, 'id' || (id3 - 790) as id5, v2 from big limit 90",
    )
    suite.add("small", "select id2 - 9 as id1, 'id' || (id2 - 9) as id4, v2 from medium limit 9")
    numbered = enumerate(H2O_QUERIES, start=1)
    return suite.check([Case(f"q{at}", own, own, is_ordered=False) for at, own in numbered])


def random_cases(first_seed: int, count: int) -> Iterator[Case]:
    for seed in range(first_seed, first_seed + count):
        query, is_ordered = Generator(random.Random(seed)).query()
        yield Case(f"seed {seed}", query, query, is_ordered)


def generated(arguments: argparse.Namespace) -> int:
    suite = Suite(arguments, "generated")
    for table, query in TABLES.items():
        suite.add(table, query)
    return suite.check(list(random_cases(arguments.seed, arguments.count)))


def main() -> None:
    suites = {"tpch": tpch, "clickbench": clickbench, "h2o": h2o, "generated": generated}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--warpmill", required=True, help="the program")
    parser.add_argument("--folder", type=Path, required=True, help="where the data goes")
    parser.add_argument("--queries", type=Path, help="the folder of TPC-H's and ClickBench's")
    parser.add_argument("--tpchgen", default="tpchgen-cli", help="the maker of TPC-H's data")
    parser.add_argument("--devices", default="cpu", help="with commas between them")
    parser.add_argument("--seed", type=int, default=0, help="that of the first random query")
    parser.add_argument("--count", type=int, default=300, help="how many of those there are")
    arguments = parser.parse_args()
    faults = [suites[name](arguments) for name in arguments.suites]
    sys.exit(1 if any(faults) else 0)


if __name__ == "__main__":
    main()
