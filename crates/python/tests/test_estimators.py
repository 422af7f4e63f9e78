import logging
import pickle
import signal
import sys
import threading
import time

import numpy
import pandas
import pytest
import sklearn.ensemble
import warpmill as wm
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

X, CLASSES = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)
X = X.astype(numpy.float32)
VALUES = X[:, 0] * 3 + X[:, 1] ** 2
TASKS = [("ExtraTreesClassifier", CLASSES), ("ExtraTreesRegressor", VALUES)]


def file_of(forest, folder):
    forest.save(folder / "saved")
    return (folder / "saved").read_bytes()


def excepted(estimator):
    reason = "a node's random cuts follow from its place among the rows, which repeated rows move"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [wm.ExtraTreesClassifier(5), wm.ExtraTreesRegressor(5)], expected_failed_checks=excepted
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name, y", TASKS, ids=["classes", "values"])
class TestBothTasks:
    def test_parameters_and_scores_are_level_with_scikit_learns(self, name, y):
        theirs = getattr(sklearn.ensemble, name)(random_state=0, bootstrap=True, oob_score=True)
        ours = getattr(wm, name)(**theirs.get_params())
        added = {"categorical_features": None, "device": "auto"}
        assert type(ours)().get_params() == {**added, **type(theirs)().get_params()}
        scores = [forest.fit(X[:400], y[:400]).score(X[400:], y[400:]) for forest in (ours, theirs)]
        assert scores[0] == pytest.approx(scores[1], abs=0.05)
        assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.05)
        assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.05)

    def test_categorical_features_change_nothing_and_a_choice_of_them_is_told_so(self, name, y):
        def fitted(**given):
            return getattr(wm, name)(3, random_state=0, **given).fit(X, y)

        expected = fitted().predict(X + 1)
        assert (fitted(categorical_features="from_dtype").predict(X + 1) == expected).all()
        with pytest.warns(wm.Notice, match="categorical_features has no effect"):
            chosen = fitted(categorical_features=[0])
        assert (chosen.predict(X + 1) == expected).all()
        assert chosen.to_sklearn().predict(X + 1) == pytest.approx(expected)
        with pytest.raises(ValueError, match="categorical_features is 'town'"):
            fitted(categorical_features="town")

    def test_a_subclass_may_have_parameters_of_its_own(self, name, y, tmp_path):
        class Shallow(getattr(wm, name)):
            def __init__(self, levels=2):
                super().__init__(3, max_depth=levels, random_state=0)
                self.levels = levels

        expected = getattr(wm, name)(3, max_depth=4, random_state=0).fit(X, y).predict(X)
        forest = sklearn.clone(Shallow(4)).fit(X, y)
        assert (forest.predict(X) == expected).all()
        assert forest.to_sklearn().max_depth == 4
        forest.save(tmp_path / "m")
        assert (Shallow.load(tmp_path / "m").predict(X) == expected).all()

    def test_a_seed_gives_one_model(self, name, y, device, tmp_path, caplog):
        whole = getattr(wm, name)(9, random_state=7, n_jobs=1, device="cpu").fit(X, y)
        forest = getattr(wm, name)(4, random_state=7, warm_start=True, n_jobs=-2, device=device)
        with caplog.at_level(logging.DEBUG, "warpmill"):
            forest.fit(numpy.asfortranarray(X), y).set_params(n_estimators=9).fit(X, y)
        assert caplog.messages == [f"grew the trees on the {device.upper()}"] * 2
        assert file_of(forest, tmp_path) == file_of(whole, tmp_path)
        assert_array_equal(forest.predict(-X), whole.predict(-X))
        assert_array_equal(forest.apply(-X), whole.apply(-X))
        assert forest.score(X, y) == 1

    def test_a_pickle_holds_the_model_file(self, name, y, tmp_path):
        forest = getattr(wm, name)(5).fit(X, y)
        stored = pickle.dumps(forest)
        assert file_of(forest, tmp_path) in stored and b"warpmill._" not in stored
        assert_array_equal(pickle.loads(stored).predict(-X), forest.predict(-X))

    def test_the_command_grows_and_reads_the_same_trees(self, name, y, command, tmp_path):
        table, model = tmp_path / "t.csv", tmp_path / "m"
        frame = pandas.DataFrame(X.astype(float), columns=list("abcdef"))
        frame.assign(y=y.astype(float) if y is VALUES else y).to_csv(table, index=False)
        command("forest", "train", "y", table, "--trees=5", "--seed=3", "--min-leaf=9", "-o", model)
        loaded = getattr(wm, name).load(model)
        forest = getattr(wm, name)(5, random_state=3, min_samples_leaf=9).fit(frame, y)
        assert loaded.get_params() == forest.get_params()
        assert_array_equal(loaded.predict(frame), forest.predict(frame))
        forest.save(model)
        written = wm.read_csv(command("forest", "predict", model, table)).to_pydict()
        assert written["prediction"] == forest.predict(frame).tolist()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample", {1: 9.0}])
