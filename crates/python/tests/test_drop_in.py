"""The estimators in scikit-learn's place, and in the libraries around it."""

import datetime
import decimal
import pickle

import numpy
import pandas
import polars
import pyarrow
import pytest
import sklearn.ensemble
import warpmill as wm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

RNG = numpy.random.default_rng(0)
X = RNG.normal(size=(300, 5)).astype(numpy.float32)
VALUES = X[:, 0] * 3 + X[:, 1] * X[:, 2] + RNG.normal(size=300)
CLASSES = numpy.array(["low", "middle", "high"])[numpy.digitize(VALUES, [-2, 2])]
X[RNG.random(X.shape) < 0.05] = numpy.nan
WEIGHTS = RNG.integers(1, 5, 300)

FORESTS = {
    "classes": (wm.ExtraTreesClassifier, CLASSES, {}),
    "entropy": (wm.ExtraTreesClassifier, CLASSES, {"criterion": "entropy", "max_depth": 4}),
    "pruned": (wm.ExtraTreesClassifier, VALUES > 0, {"ccp_alpha": 0.004}),
    "values": (wm.ExtraTreesRegressor, VALUES, {"bootstrap": True}),
    "leaves of five": (wm.ExtraTreesRegressor, VALUES, {"min_samples_leaf": 5}),
    "medians": (wm.ExtraTreesRegressor, VALUES, {"criterion": "absolute_error", "max_depth": 5}),
    "counts": (wm.ExtraTreesRegressor, numpy.floor(abs(VALUES)), {"criterion": "poisson"}),
    "monotonic": (wm.ExtraTreesRegressor, VALUES, {"monotonic_cst": [1, 0, 0, 0, -1]}),
    "two values": (wm.ExtraTreesRegressor, numpy.c_[VALUES, -(VALUES**2)], {"max_leaf_nodes": 30}),
}


@pytest.fixture(params=FORESTS)
def forest(request):
    kind, y, given = FORESTS[request.param]
    return kind(4, random_state=0, **given).fit(X, y, WEIGHTS)


def raw(forest, x):
    return getattr(forest, "predict_proba", forest.predict)(x)


def test_scikit_learns_forest_of_our_trees_says_the_same(forest):
    theirs = pickle.loads(pickle.dumps(forest)).to_sklearn()
    assert type(theirs).__module__.startswith("sklearn.")
    assert_allclose(raw(theirs, -X), raw(forest, -X), atol=1e-12)
    assert_array_equal(theirs.apply(-X), forest.apply(-X))
    assert_allclose(theirs.feature_importances_, forest.feature_importances_, atol=1e-9)
    for their_part, own in zip(theirs.decision_path(-X), forest.decision_path(-X), strict=True):
        assert (their_part != own).sum() == 0
    assert len(forest) == len(list(forest)) == 4 and forest[3] is forest.estimators_[3]


def test_shapley_values_are_shaps_and_add_up(forest):
    explainer = pytest.importorskip("shap").TreeExplainer(forest)
    found = forest.shap_values(-X[:40])
    assert_allclose(found, explainer.shap_values(-X[:40]), atol=1e-10)
    assert_allclose(forest.expected_value_, explainer.expected_value)
    assert_allclose(forest.expected_value_ + found.sum(axis=1), raw(forest, -X[:40]), atol=1e-12)


@pytest.mark.parametrize("name", ["entropy", "leaves of five", "medians", "counts", "two values"])
def test_a_node_has_the_figures_that_scikit_learn_gives_its_rows(name):
    kind, y, given = FORESTS[name]
    forest = kind(1, random_state=0, **given).fit(X, y, WEIGHTS)
    tree = forest[0].tree_
    passes = forest.decision_path(X)[0].toarray().astype(bool)
    for node in range(0, tree.node_count, 5):
        rows = passes[:, node]
        stump = type(forest[0])(criterion=forest.criterion)
        root = stump.fit(numpy.zeros((rows.sum(), 1)), y[rows], WEIGHTS[rows]).tree_
        assert tree.n_node_samples[node] == rows.sum()
        assert tree.weighted_n_node_samples[node] == WEIGHTS[rows].sum()
        assert tree.impurity[node] == pytest.approx(root.impurity[0], abs=1e-9)


@pytest.mark.parametrize("name", ["classes", "values", "two values"])
def test_out_of_bag_predictions_come_from_the_trees_that_lack_a_row(name):
    kind, y, given = FORESTS[name]
    forest = kind(5, random_state=0, **{**given, "bootstrap": True}, oob_score=True)
    with pytest.warns(wm.Notice, match="Some inputs do not have OOB scores"):
        forest = pickle.loads(pickle.dumps(forest.fit(X, y, WEIGHTS)))
    said = numpy.ma.array([raw(tree, X) for tree in forest])
    for place, rows in enumerate(forest.estimators_samples_):
        assert forest[place].tree_.n_node_samples[0] == len(set(rows))
        said[place, rows] = numpy.ma.masked
    found = forest.oob_decision_function_ if y is CLASSES else forest.oob_prediction_
    assert_allclose(found, said.mean(axis=0).filled(numpy.nan))


