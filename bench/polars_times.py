"""Times Polars' streaming engine on three of the queries of `sql_times.py`.

That makes the TPC-H folder, and checks Warpmill's answers against DuckDB's.
"""

import argparse
import datetime
from pathlib import Path

import polars
from polars import col
from sql_answers import best_of


def table(folder: Path, name: str) -> polars.LazyFrame:
    return polars.scan_csv(folder / f"{name}.csv", try_parse_dates=True)


def q3(folder: Path) -> None:
    day = datetime.date(1995, 3, 15)
    customers = table(folder, "customer").filter(col("c_mktsegment") == "BUILDING")
    orders = table(folder, "orders").filter(col("o_orderdate") < day)
    items = table(folder, "lineitem").filter(col("l_shipdate") > day)
    rows = customers.join(orders, left_on="c_custkey", right_on="o_custkey")
    rows = rows.join(items, left_on="o_orderkey", right_on="l_orderkey")
    revenue = col("l_extendedprice") * (1 - col("l_discount"))
    groups = rows.group_by("o_orderkey", "o_orderdate", "o_shippriority").agg(revenue=revenue.sum())
    ranked = groups.sort("revenue", "o_orderdate", descending=[True, False])
    ranked.head(10).collect(engine="streaming")


def like(folder: Path) -> None:
    is_final = col("l_comment").str.to_lowercase().str.contains("final", literal=True)
    items = table(folder, "lineitem").filter(is_final)
    items.group_by("l_shipmode").len().collect(engine="streaming")


def many_groups(h2o: Path) -> None:
    keys = ["id1", "id2", "id3", "id4", "id5", "id6"]
    groups = polars.scan_csv(h2o).group_by(keys).agg(col("v3").sum(), polars.len())
    groups.sink_csv("/dev/null", engine="streaming")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tpch", type=Path, required=True, help="the folder of TPC-H as CSV")
    parser.add_argument("--h2o", type=Path, required=True, help="the h2o table")
    parser.add_argument("--runs", type=int, default=2, help="each time is the best of so many")
    arguments = parser.parse_args()
    jobs = {
        "q03": lambda: q3(arguments.tpch),
        "like": lambda: like(arguments.tpch),
        "100 million groups": lambda: many_groups(arguments.h2o),
    }
    print(f"\nPolars {polars.__version__}")
    for name, job in jobs.items():
        seconds, _ = best_of(arguments.runs, job)
        print(f"  {name:20}{seconds:8.2f} s", flush=True)


if __name__ == "__main__":
    main()
