"""Selects from a raw file of numbers with NumPy, CuPy or PyTorch.

`check` fails unless our quantiles are NumPy's. The other jobs print the peer's version and the
seconds of its best run, and write their answer as doubles.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy


def best(runs: int, job: Callable[[], Any], wait: Callable[[], None]) -> tuple[Any, float]:
    times = []
    for _ in range(runs + 1):
        wait()
        start = time.perf_counter()
        answer = job()
        wait()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def run_numpy(values: Any, runs: int) -> tuple[str, Any, float]:
    middle = len(values) // 2
    answer, seconds = best(runs, lambda: numpy.partition(values, middle)[middle], lambda: None)
    return numpy.__version__, [answer], seconds


def run_cupy(values: Any, runs: int) -> tuple[str, Any, float]:
    import cupy

    resident = cupy.asarray(values)
    answer, seconds = best(runs, lambda: cupy.sort(resident), cupy.cuda.Device().synchronize)
    return cupy.__version__, [answer[len(values) // 2].item()], seconds


def run_torch(values: Any, runs: int) -> tuple[str, Any, float]:
    import torch

    resident = torch.from_numpy(values).cuda()
    answer, seconds = best(runs, lambda: torch.topk(resident, 100), torch.cuda.synchronize)
    return torch.__version__, answer.values.tolist(), seconds


def check(values: Any, ours: str) -> None:
    """Each line of `ours` has a method and its percentiles."""
    doubles = values.astype(numpy.float64)
    # NumPy interpolates from the nearer end, so the last digits may differ.
    tolerance = 4 * numpy.spacing(numpy.abs(doubles).max())
    with open(ours, encoding="utf-8") as lines:
        for method, *found in map(str.split, lines):
            expected = numpy.quantile(doubles, numpy.arange(101) / 100, method=method)
            errors = numpy.abs(numpy.array(found, dtype=numpy.float64) - expected)
            if not (errors <= tolerance).all():
                raise SystemExit(f"{method} differs at percentile {errors.argmax()}")


def main() -> None:
    peers = {"numpy": run_numpy, "cupy": run_cupy, "torch": run_torch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=[*peers, "check"])
    parser.add_argument("file")
    parser.add_argument("type", help="NumPy's name for the type of the numbers")
    parser.add_argument("answer", help="the file to write, or our percentiles")
    parser.add_argument("--runs", type=int, default=1)
    job = parser.parse_args()
    values = numpy.fromfile(job.file, dtype=job.type)
    if job.peer == "check":
        check(values, job.answer)
        print(numpy.__version__, 0)
    else:
        version, answer, seconds = peers[job.peer](values, job.runs)
        numpy.array(answer, dtype=numpy.float64).tofile(job.answer)
        print(version, seconds)


if __name__ == "__main__":
    main()