def test_several_outputs_of_classes(tmp_path):
    y = pandas.DataFrame({"size": CLASSES, "sign": numpy.where(VALUES > 0, "+", "-")})
    wm.ExtraTreesClassifier(3, class_weight="balanced").fit(X, y).save(tmp_path / "m")
    forest = wm.ExtraTreesClassifier.load(tmp_path / "m")
    assert_array_equal(forest.predict(X), y)
    pairs = zip(forest.predict_proba(-X), forest.to_sklearn().predict_proba(-X), strict=True)
    explained = zip(forest.shap_values(-X), forest.expected_value_, strict=True)
    for (own, theirs), (parts, base) in zip(pairs, explained, strict=True):
        assert_allclose(own, theirs)
        assert_allclose(own, base + parts.sum(axis=1), atol=1e-12)


def test_the_command_refuses_several_outputs(command, tmp_path):
    wm.ExtraTreesRegressor(1).fit([[1], [2]], [[1, 2], [3, 4]]).save(tmp_path / "m")
    for words in (["predict", "-n"], ["explain", "-n"], ["export"]):
        assert b"this has 2" in command("forest", *words, tmp_path / "m", input=b"1\n", status=2)


def test_sparse_rows_are_dense_ones():
    texts = numpy.c_[CLASSES, numpy.round(VALUES).astype(str)]
    pipeline = make_pipeline(OneHotEncoder(), wm.ExtraTreesRegressor(3, random_state=0))
    dense = OneHotEncoder(sparse_output=False).fit_transform(texts)
    expected = wm.ExtraTreesRegressor(3, random_state=0).fit(dense, VALUES).predict(dense)
    assert_array_equal(pipeline.fit(texts, VALUES).predict(texts), expected)
    with pytest.raises(MemoryError, match="12000 GB"):
        wm.ExtraTreesRegressor().fit(sparse.eye(10**6), numpy.zeros(10**6))


def test_quantiles_are_the_commands(command, tmp_path):
    forest = wm.ExtraTreesRegressor(9, min_samples_leaf=4, random_state=0).fit(X, VALUES)
    forest.save(tmp_path / "m")
    numpy.save(tmp_path / "x.npy", X)
    written = command("forest", "predict", tmp_path / "m", tmp_path / "x.npy", "--quantiles=.1,.9")
    found = forest.predict(X, quantiles=[0.1, 0.9])
    assert_array_equal(found, wm.read(written, columns=["q0.1", "q0.9"]).to_pandas())
    assert_array_equal(forest.predict(X, 0.9), found[:, 1])
    with pytest.raises(ValueError, match="quantiles are from 0 to 1, but one is 5"):
        forest.predict(X, quantiles=[5])


@pytest.mark.parametrize("y", [VALUES > 0, CLASSES], ids=["two", "three"])
def test_the_commands_scores_are_scikit_learns(y, command, tmp_path):
    frame = pandas.DataFrame(X.astype(float), columns=list("abcde"))
    forest = wm.ExtraTreesClassifier(6, random_state=0).fit(
        frame[:200], pandas.Series(y[:200], name="y")
    )
    forest.save(tmp_path / "m")
    rows = frame.assign(y=y)[200:].to_csv(index=False).encode()
    scores = wm.read(command("forest", "score", tmp_path / "m", input=rows)).to_pydict()
    scores = dict(zip(scores["metric"], scores["value"], strict=True))
    chances = forest.predict_proba(frame[200:])
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(y[200:], chances))
    ranked = chances if y is CLASSES else chances[:, 1]
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(y[200:], ranked, multi_class="ovr"))