def test_weights_mean_what_they_do_in_scikit_learn(class_weight, bootstrap, weighted):
    if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
        pytest.skip("scikit-learn draws rows by weight from 1.9 on")
    x, y = make_classification(4000, 8, weights=[0.95], class_sep=0.7, random_state=1)
    weights = numpy.where(y[:2000] == 1, 6.0, 1.0) if weighted else None
    given = {"class_weight": class_weight, "bootstrap": bootstrap, "min_samples_leaf": 5}
    chances = []
    for library in (wm, sklearn.ensemble):
        forest = library.ExtraTreesClassifier(300, random_state=0, **given)
        forest.fit(x[:2000], y[:2000], weights)
        chances.append(forest.predict_proba(x[2000:][y[2000:] == 1])[:, 1].mean())
    assert chances[0] == pytest.approx(chances[1], abs=0.03)


def test_a_sample_may_be_larger_than_the_data():
    forest = wm.ExtraTreesRegressor(3, bootstrap=True, random_state=0)
    by_share = forest.set_params(max_samples=1.5).fit(X, VALUES).predict(X)
    assert_array_equal(by_share, forest.set_params(max_samples=900).fit(X, VALUES).predict(X))
    with pytest.warns(wm.Notice, match="max_samples is a share of the total weight"):
        forest.set_params(max_samples=0.5).fit(X, VALUES, numpy.full(600, 1 / 600))


def test_rows_without_an_out_of_bag_score_give_a_warning():
    forest = wm.ExtraTreesClassifier(2, bootstrap=True, oob_score=True, random_state=0)
    with pytest.warns(wm.Notice, match=r"leave out \d+ of the 600 rows.*more n_estimators"):
        forest.fit(X, CLASSES)
    assert 0.4 < forest.oob_score_ < 1


def test_a_warm_start_is_scored_out_of_bag_only_with_the_same_weights():
    weights = 1.0 + CLASSES
    forest = wm.ExtraTreesClassifier(50, bootstrap=True, oob_score=True, random_state=0)
    score = forest.fit(X, CLASSES, weights).oob_score_
    forest.set_params(n_estimators=40).fit(X, CLASSES, weights)
    forest = pickle.loads(pickle.dumps(forest)).set_params(n_estimators=50, warm_start=True)
    with pytest.raises(ValueError, match="leave out oob_score or warm_start"):
        forest.fit(X, CLASSES)
    assert forest.fit(X, CLASSES, weights).oob_score_ == score


def test_the_command_knows_how_many_columns_an_array_had(command, tmp_path):
    wm.ExtraTreesClassifier(3).fit([[1, 10], [9, 90]], ["a", "b"]).save(tmp_path / "m")
    for row in (b"9,90\n", b"9,90,a\n"):
        assert command("forest", "predict", "-n", tmp_path / "m", input=row) == b"prediction\nb\n"
    said = command("forest", "predict", "-n", tmp_path / "m", input=b"1,9,90,b\n", status=1)
    assert b"training had 3" in said


