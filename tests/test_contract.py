"""The fine points of scikit-learn's behaviour, each checked on both libraries."""

import inspect
import pickle
import warnings
from math import inf, log, nan

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.calibration
import sklearn.exceptions
import sklearn.metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate

import fastclf
from outcomes import assert_same, outcome

UNDEFINED, WARNING, DEPRECATED = "UndefinedMetricWarning", "UserWarning", "FutureWarning"
ERROR, INVALID = "ValueError", "InvalidParameterError"
NAMES = {
    "np": np,
    "pd": pd,
    "nan": nan,
    "inf": inf,
    "csr": scipy.sparse.csr_array,
    "t": [0, 1, 1, 0],
    "p": [0, 1, 0, 0],
    "s": [0.1, 0.8, 0.3, 0.4],
    "eye": np.eye(3),
}


def floats(*rows):
    return np.array(rows[0], float) if len(rows) == 1 else tuple(np.array(r, float) for r in rows)


#: A call, its result, and the warnings that it gives.
RESULTS = [
    # Result types
    ("accuracy_score(t, p, normalize=False)", 3.0),
    ("precision_recall_fscore_support(t, t, average='macro')", (1.0, 1.0, 1.0, None)),
    ("confusion_matrix(t, p, sample_weight=[1, 2, 3, 4])", np.array([[5, 0], [3, 2]])),
    ("confusion_matrix(t, p, sample_weight=[True] * 4)", np.array([[2, 0], [1, 1]])),
    ("confusion_matrix(t, p, sample_weight=[1.0] * 4)", floats([[2, 0], [1, 1]])),
    ("confusion_matrix([0, 0], [0, 1], normalize='true')", floats([[0.5, 0.5], [0, 0]])),
    ("multilabel_confusion_matrix(t, p)[1]", np.array([[2, 0], [1, 1]])),
    ("multilabel_confusion_matrix(t, p, sample_weight=[1] * 4)[1]", floats([[2, 0], [1, 1]])),
    ("multilabel_confusion_matrix([0, 1], [1, 0])[1]", floats([[0, 1], [1, 0]])),
    ("classification_report([0, 1], [1, 0]).split()[-1]", "2.0"),
    ("roc_curve([0, 1], np.int8([1, 2]))[2]", floats([inf, 2, 1])),
    ("precision_recall_curve([0, 1], np.float32([1, 2]))[2]", np.float32([1, 2])),
    ("confusion_matrix_at_thresholds([0, 1], [False, True])[4]", np.array([True, False])),
    # Labels
    ("' '.join(classification_report(*[['a', 'B', '9', '10']] * 2).split()[4:24:5])", "10 9 B a"),
    ("cohen_kappa_score([0, 1, 50], [1, 0, 50], weights='linear')", 0.25),
    ("recall_score(t, p, labels=[1, 7, 1], average=None, zero_division=0)", floats([0.5, 0, 0.5])),
    ("confusion_matrix(t, t, labels=[1, 1])", np.array([[0, 0], [0, 2]])),
    ("recall_score(t, p, labels=[0])", 0.5),
    ("recall_score(eye, eye * [1, 0, 1], labels=[1, 0], average=None)", floats([0, 1])),
    ("log_loss([0, 1], [[0.5, 0.5], [0, 1]], labels=[1, 0])", log(2) / 2, WARNING),
    ("accuracy_score([1.0, -0.0], [True, False])", 1.0),
    ("accuracy_score([0, 'a'], ['0', 'a'])", 1.0),
    ("accuracy_score(pd.Series(t), pd.Series(p, index=[1, 0, 3, 2]))", 0.75),
    ("[*classification_report(pd.Series(t, dtype='Int64'), t, output_dict=True)][0]", "0.0"),
    ("[*classification_report(t, np.round(s), output_dict=True)][1]", "1"),
    ("[*classification_report([True, False], [1, 0], output_dict=True)][1]", "True"),
    # Shapes
    ("roc_auc_score(np.c_[t], np.c_[s], sample_weight=np.ones((4, 1)))", 0.75),
    ("accuracy_score([t], [p])", 0.0),
    ("brier_score_loss([0, 1], [[0.5, 0.5], [0, 1]])", 0.125),
    ("log_loss(eye, np.full((3, 3), 1 / 3))", log(3)),
    ("f1_score(csr(eye), eye, average='samples')", 1.0),
    ("label_ranking_loss(csr(eye), eye)", 0.0),
    # zero_division and pos_label
    ("f1_score(t, [0] * 4)", 0.0),
    ("precision_score(t, [0] * 4)", 0.0, UNDEFINED),
    ("precision_score(t, [0] * 4, average='macro', zero_division=nan)", 0.5),
    ("(fbeta_score(t, p, beta=0), fbeta_score(t, p, beta=inf))", (1.0, 0.5)),
    ("recall_score([0, 0], [0, 0])", 0.0, UNDEFINED),
    ("recall_score(['a', 'a'], ['a', 'a'])", 0.0, UNDEFINED),
    ("recall_score(t, p, average='macro', pos_label=0)", 0.75, WARNING),
    ("recall_score(t, p, average='macro', pos_label=None)", 0.75),
    ("roc_curve([-1, 1], [1, 2])[1]", floats([0, 1, 1])),
    ("roc_curve([0, 1, 2], [1, 3, 2], pos_label=1)[0]", floats([0, 0, 1])),
    ("roc_curve([0, 1], [1, 2], pos_label=7)[1]", floats([nan] * 3), UNDEFINED),
    ("roc_curve([0, 1], [1, 2], pos_label=10**400)[1]", floats([nan] * 3), UNDEFINED),
    ("roc_auc_score(['a', 'b'], [1, 2])", 1.0),
    ("brier_score_loss([1, 2], [0, 1])", 0.0),
    ("average_precision_score([1, 2], [1, 2])", 0.5),
    ("d2_brier_score([1, 0], [0.3, 0.7], pos_label=4)", -inf),
    # One class
    ("confusion_matrix([1, 1], [1, 1])", np.array([[2]]), WARNING),
    ("matthews_corrcoef([1, 1], [1, 1])", 0.0, WARNING),
    ("cohen_kappa_score([1, 1], [1, 1])", nan, WARNING, UNDEFINED),
    ("balanced_accuracy_score([1, 1], [1, 1])", 1.0, WARNING),
    ("balanced_accuracy_score([1, 1], [1, 0])", 0.5, WARNING),
    ("class_likelihood_ratios(t, p)", (nan, 0.5), UNDEFINED),
    ("roc_auc_score([1, 1], [1, 2])", nan, UNDEFINED),
    ("precision_recall_curve([0, 0], [1, 2])[1]", floats([1, 1, 0]), WARNING),
    ("average_precision_score([0, 0], [1, 2])", 0.0, WARNING),
    ("det_curve([7, 1], [0, 2], pos_label=0)", floats([0], [nan], [inf])),
    ("d2_brier_score([1, 1], [0.5, 0.5])", -inf),
    ("d2_brier_score([1], [0.5])", nan, UNDEFINED),
    ("d2_log_loss_score([1], [0.5])", nan, UNDEFINED),
    # Weights
    ("roc_curve(t, s, sample_weight=[1, 1, 0, 0])[2]", floats([inf, 0.8, 0.1])),
    ("confusion_matrix([0, 1], [0, 1], sample_weight=[1, 0])", np.array([[1, 0], [0, 0]])),
    ("label_ranking_average_precision_score(eye, eye, sample_weight=[0] * 3)", nan),
    ("accuracy_score(t, p, sample_weight=[1, 1, -1, 1])", 1.5),
    ("roc_auc_score(t, s, sample_weight=[1, 3, -1, 1])", 1.25),
    ("auc([0, 1], [1, nan])", nan),
    # Ties
    ("roc_auc_score([0, 1], [0.0, -0.0])", 0.5),
    ("top_k_accuracy_score([2, 2, 0], np.ones((3, 3)), k=1, labels=[0, 1, 2])", 2 / 3),
    ("coverage_error([[1, 0, 0]], [[1, 1, 1]])", 3.0),
    ("label_ranking_loss([[1, 0, 0]], [[1, 1, 1]])", 1.0),
    ("label_ranking_average_precision_score([[1, 0, 0]], [[1, 1, 1]])", 1 / 3),
    ("dcg_score([[4, 0]], [[1, 1]], k=1)", 2.0),
    ("dcg_score([[4, 0]], [[1, 1]], k=1, ignore_ties=True)", 0.0),
    # Curves
    (
        "roc_curve(t, s)",
        floats([0, 0, 0.5, 0.5, 1], [0, 0.5, 0.5, 1, 1], [inf, 0.8, 0.4, 0.3, 0.1]),
    ),
    ("precision_recall_curve([0, 1], [1.0, 2.0])", floats([0.5, 1, 1], [1, 1, 0], [1, 2])),
    ("det_curve(t, s)", floats([0.5, 0.5, 0], [0, 0.5, 0.5], [0.3, 0.4, 0.8])),
    ("det_curve([1, 0], [1, 2])[2]", floats([1, 2, inf])),
    (
        "confusion_matrix_at_thresholds([0, 1], [1.0, 2.0])",
        floats([1, 0], [0, 1], [0, 0], [1, 1], [2, 1]),
    ),
    ("confusion_matrix_at_thresholds([0, 1], [1, 2], 0)[3]", floats([0, 1]), DEPRECATED),
    ("roc_curve([1, 1, 1, 1, 1, 0], [6, 5, 4, 3, 3, 1])[2]", floats([inf, 6, 4, 3, 1])),
    (
        "precision_recall_curve([1, 0, 0, 0], [4, 3, 2, 1], drop_intermediate=True)[2]",
        np.array([1, 4]),
    ),
    # Multiclass areas
    ("average_precision_score([0, 1, 2], eye * 9)", 1.0),
    ("roc_auc_score([0, 1], eye[:2], multi_class='ovr', labels=[0, 1, 2])", nan, UNDEFINED),
    ("roc_auc_score([0, 1], eye[:2], multi_class='ovo', labels=[0, 1, 2])", 1.0),
    (
        "roc_auc_score([0, 1], eye[:2], multi_class='ovr', labels=[0, 1, 2], average='weighted')",
        1.0,
        UNDEFINED,
    ),
    # Probabilities
    ("log_loss([0, 1], [[0.25, 0.25], [0.25, 0.25]])", log(4), WARNING),
    ("tuple(round(log_loss([0, 1], np.array([1, 0], d)), 1) for d in 'dfe')", (36.0, 15.9, 6.9)),
    ("log_loss([0, 1], y_pred=[0.5, 0.5])", log(2), DEPRECATED),
    ("d2_log_loss_score([0, 1], y_pred=[0.5, 0.5])", 0.0, DEPRECATED),
    ("brier_score_loss([0, 1, 2], eye[[1, 2, 0]])", 2.0),
    ("calibration_curve([0, 1, 1], [0.25, 0.5, 1], n_bins=4)", floats([0, 1, 1], [0.25, 0.5, 1])),
    # Row rankings
    (
        "tuple(f([[0, 0]], [[1, 2]]) for f in (coverage_error, label_ranking_loss, ndcg_score))",
        (0.0,) * 3,
    ),
    ("label_ranking_average_precision_score([[0, 0]], [[1, 2]])", 1.0),
    ("top_k_accuracy_score([0, 1], [0.5, 0.6], k=1)", 1.0),
    ("top_k_accuracy_score([0, 1], [0.5, 1.1], k=1)", 0.5),
    ("top_k_accuracy_score([0, 1, 2], -eye, k=3)", 1.0, UNDEFINED),
    # Reports
    ("classification_report(t, p, output_dict=True)['accuracy']", 0.75),
    ("classification_report(t, p, output_dict=True)['1']['support']", 2.0),
    ("[*classification_report(t, p, labels=[1], output_dict=True)][1]", "micro avg"),
    ("[*classification_report(eye, eye, output_dict=True)][-1]", "samples avg"),
    ("classification_report(t, p, labels=[0, 1], target_names=['a']).split()[4]", "a", WARNING),
]

