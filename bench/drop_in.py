"""Runs NumPy's tests of quantiles, or scikit-learn's of Extra Trees, on Warpmill's stand-ins.

The tests come from the installed packages, and NumPy's need hypothesis. It prints why each of the others
fails, and how many pass.
"""

import argparse
import importlib
from collections import Counter
from typing import Any

import pytest
import warpmill

QUANTILES = ("quantile", "percentile", "median", "nanquantile", "nanpercentile", "nanmedian")
SUITES = {
    "numpy": (
        "numpy",
        QUANTILES,
        ["numpy.lib.tests.test_function_base", "numpy.lib.tests.test_nanfunctions"],
        "Percentile or Quantile or Median",
    ),
    "sklearn": (
        "sklearn.ensemble",
        ("ExtraTreesClassifier", "ExtraTreesRegressor"),
        ["sklearn.ensemble.tests.test_forest"],
        "ExtraTrees or test_importances_asymptotic or test_distribution or test_min_impurity_decrease",
    ),
}
"""For each: the module, the names that are replaced in it, the tests' modules, and which tests count."""


class Tally:
    """A plugin of pytest's."""

    def __init__(self) -> None:
        self.passed = 0
        self.failures: Counter[str] = Counter()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            test = report.nodeid.partition("::")[2].partition("[")[0]
            cause = str(report.longrepr.reprcrash.message).strip().splitlines()[0]
            self.failures[f"{test}: {cause[:110]}"] += 1
        elif report.passed and report.when == "call":
            self.passed += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--at-least", type=int, default=0, help="fail if fewer pass")
    job = parser.parse_args()
    module, names, tests, chosen = SUITES[job.suite]
    for name in names:
        setattr(importlib.import_module(module), name, getattr(warpmill, name))
    tally = Tally()
    quiet = ["-p", "no:terminal", "-p", "no:cacheprovider", "-c", "/dev/null"]
    status = pytest.main([*quiet, "-k", chosen, "--pyargs", *tests], [tally])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise SystemExit(f"the tests did not run; try to import {tests[0]}")
    for failure, count in tally.failures.items():
        print(f"{count:4} {failure}")
    print(f"{tally.passed} of {tally.passed + tally.failures.total()} tests of {job.suite} pass.")
    if tally.passed < job.at_least:
        raise SystemExit(f"at least {job.at_least} should")


if __name__ == "__main__":
    main()
