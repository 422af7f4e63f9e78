"""Times the Python package beside its peers, each in a warm process, once their answers agree.

`warpmill-bench --folder FOLDER --make h2o` makes the table that the rows `arrow` and `memory`
read. The latter also takes it as Parquet.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
import warpmill as wm

Job = Callable[[], Any]


def best(runs: int, job: Job, wait: Job = lambda: None) -> tuple[Any, float]:
    """The answer, and the seconds of the best run."""
    answer, times = None, []
    for _ in range(runs):
        answer = None
        wait()
        start = time.perf_counter()
        answer = job()
        wait()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def show(row: str, ours: float, peers: dict[str, float]) -> None:
    others = (f"{name} {1e3 * one:.2f} ms ({one / ours:.1f}x)" for name, one in peers.items())
    print(f"{row:36}{1e3 * ours:10.2f} ms  ", ", ".join(others), flush=True)


def require(holds: object, row: str) -> None:
    if not holds:
        raise SystemExit(f"{row}: the answers differ")


def arrow(job: argparse.Namespace) -> None:
    import pyarrow
    import pyarrow.csv

    peers, expected = {}, None
    if job.peer_runs and importlib.util.find_spec("polars"):
        import polars

        seconds = best(job.peer_runs, lambda: polars.read_csv(job.h2o))[1]
        peers[f"Polars {polars.__version__}"] = seconds
    if job.peer_runs:
        expected, seconds = best(job.peer_runs, lambda: pyarrow.csv.read_csv(job.h2o))
        peers = {f"PyArrow {pyarrow.__version__}": seconds, **peers}

    def read(device: str) -> Any:
        return pyarrow.table(wm.read_csv(job.h2o, device=device))

    for device in job.devices:
        found, seconds = best(job.runs, partial(read, device))
        require(expected is None or found.equals(expected), "arrow")
        del found
        show(f"h2o: all columns to Arrow, {device}", seconds, peers)


def memory(job: argparse.Namespace) -> None:
    """A group-by of a PyArrow table. Polars is given its own frame before the clock starts."""
    import pyarrow.csv
    import pyarrow.parquet

    is_parquet = job.h2o.endswith(".parquet")
    table = pyarrow.parquet.read_table(job.h2o) if is_parquet else pyarrow.csv.read_csv(job.h2o)
    aggregates = "sum(v1) as a, avg(v3) as b"
    query = f"select id3, {aggregates} from t group by id3"

    peers: dict[str, float] = {}
    answers = []
    if job.peer_runs and importlib.util.find_spec("duckdb"):
        import duckdb

        database = duckdb.connect()
        database.execute("set enable_progress_bar = false")
        database.register("t", table)
        answer, seconds = best(job.peer_runs, lambda: pyarrow.table(database.sql(query)))
        peers[f"DuckDB {duckdb.__version__}"] = seconds
        answers.append(answer.sort_by("id3"))
    if job.peer_runs and importlib.util.find_spec("polars"):
        import polars

        context = polars.SQLContext(t=polars.DataFrame(table))
        answer, seconds = best(job.peer_runs, lambda: context.execute(query).collect())
        peers[f"Polars {polars.__version__}"] = seconds
        answers.append(answer.sort("id3").to_arrow())

    for device in job.devices:
        ours = partial(wm.groupby, table, "id3", aggregates, device=device)
        show(f"h2o in memory: first call, {device}", best(1, ours)[1], peers)
        found, seconds = best(job.runs, ours)
        columns = found.to_pydict()
        for answer in answers:
            expected = answer.to_pydict()
            require(columns["id3"] == expected["id3"] and columns["a"] == expected["a"], "memory")
            # The peers add doubles in no fixed order.
            require(numpy.allclose(columns["b"], expected["b"], 1e-9, 0), "memory")
        show(f"h2o in memory: by id3, {device}", seconds, peers)


def floats(job: argparse.Namespace) -> None:
    import cupy
    import torch

    torch.manual_seed(0)
    x = torch.randn(int(job.scale * 2**28), device="cuda")
    shared, q = cupy.from_dlpack(x), numpy.arange(101) / 100
    timed = partial(best, 10 * job.runs, wait=torch.cuda.synchronize)
    ordered, sorting = timed(lambda: cupy.sort(shared))
    by_sorting = {f"cupy.sort {cupy.__version__}": sorting}

    def expected(fractions: Any) -> Any:
        places = fractions * (len(x) - 1)
        lower, upper = (
            ordered[side(places).astype(int)].get().astype(float)
            for side in (numpy.floor, numpy.ceil)
        )
        return lower + (upper - lower) * (places % 1)

    for library, values in (("PyTorch", x), ("CuPy", shared)):
        found, seconds = timed(partial(wm.median, values))
        require(numpy.allclose(found.tolist(), expected(numpy.array([0.5])), 1e-12, 0), "median")
        peer = {f"torch.median {torch.__version__}": timed(x.median)[1]}
        show(f"floats: median, {library}", seconds, by_sorting | peer)

        (found, indices), seconds = timed(partial(wm.topk, values, 100))
        theirs, peer_seconds = timed(lambda: torch.topk(x, 100))
        require(found.tolist() == values[indices].tolist() == theirs.values.tolist(), "top")
        show(f"floats: top 100, {library}", seconds, {"torch.topk": peer_seconds})

        found, seconds = timed(partial(wm.quantile, values, q))
        require(numpy.allclose(found.tolist(), expected(q), 1e-12, 0), "percentiles")
        show(f"floats: 101 percentiles, {library}", seconds, by_sorting)


def first(job: argparse.Namespace) -> None:
    """The first top-k of this process. Run it twice, with the driver's cache empty at first."""
    import torch

    x = torch.randn(4096, 65536, device="cuda")
    (found, _), seconds = best(1, lambda: wm.topk(x, 50, axis=1), torch.cuda.synchronize)
    require(torch.equal(found, torch.topk(x, 50).values), "first")
    show("the first top-k", seconds, {})


