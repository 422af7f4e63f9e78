"""Times Shapley values beside shap's on the same trees, and one row's prediction beside scikit-learn's."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from os import sched_getaffinity
from typing import Any

import numpy
import shap
import sklearn
import warpmill as wm
from sklearn.datasets import make_regression


def timed(job: Callable[[], Any], runs: int = 1) -> tuple[Any, float]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    job = parser.parse_args()
    x, y = make_regression(100_000 + job.rows, 28, n_informative=20, noise=10, random_state=0)
    forest = wm.ExtraTreesRegressor(max_depth=12, random_state=0).fit(x[job.rows :], y[job.rows :])
    rows = x[: job.rows]

    on_cpu, cpu_seconds = timed(lambda: forest.set_params(device="cpu").shap_values(rows), 3)
    # shap works on one core, so each core gets a share of the rows.
    explainer = shap.TreeExplainer(forest)
    cores = len(sched_getaffinity(0))
    with ProcessPoolExecutor(cores) as pool:
        parts = numpy.array_split(rows, cores)
        theirs, peer = timed(lambda: numpy.vstack(list(pool.map(explainer.shap_values, parts))))
    ours, seconds = timed(lambda: forest.set_params(device="auto").shap_values(rows), 5)
    numpy.testing.assert_array_equal(ours, on_cpu)
    numpy.testing.assert_allclose(ours, theirs, atol=1e-8)
    print(f"Shapley values: auto {seconds:.3g} s, {cores} cores {cpu_seconds:.3g} s", end=", ")
    print(f"shap {shap.__version__} {peer:.3g} s")

    twin = forest.to_sklearn()
    _, seconds = timed(lambda: forest.predict(rows[:1]), 200)
    _, peer = timed(lambda: twin.predict(rows[:1]), 200)
    print(
        f"One row: {1e3 * seconds:.2g} ms, scikit-learn {sklearn.__version__} {1e3 * peer:.2g} ms"
    )


if __name__ == "__main__":
    main()