START = datetime.datetime(2026, 3, 1, tzinfo=datetime.timezone.utc)
MIXED = {
    "town": [[None, "Köln", "Bonn", "Ärnen"][row % 4] for row in range(40)],
    "at": [None if row == 5 else START + datetime.timedelta(seconds=row) for row in range(40)],
    "day": [datetime.date(2026, 1, 1 + row % 7) for row in range(40)],
    "key": [None if row == 9 else 2**60 + row * 7 % 40 for row in range(40)],
    "size": [row / 8 for row in range(40)],
}
FRAMES = {
    "pandas": lambda: pandas.DataFrame({**MIXED, "key": pandas.array(MIXED["key"], "Int64")}),
    "categories": lambda: FRAMES["pandas"]().astype({"town": "category"}),
    "polars": lambda: polars.DataFrame(MIXED).cast({"town": polars.Categorical}),
    "pyarrow": lambda: pyarrow.table(MIXED),
    "ours": lambda: wm.read(pyarrow.table(MIXED)),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_is_learnt_as_the_command_learns_its_file(name, command, tmp_path):
    y = RNG.normal(size=40)
    wm.read(pyarrow.table({**MIXED, "target": y})).write(tmp_path / "t.parquet")
    command("forest", "train", "target", tmp_path / "t.parquet", "--trees=5", "-o", tmp_path / "m")
    theirs = wm.ExtraTreesRegressor.load(tmp_path / "m")
    frame = FRAMES[name]()
    forest = wm.ExtraTreesRegressor(5, random_state=0).fit(frame, y)
    assert_array_equal(forest.apply(frame), theirs.apply(frame))
    forest.save(tmp_path / "m")
    written = command("forest", "predict", tmp_path / "m", tmp_path / "t.parquet")
    assert (
        wm.read(written).to_pydict()["prediction"] == forest.predict(frame).tolist() == y.tolist()
    )


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_a_frame_with_its_columns_in_another_order_is_refused(make):
    forest = wm.ExtraTreesRegressor(3).fit(make({"a": [1, 2], "b": [4, 3]}), [0, 1])
    assert forest.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        forest.predict(make({"b": [4, 3], "a": [1, 2]}))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_other_libraries_take_encoded_rows():
    frame = FRAMES["pandas"]()[["town", "day"]]
    forest = wm.ExtraTreesRegressor(3).fit(frame, MIXED["size"])
    assert_allclose(forest.to_sklearn().predict(forest.encode(frame)), forest.predict(frame))


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
def test_large_integers_stay_apart_in_an_array(dtype):
    x = (1_800_000_000 + numpy.arange(60)).reshape(-1, 1).astype(dtype)
    y = numpy.arange(60) % 2
    forest = wm.ExtraTreesClassifier(3, warm_start=True).fit(x[:30], y[:30])
    assert forest.score(x[:30], y[:30]) == forest.score(x[:30].tolist(), y[:30]) == 1
    assert forest.set_params(n_estimators=9).fit(x[30:], y[30:]).score(x[30:], y[30:]) == 1
    with pytest.warns(wm.Notice, match="other libraries read .c1. as a float32"):
        assert isinstance(forest.to_sklearn(), sklearn.ensemble.ExtraTreesClassifier)


def test_verbose_names_the_option_that_needs_the_cpu(capsys):
    wm.ExtraTreesRegressor(2, verbose=1, max_leaf_nodes=4).fit(X, VALUES)
    assert capsys.readouterr().err.endswith("max_leaf_nodes runs only on the CPU\n")


ODD = {
    "durations": pandas.to_timedelta(range(8), unit="s").as_unit("ms"),
    "decimals": [decimal.Decimal(10**15 + row) for row in range(8)],
    "numerals": [str(10**15 + row) for row in range(8)],
    "codes": ["1_1", "11", "02134", "2134", "1", "1.0", "nan", "inf"],
    "intervals": pandas.cut(numpy.arange(8.0), 8),
    "periods": pandas.period_range("2026-01", periods=8, freq="M"),
    "clock": [datetime.time(hour) for hour in range(8)],
}


@pytest.mark.parametrize("name", ODD)
def test_other_types_keep_their_values_apart_in_the_command_too(name, command, tmp_path):
    frame = pandas.DataFrame({"a": ODD[name]})
    y = [row + 0.5 for row in range(8)]
    forest = wm.ExtraTreesRegressor(3).fit(frame, y)
    assert forest.predict(frame).tolist() == y
    if name == "durations":
        for other in (frame.astype("m8[ns]"), polars.DataFrame(frame), pyarrow.table(frame)):
            assert forest.predict(other).tolist() == y
    forest.save(tmp_path / "m")
    wm.read(frame).write(tmp_path / "t.parquet")
    written = command("forest", "predict", tmp_path / "m", tmp_path / "t.parquet")
    assert wm.read(written).to_pydict()["prediction"] == y


def test_a_ranked_feature_takes_a_fraction_for_the_nearest_integer():
    forest = wm.ExtraTreesRegressor(3).fit([[0.0], [1], [2**25], [2**25 + 1]], [0, 10, 20, 30])
    assert forest.predict([[0.01], [0.9]]).tolist() == [0, 10]


def test_showing_a_forest_makes_no_trees():
    forest = wm.ExtraTreesRegressor(2).fit(X, VALUES)
    assert forest._repr_html_() and "estimators" not in vars(forest._model)