def test_it_works_in_a_pipeline_and_a_search():
    x, y = make_regression(200, 3, random_state=0)
    pipeline = make_pipeline(StandardScaler(), wm.ExtraTreesRegressor(10, random_state=0))
    search = GridSearchCV(pipeline, {"extratreesregressor__max_depth": [1, None]}, cv=2).fit(x, y)
    assert search.best_params_ == {"extratreesregressor__max_depth": None}


@pytest.mark.parametrize(
    "labels", [["b", "Ä", "a"], [10, 9, -1], [2.0, 1.0, 30.0], [True, False, True]]
)
def test_labels_and_their_weights_come_back_from_a_file(labels, tmp_path):
    y = numpy.array(labels)[CLASSES]
    forest = wm.ExtraTreesClassifier(
        3, class_weight={labels[0]: 1000.0}, max_depth=1, random_state=0
    )
    forest.fit(X, y).save(tmp_path / "m")
    loaded = wm.ExtraTreesClassifier.load(tmp_path / "m")
    assert (
        loaded.classes_.tolist() == sorted(set(labels))
        and loaded.get_params() == forest.get_params()
    )
    assert set(loaded.predict(X)) == {labels[0]}
    assert not hasattr(loaded, "feature_names_in_")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_model_of_the_commands_takes_texts_and_dates(library, command, sales, tmp_path):
    pytest.importorskip(library)
    read = getattr(wm.Table, f"to_{library}")
    command("forest", "train", "item", sales, "-s", "date,town", "-o", tmp_path / "m")
    rows = b"date,town\n2026-03-02,Bonn\n2026-03-05,Ulm\n,Aachen\n2026-03-04,\n"
    written = command("forest", "predict", tmp_path / "m", "--proba", input=rows)
    forest = wm.ExtraTreesClassifier.load(tmp_path / "m")
    with pytest.warns(wm.Notice, match="'town' has 1 unseen"):
        found = forest.predict_proba(read(wm.read_csv(rows)))
    expected = wm.read_csv(written, exclude="prediction").to_pandas()
    assert_array_equal(found, expected)


def test_a_bad_file_is_refused(tmp_path):
    whole = file_of(wm.ExtraTreesRegressor(2).fit(X, VALUES), tmp_path)
    with pytest.raises(ValueError, match="ExtraTreesRegressor.load"):
        wm.ExtraTreesClassifier.load(tmp_path / "saved")
    (tmp_path / "saved").write_bytes(whole[:-1])
    with pytest.raises(wm.DataError, match="saved: the model is cut short"):
        wm.ExtraTreesRegressor.load(tmp_path / "saved")


@pytest.mark.parametrize(
    "name, value",
    [
        *[("max_leaf_nodes", 1), ("ccp_alpha", -0.1), ("monotonic_cst", [1] * 6)],
        *[("criterion", "poisson"), ("n_estimators", 0), ("max_depth", 0), ("max_depth", 2.5)],
        *[("min_samples_split", 1), ("min_samples_leaf", -1), ("max_features", "auto")],
        *[("max_features", 1.5), ("min_weight_fraction_leaf", 0.6), ("max_samples", 5)],
        *[("oob_score", True), ("bootstrap", "no"), ("n_jobs", 0), ("random_state", -1)],
        *[("class_weight", {"0": 2}), ("class_weight", "even"), ("device", "tpu")],
    ],
)
def test_a_parameter_is_refused_by_name_and_the_model_stays(name, value):
    forest = wm.ExtraTreesClassifier(3).fit(X, CLASSES)
    defaults = forest.get_params()
    with pytest.raises((TypeError, ValueError), match=name):
        forest.set_params(**{name: value}).fit(X[:, :2], CLASSES)
    assert forest.set_params(**defaults).score(X, CLASSES) == 1


def test_missing_values_are_learnt_and_infinite_ones_refused():
    x = numpy.array([[0], [0], [0], [numpy.nan], [numpy.nan]])
    forest = wm.ExtraTreesClassifier(3).fit(x, [0, 0, 0, 1, 1])
    assert forest.predict(x[2:4]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="index 1 has an infinite feature"):
        forest.fit([[0], [numpy.inf]], [0, 1])


