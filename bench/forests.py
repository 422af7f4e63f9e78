"""scikit-learn's side of the forest rows, and the check of our ONNX files.

`make` writes a workload as raw float32 features and float64 targets, and `fit` times scikit-learn
on it. `real` compares Warpmill's scores on a table with scikit-learn's, over several seeds.
"""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy
import sklearn
from sklearn import datasets, ensemble

SEEDS = range(5)


def estimator(task: str, trees: int, seed: int) -> Any:
    kind = ensemble.ExtraTreesClassifier if task == "classify" else ensemble.ExtraTreesRegressor
    return kind(trees, random_state=seed, n_jobs=-1)


def make(stem: str, task: str, rows: str, features: str, seed: str) -> None:
    shape = {"n_samples": int(rows), "n_features": int(features), "random_state": int(seed)}
    if task == "classify":
        x, y = datasets.make_classification(**shape, n_informative=20, flip_y=0.1)
    else:
        x, y = datasets.make_regression(**shape, n_informative=20, noise=10)
    x.astype(numpy.float32).tofile(stem + ".x")
    y.astype(numpy.float64).tofile(stem + ".y")


def fit(stem: str, task: str, rows: str, trees: str) -> None:
    """Prints the version, the seconds to fit and to predict the other rows, and the score."""
    y = numpy.fromfile(stem + ".y")
    x = numpy.fromfile(stem + ".x", dtype=numpy.float32).reshape(len(y), -1)
    start = time.perf_counter()
    forest = estimator(task, int(trees), 0).fit(x[: int(rows)], y[: int(rows)])
    fitted = time.perf_counter()
    forest.predict(x[int(rows) :])
    predicted = time.perf_counter()
    score = forest.score(x[int(rows) :], y[int(rows) :])
    print(sklearn.__version__, fitted - start, predicted - fitted, score)


def numbers(cells: list[str]) -> list[float]:
    """A column as a model takes it: numbers, or else the places of its texts."""
    try:
        return [numpy.nan if cell in ("", "NA") else float(cell) for cell in cells]
    except ValueError:
        places = {text: place for place, text in enumerate(sorted(set(cells) - {""}))}
        return [places.get(cell, numpy.nan) for cell in cells]


def check_onnx(path: Path, x: Any, ours: list[str], names: list[str]) -> None:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    features = json.loads(session.get_modelmeta().custom_metadata_map["features"])
    theirs = session.run(["prediction"], {"features": x})[0].ravel()
    if theirs.dtype == object:
        same = list(theirs) == ours
    else:
        same = numpy.allclose(theirs, numpy.array(ours, dtype=float), rtol=1e-5)
    if not same or [feature["name"] for feature in features] != names:
        raise SystemExit("onnxruntime predicts otherwise")


def real(warpmill: str, device: str, file: str, target: str, task: str, folder: str) -> None:
    with open(file, encoding="utf-8", newline="") as lines:
        rows = [row for row in csv.reader(lines) if row]
    header = [f"c{at + 1}" for at in range(len(rows[0]))] if target == "c5" else rows.pop(0)
    rows = [rows[at] for at in numpy.random.default_rng(0).permutation(len(rows))]
    columns = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    y = numpy.array(numbers(columns.pop(target)))
    x = numpy.array([numbers(cells) for cells in columns.values()], dtype=numpy.float32).T.copy()
    cut = len(rows) * 3 // 4
    train, test, model, onnx = (Path(folder, name) for name in ("a.csv", "b.csv", "m", "m.onnx"))
    for path, part in [(train, rows[:cut]), (test, rows[cut:])]:
        with open(path, "w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows([header, *part])

    def run(*words: object) -> list[str]:
        command = [warpmill, "forest", *map(str, words)]
        return subprocess.check_output(command, text=True).splitlines()[1:]

    flags = ["--test", test, "-o", model, "--task", task, "--device", device, "-q"]
    lines_of = [run("train", target, train, "--seed", seed, *flags) for seed in SEEDS]
    ours = numpy.array([float(lines[0].split(",")[1]) for lines in lines_of])
    forests = (estimator(task, 100, seed).fit(x[:cut], y[:cut]) for seed in SEEDS)
    theirs = numpy.array([forest.score(x[cut:], y[cut:]) for forest in forests])
    print(
        f"  {Path(file).name:24} {ours.mean():.4f} ({ours.min():.4f} to {ours.max():.4f}),",
        f"scikit-learn {theirs.mean():.4f} ({theirs.min():.4f} to {theirs.max():.4f})",
    )
    if ours.mean() < theirs.mean() - max(numpy.ptp(theirs), 1 / len(y[cut:])):
        raise SystemExit("our scores are not level with scikit-learn's")
    try:
        run("export", model, "-o", onnx)
        check_onnx(onnx, x[cut:], run("predict", model, test, "-q"), list(columns))
    except ModuleNotFoundError:
        print("    The export was not checked: that needs onnxruntime.")


if __name__ == "__main__":
    JOBS: dict[str, Any] = {"make": make, "fit": fit, "real": real}
    JOBS[sys.argv[1]](*sys.argv[2:])