def forest(job: argparse.Namespace) -> None:
    import sklearn
    from sklearn import datasets, ensemble

    rows = int(job.scale * 1_000_000)
    x, y = datasets.make_classification(
        rows * 6 // 5, 28, n_informative=20, flip_y=0.1, random_state=0
    )
    x = x.astype(numpy.float32)

    def measure(estimator: Any, runs: int) -> tuple[float, float, float]:
        _, fitting = best(runs, lambda: estimator.fit(x[:rows], y[:rows]))
        predicted, predicting = best(runs, lambda: estimator.predict(x[rows:]))
        return fitting, predicting, (predicted == y[rows:]).mean()

    peer = ensemble.ExtraTreesClassifier(random_state=0, n_jobs=-1)
    peers = {f"scikit-learn {sklearn.__version__}": measure(peer, 1)} if job.peer_runs else {}
    for device in job.devices:
        ours = measure(wm.ExtraTreesClassifier(random_state=0, device=device), job.runs)
        require(all(ours[2] > theirs[2] - 0.01 for theirs in peers.values()), "forest")
        for at, step in enumerate(("fit", "predict")):
            show(
                f"forest: {step}, {device}",
                ours[at],
                {name: one[at] for name, one in peers.items()},
            )
        print(
            f"{'forest: accuracy':36}{ours[2]:10.4f}     ",
            *(f"{one[2]:.4f}" for one in peers.values()),
        )


def main() -> None:
    rows = {"arrow": arrow, "memory": memory, "floats": floats, "first": first, "forest": forest}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=rows)
    parser.add_argument("--h2o", metavar="FILE", help="the table")
    parser.add_argument("--devices", type=lambda text: text.split(","), default=["auto"])
    parser.add_argument("--scale", type=float, default=1, help="of the floats and the forest")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer-runs", type=int, default=2, help="0 leaves out the slow peers")
    job = parser.parse_args()
    if {"arrow", "memory"} & set(job.rows) and not job.h2o:
        parser.error("the rows arrow and memory need --h2o")
    for row in job.rows:
        rows[row](job)


if __name__ == "__main__":
    main()
