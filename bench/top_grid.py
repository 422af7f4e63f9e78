"""Times top-k along the rows of CUDA tensors beside PyTorch, on some usual shapes and on a grid of all.

It checks each answer against a stable sort. A time is the best of some calls, each until the GPU is done.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
import warpmill as wm

USUAL = [
    (4096, 65_536, 50),
    (1024, 131_072, 2048),
    (4_194_304, 64, 8),
    (64, 128_256, 50),
    (16_384, 256, 8),
    (1, 128_256, 50),
]
"""The count of rows, their length, and k."""

TYPES = ["float32", "bfloat16"]
TOTALS = [2**20, 2**24, 2**28]
LENGTHS = [2**power for power in (3, 6, 9, 12, 15, 18, 21, 24)]
KS = [2**power for power in (0, 3, 6, 9, 12, 15, 18, 21)]

CELL_WIDTH = 38
CELL_HEIGHT = 20
MARGIN = 56


class Cell(NamedTuple):
    type_name: str
    rows: int
    length: int
    k: int
    ours: float
    theirs: float

    def __str__(self) -> str:
        times = f"{1e3 * self.ours:.3g},{1e3 * self.theirs:.3g},{self.theirs / self.ours:.2f}"
        return f"{self.type_name},{self.rows},{self.length},{self.k},{times}"


def best(job: Callable[[], Any], seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        job()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(
    type_name: str, rows: int, length: int, ks: list[int], seconds: float
) -> Iterator[Cell]:
    x = torch.randn(rows, length, device="cuda").to(getattr(torch, type_name))
    # PyTorch takes the two zeros as equal.
    x += 0.0
    values, indices = x.sort(dim=1, descending=True, stable=True)
    for k in ks:
        found = wm.topk(x, k, 1)
        if not torch.equal(found[0], values[:, :k]) or not torch.equal(found[1], indices[:, :k]):
            raise SystemExit(f"the top {k} of {rows} rows of {length} {type_name} are wrong")
        del found
        ours = best(lambda: wm.topk(x, k, 1), seconds)  # noqa: B023
        theirs = best(lambda: torch.topk(x, k, 1), seconds)  # noqa: B023
        yield Cell(type_name, rows, length, k, ours, theirs)


def overhead(job: Callable[[], Any]) -> float:
    """The host's seconds for a call whose kernel is quicker than that."""
    return best(lambda: [job() for _ in range(200)], 0.05) / 200


def short(count: int) -> str:
    power = min(int(math.log2(count)) // 10, 2)
    return f"{count >> 10 * power}{['', 'K', 'M'][power]}"


def colour(ratio: float) -> str:
    """Blue for a win and red for a loss, and the deeper the more so."""
    lightness = 97 - min(abs(math.log2(ratio)) * 9, 40)
    return f"hsl({210 if ratio >= 1 else 5},80%,{lightness:.0f}%)"


def panel(cells: list[Cell], title: str) -> Iterator[str]:
    """Lengths run down it, and k across."""

    def text(x: float, y: float, words: str) -> str:
        return f'<text x="{x:g}" y="{y:g}">{words}</text>'

    yield text(len(KS) * CELL_WIDTH / 2, -26, title)
    yield text(-24, -6, "length \\ k")
    for place, k in enumerate(KS):
        yield text((place + 0.5) * CELL_WIDTH, -6, short(k))
    for place, length in enumerate(LENGTHS):
        yield text(-20, place * CELL_HEIGHT + 14, short(length))
    for cell in cells:
        x = KS.index(cell.k) * CELL_WIDTH
        y = LENGTHS.index(cell.length) * CELL_HEIGHT
        ratio = cell.theirs / cell.ours
        size = f'width="{CELL_WIDTH - 1}" height="{CELL_HEIGHT - 1}"'
        yield f'<rect x="{x}" y="{y}" {size} fill="{colour(ratio)}"/>'
        yield text(x + CELL_WIDTH / 2, y + 14, f"{ratio:.{0 if ratio >= 10 else 1}f}")


def picture(cells: list[Cell]) -> str:
    width = len(KS) * CELL_WIDTH + MARGIN
    height = len(LENGTHS) * CELL_HEIGHT + MARGIN
    size = f'width="{len(TYPES) * width + 8}" height="{len(TOTALS) * height + 8}"'
    style = 'font-family="sans-serif" font-size="11" text-anchor="middle"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>',
        f'<rect {size} fill="white"/>',
    ]
    for across, type_name in enumerate(TYPES):
        for down, total in enumerate(TOTALS):
            own = [
                one for one in cells if (one.type_name, one.rows * one.length) == (type_name, total)
            ]
            lines.append(
                f'<g transform="translate({across * width + MARGIN},{down * height + MARGIN})">'
            )
            lines += [*panel(own, f"{short(total)} values of {type_name}"), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="also time the grid, and draw it as this SVG")
    job = parser.parse_args()
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("type,rows,length,k,ms,torch.topk ms,ratio")
    for type_name in TYPES:
        for rows, length, k in USUAL:
            print(*measure(type_name, rows, length, [k], 0.02))
    tiny = torch.randn(4, 8, device="cuda")
    ours = overhead(lambda: wm.topk(tiny, 2, 1))
    theirs = overhead(lambda: torch.topk(tiny, 2, 1))
    print(f"A call takes the host {1e6 * ours:.0f} µs, and PyTorch's {1e6 * theirs:.0f} µs.")
    if job.picture is None:
        return

    cells: list[Cell] = []
    for type_name in TYPES:
        for total in TOTALS:
            for length in (length for length in LENGTHS if length <= total):
                ks = [k for k in KS if k <= length]
                cells += measure(type_name, total // length, length, ks, 0.003)
    job.picture.write_text(picture(cells))
    print(f"The lowest of {len(cells)} cells:")
    print(*sorted(cells, key=lambda cell: cell.theirs / cell.ours)[:24], sep="\n")


if __name__ == "__main__":
    main()
