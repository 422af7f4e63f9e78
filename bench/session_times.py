"""Times a `Session` beside DuckDB, each on its own tables in this process, and checks the answers.

Each time is the best of some runs, until the rows are in the host's memory as Arrow.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow
import warpmill
from sql_answers import best_of, difference, rows_of, with_defined_ties

SMALL = "select n_regionkey, count(*) from nation where n_nationkey > 3 group by 1"


# In the session `few` has 1 byte to a row, `many` and `single` have 4, and the others 8.
FACTS = """select (hash(i, 1) % 100)::bigint as few, (hash(i, 2) % 1000000)::bigint as many,
           (hash(i, 3) >> 30)::bigint as amount, (hash(i, 4) >> 11) / 2 ** 53 as ratio,
           (hash(i, 5) % 1000000 / 1000)::float as single"""
OPERATORS = {
    "filter": ("select count(*) from facts where amount < 170000000", 8),
    "evaluate": ("select max(amount * 3 + many) from facts", 12),
    "sum": ("select sum(amount) from facts", 8),
    "doubles": ("select sum(ratio) from facts", 8),
    "float32": ("select sum(single) from facts", 4),
    "groups": ("select few, sum(amount) from facts group by 1", 9),
    "many": ("select many, sum(amount) as s from facts group by 1 order by s limit 9", 12),
    "distinct": ("select count(distinct many) from facts", 4),
    "join": ("select sum(weight) from facts join names on many = key", 4),
    "top": ("select amount from facts order by amount desc limit 9", 8),
    "sort": ("select amount from facts order by amount offset {offset}", 8),
}
"""A query that is nearly all one operator, and the bytes that it must read for a row."""


def skewed(count: int, salt: str) -> str:
    """A number below `count`. The least tenth of those is in almost half of all rows."""
    return f"floor({max(count, 2)} * pow(hash(i, '{salt}') / 2 ** 64, 3))::bigint"


def share(percent: float, salt: str, value: str, otherwise: str) -> str:
    return f"if(hash(i, '{salt}', 1) % 10000 < {percent * 100}, {value}, {otherwise})"


def hits_columns(rows: int) -> dict[str, str]:
    """ClickBench's columns that its queries read, with about as many different values to a row."""

    def url(salt: str) -> str:
        page = skewed(rows // 4, salt)
        site = f"if({page} % 5000 = 77, 'maps.google.com', 'www.site' || hash({page}) % 9000 || '.org')"
        return f"'https://' || {site} || '/catalog/item/' || {page} || '?session=' || md5({page}::text)"

    title = skewed(rows // 8, "title")
    brand = f"if({title} % 3000 = 7, 'Google', 'Газета')"
    phrase = f"'купить ' || hash({skewed(rows // 5, 'phrase')})"
    return {
        "WatchID": "hash(i) // 2",
        "UserID": share(0.01, "u", "435090932899640449", f"hash({skewed(rows // 4, 'user')}) // 2"),
        "ClientIP": f"hash({skewed(rows // 8, 'user')}) % 2000000000 + 9",
        "CounterID": share(1, "counter", "62", skewed(6500, "counter")),
        "RegionID": skewed(9000, "region"),
        "EventTime": "timestamp '2013-07-02' + to_seconds(hash(i, 't') % 2500000)",
        "EventDate": "timestamp '2013-07-02' + to_seconds(hash(i, 't') % 2500000)",
        "URL": url("url"),
        "Referer": share(80, "referer", url("referer"), "''"),
        "Title": f"'Новости и статьи № ' || {title} || ' – ' || {brand}",
        "SearchPhrase": share(13, "phrase", phrase, "''"),
        "MobilePhoneModel": share(6, "phone", f"'model ' || {skewed(160, 'phone')}", "''"),
        "MobilePhone": share(6, "phone", skewed(40, "phone"), "0"),
        "SearchEngineID": share(13, "phrase", skewed(90, "engine"), "0"),
        "AdvEngineID": share(0.6, "adv", f"1 + {skewed(18, 'adv')}", "0"),
        "TraficSourceID": f"{skewed(10, 'source')} - 1",
        "URLHash": share(9, "uh", "2868770270353813622", f"hash({skewed(rows // 4, 'url')}) // 2"),
        "RefererHash": share(9, "rh", "3594120000172545465", "hash(i, 'referer') // 2"),
        "ResolutionWidth": f"1024 + {skewed(1500, 'width')}",
        "WindowClientWidth": f"900 + {skewed(1000, 'width')}",
        "WindowClientHeight": f"500 + {skewed(600, 'height')}",
        **{
            name: share(7, name, "1", "0")
            for name in ("IsRefresh", "IsLink", "IsDownload", "DontCountHits")
        },
    }


def write_rows(path: Path, select: str, rows: int) -> None:
    """Writes so many rows of expressions over their numbers `i`."""
    # Only a file of several row groups is read on all threads.
    numbers = path.with_suffix(".numbers")
    duckdb.execute(f"copy (from range({rows}) as t(i)) to '{numbers}' (format parquet)")
    duckdb.execute(f"copy ({select} from read_parquet('{numbers}')) to '{path}'")
    numbers.unlink()


def make_hits(path: Path, schema: str, rows: int) -> None:
    special = hits_columns(rows)
    values = []
    for name, kind in re.findall(r"^ +(\w+) (\w+)", schema, re.MULTILINE):
        plain = "timestamp '2013-07-01'" if kind.upper() == "TIMESTAMP" else "i % 7"
        if name != "PRIMARY":
            values.append(f"({special.get(name, plain)})::{kind} as {name}")
    write_rows(path, f"select {', '.join(values)}", rows)


class Contest:
    """The tables of a folder, in a session and in DuckDB."""

    def __init__(self, session: warpmill.Session, folder: Path, runs: int) -> None:
        self.session = session
        self.database = duckdb.connect()
        self.runs = runs
        statements = [f"create table {path.stem} as from '{path}'" for path in folder.iterdir()]
        self.print_row("load", self.times("; ".join(statements), 1)[0])

    def ask_duckdb(self, query: str) -> pyarrow.Table:
        rows = self.database.sql(query)
        return pyarrow.table({}) if rows is None else rows.to_arrow_table()

    def times(self, query: str, runs: int) -> tuple[tuple[float, float], pyarrow.Table]:
        ours, answer = best_of(runs, lambda: pyarrow.table(self.session.sql(query)))
        theirs, _ = best_of(runs, lambda: self.ask_duckdb(query))
        return (ours, theirs), answer

    @staticmethod
    def print_row(name: str, seconds: tuple[float, float]) -> None:
        ours, theirs = seconds
        print(
            f"  {name:8}{1000 * ours:10.1f} ms{1000 * theirs:10.1f} ms{theirs / ours:8.1f}",
            flush=True,
        )

    def check_and_time(
        self, name: str, query: str, for_check: Callable[[str], str]
    ) -> tuple[float, float]:
        """`for_check` makes a query for DuckDB that has only one right answer."""
        seconds, answer = self.times(query, self.runs)
        expected = self.database.execute(for_check(query)).fetchall()
        if fault := difference(rows_of(answer), expected, is_ordered=False):
            print(f"  {name} differs: {fault}")
        self.print_row(name, seconds)
        return seconds

    def run(self, queries: dict[str, str], for_check: Callable[[str], str]) -> None:
        ours = 0.0
        theirs = 0.0
        for name, query in queries.items():
            seconds = self.check_and_time(name, query, for_check)
            ours += seconds[0]
            theirs += seconds[1]
        self.print_row(f"all {len(queries)}", (ours, theirs))


def tpch(arguments: argparse.Namespace, session: warpmill.Session) -> None:
    folder = arguments.folder / f"tpch-{arguments.scale}-parquet"
    if not folder.exists():
        command = [arguments.tpchgen, "parquet", f"--scale-factor={arguments.scale}"]
        subprocess.run([*command, f"--output-dir={folder}"], check=True, capture_output=True)
    contest = Contest(session, folder, arguments.runs)
    paths = sorted((arguments.queries / "tpch").glob("*.sql"))
    contest.run({path.stem: path.read_text() for path in paths}, str)
    contest.print_row("small", contest.times(SMALL, 20)[0])


def clickbench(arguments: argparse.Namespace, session: warpmill.Session) -> None:
    folder = arguments.folder / f"hits-{arguments.scale}"
    given = arguments.queries / "clickbench"
    if not folder.exists():
        folder.mkdir(parents=True)
        rows = int(float(arguments.scale) * 2_000_000)
        make_hits(folder / "hits.parquet", (given / "create.sql").read_text(), rows)
    lines = (given / "queries.sql").read_text().splitlines()
    queries = {f"q{at:02}": query for at, query in enumerate(lines, start=1)}
    Contest(session, folder, arguments.runs).run(queries, with_defined_ties)


def operators(arguments: argparse.Namespace, session: warpmill.Session) -> None:
    """Also prints how fast each reads its columns, to compare with the speed of device memory."""
    rows = int(float(arguments.scale) * 20_000_000)
    folder = arguments.folder / f"operators-{arguments.scale}"
    if not folder.exists():
        folder.mkdir(parents=True)
        names = "select range as key, range % 7 as weight from range(1000000)"
        duckdb.execute(f"copy ({names}) to '{folder}/names.parquet'")
        write_rows(folder / "facts.parquet", FACTS, rows)
    contest = Contest(session, folder, arguments.runs)
    for name, (query, row_bytes) in OPERATORS.items():
        seconds = contest.check_and_time(name, query.format(offset=rows - 9), str)
        print(f"  {'':8}{rows * row_bytes / seconds[0] / 1e9:10.0f} GB/s")


def main() -> None:
    suites = {"tpch": tpch, "clickbench": clickbench, "operators": operators}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--folder", type=Path, required=True, help="where the data is kept")
    parser.add_argument("--queries", type=Path, required=True, help="the folder of the suites'")
    parser.add_argument("--tpchgen", default="tpchgen-cli", help="the maker of TPC-H's data")
    parser.add_argument("--scale", default="10", help="10 gives ClickBench 20 million rows")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--runs", type=int, default=3, help="each time is the best of so many")
    arguments = parser.parse_args()
    for name in arguments.suites:
        print(f"\n{name} at scale {arguments.scale}: Warpmill, DuckDB, their ratio")
        with warpmill.Session(device=arguments.device) as session:
            suites[name](arguments, session)


if __name__ == "__main__":
    main()
