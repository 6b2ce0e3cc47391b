"""Every kind of metric against its definition in exact arithmetic, at every SIMD level."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import fastclf
import oracle
from outcomes import assert_same
from registry import WIDTH, sample

pytestmark = pytest.mark.usefixtures("simd_level")

ROWS = 41
_UNIFORM = np.random.default_rng(1).random(ROWS) + 0.01
WEIGHTS = {
    "none": None,
    "some zeros": np.where(np.arange(ROWS) % 7 == 6, 0, _UNIFORM),
    "float32": _UNIFORM.astype(np.float32),
    "large integers": (_UNIFORM * 2**50).astype(np.int64),
    "tiny": _UNIFORM * 1e-290,
    "huge": _UNIFORM * 1e290,
    "twelve orders of magnitude": 10 ** (12 * _UNIFORM),
}


def from_table(formula):
    return lambda *rows: formula(oracle.matrix(*rows))


def each_class(formula):
    return from_table(lambda table: oracle.per_class(table, formula))


def each_row(formula):
    return lambda true, scores, weights: oracle.mean(list(map(formula, true, scores)), weights)


def each_column(formula):
    def values(true, scores, weights):
        marks = true if isinstance(true[0], list) else np.eye(WIDTH, dtype=int)[true].tolist()
        columns = zip(zip(*marks, strict=True), zip(*scores, strict=True), strict=True)
        return [formula(flags, own, weights) for flags, own in columns]

    return values


def explained(formula):
    def score(true, scores, weights):
        shares = [oracle.mean([t == label for t in true], weights) for label in range(WIDTH)]
        loss = each_row(formula)
        return 1 - loss(true, scores, weights) / loss(true, [shares] * len(true), weights)

    return score


def likelihood_ratios(table):
    (tn, fp), (fn, tp) = table
    return [tp / (tp + fn) / (fp / (fp + tn)), fn / (tp + fn) / (tn / (fp + tn))]


def mean_recall(table):
    return sum(oracle.per_class(table, lambda hits, true, _: hits / true)) / len(table)


def overlap(true, predicted):
    return Fraction(2 * int(np.dot(true, predicted)), sum(true) + sum(predicted))


def counts(*rows):
    points = oracle.counts_at_thresholds(*rows)
    _, negatives, positives = points[-1]
    return np.transpose([(negatives - fp, fp, positives - tp, tp, cut) for cut, fp, tp in points])


EACH = {"average": None}
#: A function with its options, the kind of data, and the definition.
DEFINITIONS = [
    ("confusion_matrix", {}, "labels", oracle.matrix),
    ("accuracy_score", {}, "labels", each_row(lambda t, p: t == p)),
    ("accuracy_score", {}, "marks", each_row(lambda t, p: t == p)),
    ("zero_one_loss", {}, "labels", each_row(lambda t, p: t != p)),
    ("hamming_loss", {}, "marks", each_row(lambda t, p: np.not_equal(t, p).mean())),
    ("precision_score", EACH, "labels", each_class(lambda hits, t, p: hits / p)),
    ("recall_score", EACH, "labels", each_class(lambda hits, t, p: hits / t)),
    ("f1_score", EACH, "labels", each_class(lambda hits, t, p: 2 * hits / (t + p))),
    ("f1_score", {"average": "samples"}, "marks", each_row(overlap)),
    ("fbeta_score", {**EACH, "beta": 2}, "labels", each_class(lambda h, t, p: 5 * h / (4 * t + p))),
    ("jaccard_score", EACH, "labels", each_class(lambda hits, t, p: hits / (t + p - hits))),
    ("balanced_accuracy_score", {}, "labels", from_table(mean_recall)),
    ("matthews_corrcoef", {}, "labels", from_table(oracle.matthews)),
    ("cohen_kappa_score", {}, "labels", from_table(lambda t: oracle.kappa(t, 0))),
    (
        "cohen_kappa_score",
        {"weights": "linear"},
        "labels",
        from_table(lambda t: oracle.kappa(t, 1)),
    ),
    (
        "cohen_kappa_score",
        {"weights": "quadratic"},
        "labels",
        from_table(lambda t: oracle.kappa(t, 2)),
    ),
    ("class_likelihood_ratios", {}, "binary labels", from_table(likelihood_ratios)),
    ("confusion_matrix_at_thresholds", {}, "binary scores", counts),
    ("roc_auc_score", {}, "binary scores", oracle.pairwise_auc),
    ("roc_auc_score", {"max_fpr": 0.3}, "binary scores", lambda *r: oracle.partial_auc(*r, 0.3)),
    ("roc_auc_score", EACH, "mark scores", each_column(oracle.pairwise_auc)),
    (
        "roc_auc_score",
        {**EACH, "multi_class": "ovr"},
        "class scores",
        each_column(oracle.pairwise_auc),
    ),
    ("average_precision_score", {}, "binary scores", oracle.average_precision),
    ("average_precision_score", EACH, "class scores", each_column(oracle.average_precision)),
    ("log_loss", {}, "class scores", each_row(oracle.surprise)),
    ("log_loss", {}, "binary scores", each_row(lambda t, p: -math.log(p if t else 1 - p))),
    ("brier_score_loss", {}, "class scores", each_row(oracle.squared_error)),
    ("brier_score_loss", {}, "binary scores", each_row(lambda t, p: (t - Fraction(p)) ** 2)),
    ("d2_log_loss_score", {}, "class scores", explained(oracle.surprise)),
    ("d2_brier_score", {}, "class scores", explained(oracle.squared_error)),
    ("hinge_loss", {}, "class scores", each_row(oracle.hinge)),
    ("hinge_loss", {}, "binary scores", each_row(lambda t, s: 1 - s if t else 1 + s)),
    ("top_k_accuracy_score", {}, "class scores", each_row(oracle.in_top_two)),
    ("coverage_error", {}, "mark scores", each_row(oracle.coverage)),
    ("label_ranking_loss", {}, "mark scores", each_row(oracle.ranking_loss)),
    (
        "label_ranking_average_precision_score",
        {},
        "mark scores",
        each_row(oracle.ranking_precision),
    ),
    ("dcg_score", {}, "gains", each_row(oracle.discounted_gain)),
    ("ndcg_score", {}, "gains", each_row(oracle.normalized_gain)),
]


@cache
def defined_value(definition, kind, weighting):
    weights = np.ones(ROWS) if WEIGHTS[weighting] is None else WEIGHTS[weighting]
    value = definition(*(array.tolist() for array in (*sample(kind, ROWS), weights)))
    return np.array(value, float)


@pytest.mark.parametrize(
    ("name", "options", "kind", "definition"), DEFINITIONS, ids=[d[0] for d in DEFINITIONS]
)
def test_metric_equals_its_definition(name, options, kind, definition):
    for weighting, weights in WEIGHTS.items():
        got = np.array(
            getattr(fastclf, name)(*sample(kind, ROWS), sample_weight=weights, **options), float
        )
        expected = defined_value(definition, kind, weighting)
        # Counts that are differences of sums are as exact as those sums, not as their own size.
        scale = max(np.abs(expected).max(), 1e-3 if expected.ndim == 0 else 0)
        assert got == pytest.approx(expected, rel=1e-13, abs=1e-14 * scale), weighting


def test_one_against_one_auc():
    true, scores = sample("class scores", ROWS)
    expected = oracle.one_against_one(true.tolist(), scores.tolist())
    assert_same(fastclf.roc_auc_score(true, scores, multi_class="ovo"), float(expected), 1e-15)


def test_unweighted_auc_is_correctly_rounded():
    for seed in range(10):
        true, scores = sample("binary scores", 23, seed)
        expected = oracle.pairwise_auc(true.tolist(), scores.tolist(), [1] * 23)
        assert fastclf.roc_auc_score(true, scores) == float(expected)


def test_logarithm_is_accurate_over_its_whole_range():
    for p in [*np.geomspace(2.0**-52, 0.5, 200), *(1 - np.geomspace(2.0**-52, 0.5, 200))]:
        got = fastclf.log_loss([1], [p], labels=[0, 1])
        assert got == pytest.approx(-math.log(p), rel=1e-15, abs=0)


@pytest.mark.parametrize("width", [2, 15, 16, 17, 160, 161, 513])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1"])
def test_row_metrics_on_both_sides_of_each_width_cut_off(width, dtype):
    got = {}
    marks, scores, expected = wide_rows(width)
    for name in expected:
        got[name] = getattr(fastclf, name)(marks, scores.astype(dtype))
    assert_same(got, expected)


@cache
def wide_rows(width):
    rng = np.random.default_rng(width)
    marks, scores = rng.integers(2, size=(2, width)), rng.integers(-9, 9, (2, width))
    marks[:, :2] = [0, 1]
    formulas = {
        "coverage_error": oracle.coverage,
        "label_ranking_loss": oracle.ranking_loss,
        "label_ranking_average_precision_score": oracle.ranking_precision,
        "dcg_score": oracle.discounted_gain,
        "ndcg_score": oracle.normalized_gain,
    }
    rows = marks.tolist(), scores.tolist(), [1, 1]
    return marks, scores, {name: float(each_row(f)(*rows)) for name, f in formulas.items()}