ERRORS = {
    ERROR: [
        "confusion_matrix(t, p, labels=[])",
        "confusion_matrix(t, p, labels=[7])",
        "f1_score(eye, eye, labels=[3], average='macro')",
        "roc_auc_score([0, 1, 2], eye, multi_class='ovr', labels=[2, 1, 0])",
        *(f"accuracy_score([0, {bad}], [0, 1])" for bad in ("0.5", "nan", "inf", "1j")),
        "accuracy_score(['0', '1'], [0, 1])",
        "accuracy_score(pd.Series([0, None], dtype='Int64'), [0, 1])",
        "f1_score(t, p, sample_weight=np.ones((4, 1)))",
        "roc_auc_score([0, 1], np.eye(2))",
        "top_k_accuracy_score([0, 1], np.eye(2), k=1)",
        "accuracy_score([[0, 1, 2]], [[0, 1, 2]])",
        "confusion_matrix(eye, eye)",
        "f1_score(t, p, average='samples')",
        "f1_score([0, 1], [0, 2])",
        "f1_score(t, p, pos_label=7)",
        "roc_curve([1, 2], [1, 2])",
        "brier_score_loss(['a', 'b'], [0, 1])",
        "det_curve([1, 1], [1, 2])",
        "log_loss([1, 1], [0.5, 0.5])",
        "confusion_matrix([], [], labels=[0, 1])",
        *(
            f"{name}(t, p, sample_weight=[0] * 4)"
            for name in ("accuracy_score", "confusion_matrix", "roc_auc_score", "log_loss")
        ),
        "roc_auc_score(t, s, sample_weight=[3, 1, 1, -1])",
        "accuracy_score(t, p, sample_weight=[1, 1, 1, nan])",
        "roc_auc_score([0, 1], [-inf, 0])",
        "roc_auc_score([0, 1, 2], eye)",
        "roc_auc_score([0, 1, 2], eye * 2, multi_class='ovr')",
        "roc_auc_score([0, 1, 2], eye, multi_class='ovo', sample_weight=[1] * 3)",
        "log_loss([0, 1], [0, 1.5])",
        "ndcg_score([[-1, 1]], [[1, 2]])",
        "ndcg_score([0, 1], [1, 2])",
        "classification_report(t, p, target_names=['a'])",
        "accuracy_score(t, p[:3])",
    ],
    INVALID: [
        "roc_auc_score(csr(eye), eye)",
        "coverage_error(csr(eye), eye)",
        "jaccard_score(t, p, zero_division=nan)",
        "accuracy_score(t, p, sample_weight=2)",
        "f1_score(t, p, average='mean')",
        "accuracy_score(1, 1)",
        "accuracy_score(iter(t), p)",
    ],
    "TypeError": ["accuracy_score([b'a'], [b'a'])", "accuracy_score(csr(np.c_[t]), csr(np.c_[t]))"],
    "ZeroDivisionError": [
        "hinge_loss(t, s, sample_weight=[0] * 4)",
        "top_k_accuracy_score(t, s, k=1, sample_weight=[0] * 4)",
        "ndcg_score(eye, eye, sample_weight=[0] * 3)",
        "accuracy_score(t, p, sample_weight=[1, -1, 1, -1])",
    ],
    "NotImplementedError": ["roc_auc_score([0, 1, 2], eye, multi_class='ovo', average=None)"],
}


