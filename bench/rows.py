"""Times top-k and medians along the rows of float32 arrays, beside PyTorch and NumPy.

It checks each answer against PyTorch's, and prints the best of some runs in milliseconds.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
import torch
import warpmill as wm

SHAPES = [(8, 2), (64, 8), (256, 8), (4096, 1), (4096, 1024), (65_536, 50), (131_072, 2048)]
"""The length of a row, and k."""


def best(job: Callable[[], Any], device: str, runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        job()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--values", type=int, default=2**24)
    parser.add_argument("--runs", type=int, default=5)
    job = parser.parse_args()
    print(f"PyTorch {torch.__version__}, NumPy {numpy.__version__}")
    print("rows,length,k,topk,torch.topk,median,torch.median,numpy.partition")
    for length, k in SHAPES:
        array = numpy.random.default_rng(0).standard_normal((job.values // length, length), "f")
        tensor = torch.from_numpy(array).to(job.device)
        x = array if job.device == "cpu" else tensor
        calls = [
            partial(wm.topk, x, k, 1),
            partial(torch.topk, tensor, k, 1),
            partial(wm.quantile, x, 0.5, 1, method="lower"),
            partial(torch.median, tensor, 1),
            partial(numpy.partition, array, length // 2, 1),
        ]
        same_top = torch.equal(torch.as_tensor(calls[0]()[0]), calls[1]()[0])
        if not same_top or not torch.equal(torch.as_tensor(calls[2]()), calls[3]()[0]):
            raise SystemExit(f"the answers differ for rows of {length}")
        times = [f"{best(call, job.device, job.runs):.3g}" for call in calls]
        print(len(array), length, k, *times, sep=",")


if __name__ == "__main__":
    main()
