"""fastclf's metrics inside scikit-learn's model selection give scikit-learn's scores."""

import pickle
import sys
import warnings

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier

import fastclf

X, Y = make_classification(150, n_features=6, weights=[0.7], flip_y=0.2, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 5, len(Y))
NAMES = fastclf.get_scorer_names()
BINARY_ONLY = {"f1", "jaccard", "precision", "recall", "roc_auc"}
BINARY_ONLY |= {name for name in NAMES if "likelihood" in name}
MULTILABEL_ONLY = {name for name in NAMES if name.endswith("_samples")}


@pytest.fixture(params=["make_scorer", "get_scorer"])
def f1_scorer(request):
    if request.param == "make_scorer":
        return metrics.make_scorer(fastclf.f1_score)
    return fastclf.get_scorer("f1")


def test_names_are_scikit_learns_for_classification():
    def is_for_classification(name):
        metric = metrics.get_scorer(name)._score_func.__name__
        return hasattr(fastclf, metric) or "likelihood" in metric

    assert list(filter(is_for_classification, metrics.get_scorer_names())) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_scorer_has_scikit_learns_options_and_our_metric_after_pickling(name):
    scorer = pickle.loads(pickle.dumps(fastclf.get_scorer(name)))
    assert repr(scorer) == repr(metrics.get_scorer(name))
    assert scorer._score_func.__module__.startswith("fastclf")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("model", "y", "names"),
    [
        (LogisticRegression(), Y, set(NAMES) - MULTILABEL_ONLY),
        (
            LogisticRegression(),
            np.array(["a", "b", "c", "d"])[Y + 2 * (X[:, 0] > 0)],
            set(NAMES) - MULTILABEL_ONLY - BINARY_ONLY,
        ),
        (KNeighborsClassifier(), np.column_stack([Y, X[:, :2] > 0]), MULTILABEL_ONLY),
    ],
    ids=["binary", "multiclass", "multilabel"],
)
def test_cross_validate(model, y, names):
    scoring = {f"ours_{name}": fastclf.get_scorer(name) for name in names}
    scoring |= {name: name for name in names}
    scores = cross_validate(model, X, y, cv=2, scoring=scoring, error_score="raise")
    for name in names:
        assert_allclose(scores[f"test_ours_{name}"], scores[f"test_{name}"], 1e-10, err_msg=name)


def test_weighted_grid_search_in_worker_processes(f1_scorer):
    scoring = {"ours": f1_scorer, "theirs": "f1"}
    search = GridSearchCV(
        LogisticRegression(), {"C": [0.01, 1]}, scoring=scoring, refit="ours", cv=3, n_jobs=2
    ).fit(X, Y, sample_weight=WEIGHTS)
    assert_allclose(search.cv_results_["mean_test_ours"], search.cv_results_["mean_test_theirs"])
    expected = metrics.f1_score(Y, search.predict(X))
    assert pickle.loads(pickle.dumps(search)).score(X, Y) == pytest.approx(expected)


def test_threshold_tuning(f1_scorer):
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=20, cv=3)
        for scoring in (f1_scorer, "f1")
    )
    assert ours.fit(X, Y).best_threshold_ == theirs.fit(X, Y).best_threshold_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_metadata_routing(f1_scorer):
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {
            "ours": f1_scorer.set_score_request(sample_weight=True),
            "theirs": metrics.get_scorer("f1").set_score_request(sample_weight=True),
            "unweighted": fastclf.get_scorer("f1").set_score_request(sample_weight=False),
        }
        model = LogisticRegression().set_fit_request(sample_weight=False)
        scores = cross_validate(model, X, Y, scoring=scoring, params={"sample_weight": WEIGHTS})
    assert_allclose(scores["test_ours"], scores["test_theirs"])
    assert not np.allclose(scores["test_ours"], scores["test_unweighted"])


def test_a_filter_on_scikit_learns_warning_applies_to_ours():
    never_positive = DummyClassifier().fit(X, Y)
    scorer = fastclf.get_scorer("precision")
    with pytest.warns(UndefinedMetricWarning):
        scorer(never_positive, X, Y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        assert scorer(never_positive, X, Y) == 0


@pytest.mark.parametrize("scoring", [None, len])
def test_none_and_callables_pass_through(scoring):
    assert fastclf.get_scorer(scoring) is scoring


@pytest.mark.parametrize(
    ("scoring", "message"),
    [("auc", "choose from .*roc_auc"), ("r2", "classification"), (["f1"], "scoring must be")],
)
def test_anything_else_is_refused(scoring, message):
    with pytest.raises(ValueError, match=message):
        fastclf.get_scorer(scoring)


def test_without_scikit_learn_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.metrics", None)
    with pytest.raises(ModuleNotFoundError, match="pip install scikit-learn"):
        fastclf.get_scorer("f1")