@pytest.fixture(params=["fastclf", "scikit-learn"])
def run(request):
    """Evaluates a call with one library's functions."""
    modules = [fastclf] if request.param == "fastclf" else [sklearn.calibration, sklearn.metrics]
    names = {name: value for module in modules for name, value in vars(module).items()}
    return lambda call: outcome(eval, call, {**names, **NAMES})


@pytest.mark.parametrize("row", RESULTS, ids=[row[0] for row in RESULTS])
def test_result(run, row):
    call, expected, *warned = row
    got = run(call)
    assert got.error is None, got.value
    assert_same(got.value.item() if isinstance(got.value, np.generic) else got.value, expected)
    assert got.warned - {"RuntimeWarning"} == set(warned)


@pytest.mark.parametrize(
    ("call", "error"), [(call, error) for error, calls in ERRORS.items() for call in calls]
)
def test_error(run, call, error):
    assert run(call).error == error


def test_a_set_is_refused():
    with pytest.raises(ValueError, match="y_true"):
        fastclf.accuracy_score({0, 1}, [0, 1])


def test_scikit_learns_filter_catches_our_warning_at_the_callers_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", sklearn.exceptions.UndefinedMetricWarning)
        fastclf.precision_score([0, 1], [0, 0])
    assert [warning.filename for warning in caught] == [__file__]
    assert isinstance(pickle.loads(pickle.dumps(caught[0].message)), fastclf.UndefinedMetricWarning)