def test_ctrl_c_ends_the_growing():
    def busy():
        start = time.process_time()
        time.sleep(0.1)
        return time.process_time() - start > 0.01

    def press():
        while time.process_time() < began + 0.3:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # These trees would take hours.
    forest = wm.ExtraTreesClassifier(1 << 20, max_depth=3, max_features=None, device="cpu")
    x, y, began = numpy.tile(X, (300, 1)), numpy.tile(CLASSES, 300), time.process_time()
    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        forest.fit(x, y)
    assert not all(busy() for _ in range(300)) and not hasattr(forest, "classes_")


def test_without_scikit_learn_the_error_names_the_extra(python):
    script = (
        "import sys; sys.modules['sklearn'] = None; from warpmill import *; import warpmill as wm"
    )
    assert b"warpmill[sklearn]" in python("-c", f"{script}; wm.ExtraTreesRegressor", status=1)


def test_verbose_tells_which_device_grew_the_trees(capsys):
    wm.ExtraTreesClassifier(2, verbose=1, device="cpu").fit(X, CLASSES)
    assert capsys.readouterr().err == "warpmill: grew the trees on the CPU\n"


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("cells", "kind"),
    [(["01", "02", "03"], "U"), (["2024-01-01", "2025-01-01", "2026-01-01"], "datetime64[D]")],
)
def test_texts_and_times_without_names_go_by_their_places(cells, kind, command, tmp_path):
    table = "x,y\n" + "".join(f"{cell},{label}\n" for cell, label in zip(cells, "abc", strict=True))
    command("forest", "train", "y", "-o", tmp_path / "m", input=table.encode())
    forest, rows = wm.ExtraTreesClassifier.load(tmp_path / "m"), [[cell] for cell in cells]
    for given in (rows, numpy.array(rows, kind)):
        assert forest.predict(given).tolist() == ["a", "b", "c"]


def test_a_masked_value_is_missing():
    x, y = numpy.ma.masked_equal([[1.0], [-999.0], [2.0]], -999), [0.0, 5.0, 1.0]
    forest = wm.ExtraTreesRegressor(3, random_state=0).fit(x, y)
    assert forest.predict([[numpy.nan], [-999.0]]).tolist() == [5.0, 0.0]
    with pytest.raises(ValueError, match="NaN"):
        forest.fit(x, numpy.ma.masked_equal(y, 5))


def test_a_table_is_rows_to_learn_from():
    table = wm.read_csv(b"a\n1\n2\n")
    assert wm.ExtraTreesClassifier(3).fit(table, [7, 8]).predict(table).tolist() == [7, 8]


def test_saving_keeps_permissions_and_names_the_users_path(tmp_path):
    forest = wm.ExtraTreesRegressor(1).fit([[1.0]], [1.0])
    (tmp_path / "m").touch(0o600)
    forest.save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError, match="nowhere/m'"):
        forest.save(tmp_path / "nowhere/m")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_rows_of_numbers_need_no_pandas(command, tmp_path, monkeypatch):
    command("forest", "train", "y", "-o", tmp_path / "m", input=b"x,y\np,a\nq,b\n")
    forest = wm.ExtraTreesClassifier.load(tmp_path / "m")
    monkeypatch.setitem(sys.modules, "pandas", None)
    for rows in ([[0], [1]], numpy.array([[0], [1]], object)):
        assert forest.predict(rows).tolist() == ["a", "b"]


def test_a_late_infinity_is_not_predicted():
    x = numpy.zeros((100_000, 2))
    forest = wm.ExtraTreesClassifier(2).fit([[0, 1], [1, 0]], [0, 1])
    x[-1, 1] = -numpy.inf
    for method in (forest.predict, forest.apply, forest.shap_values):
        with pytest.raises(ValueError, match="contains infinity"):
            method(x)
