"""Pickles that earlier releases wrote open for ever. The files in pickles/ are never made anew."""

import datetime
import pickle
from pathlib import Path

import pytest

X = [[0, 5], [1, 4], [2, 3], [3, 2], [4, 1], [5, 0]]


def load(name):
    return pickle.loads((Path(__file__).parent / f"pickles/{name}.pickle").read_bytes())


def test_tables_of_release_0_1():
    assert load("0.1-table").to_pydict() == {
        "text": ["a", None],
        "whole": [1, None],
        "real": [0.5, None],
        "flag": [True, None],
        "day": [datetime.date(2026, 1, 2), datetime.date(1969, 12, 31)],
        "time": [datetime.datetime(2026, 1, 2, 3, 4, 5, 500_000), None],
        "zoned": [datetime.datetime(2026, 1, 2, 2, tzinfo=datetime.timezone.utc), None],
    }
    assert load("0.1-sum").to_pydict() == {"sum(a)": [2**64 - 2]}


def test_estimators_of_release_0_1():
    pytest.importorskip("sklearn")
    assert load("0.1-classifier").predict(X).tolist() == 3 * ["no"] + 3 * ["yes"]
    regressor = load("0.1-regressor")
    assert regressor.predict(X).tolist() == [1.5, 1.5, 1.5, 3.0, 3.0, 4.5]
    assert regressor.get_params()["max_depth"] == 1


def test_those_estimators_keep_their_leaves_and_ask_to_be_trained_again():
    pytest.importorskip("sklearn")
    regressor = load("0.1-regressor")
    assert set(regressor.apply(X).ravel()) == {0, 1} and len(regressor) == regressor.n_estimators
    for ask in (
        regressor.shap_values,
        lambda x: regressor.predict(x, 0.5),
        regressor.decision_path,
    ):
        with pytest.raises(ValueError, match="train it again"):
            ask(X)
    assert not hasattr(regressor, "estimators_") and regressor._repr_html_()
    before = regressor.predict(X)
    assert (pickle.loads(pickle.dumps(regressor)).predict(X) == before).all()