def test_an_invalid_parameter_is_a_value_error_and_a_type_error():
    with pytest.raises(ValueError, match="average") as caught:
        fastclf.f1_score([0], [0], average="mean")
    assert isinstance(caught.value, TypeError)


def test_only_metrics_that_choose_a_class_have_pos_label():
    assert "pos_label" not in inspect.signature(fastclf.roc_auc_score).parameters
    assert inspect.signature(fastclf.average_precision_score).parameters["pos_label"].default == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("f1_score", {"pos_label": "no"}),
        ("roc_auc_score", {"response_method": "predict_proba"}),
        ("average_precision_score", {"response_method": "predict_proba", "pos_label": "no"}),
    ],
)
def test_scorers_in_scikit_learns_searches(name, options):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(80, 2)), rng.random(80)
    labels = pd.Series(np.where(features[:, 0] > rng.normal(size=80), "yes", "no"))

    def scores(metrics):
        scorer = sklearn.metrics.make_scorer(getattr(metrics, name), **options)
        assert name in repr(scorer)
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scorer, cv=2)
        search = pickle.loads(pickle.dumps(search.fit(features, labels, sample_weight=weights)))
        with sklearn.config_context(enable_metadata_routing=True):
            routed = cross_validate(
                LogisticRegression().set_fit_request(sample_weight=False),
                features,
                labels,
                scoring=scorer.set_score_request(sample_weight=True),
                params={"sample_weight": weights},
                cv=2,
            )
        found = [search.best_score_, *routed["test_score"]]
        if "response_method" not in options:
            scorer = sklearn.metrics.make_scorer(getattr(metrics, name), **options)
            tuned = TunedThresholdClassifierCV(
                LogisticRegression(), scoring=scorer, thresholds=9, cv=2
            ).fit(features, labels)
            found += [tuned.best_threshold_, tuned.best_score_]
        return np.array(found)

    assert_same(scores(fastclf), scores(sklearn.metrics))
