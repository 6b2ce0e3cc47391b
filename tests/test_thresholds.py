"""`best_threshold` and `metric_at_thresholds` against a loop over the thresholds."""

import math
from functools import partial, wraps

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclf
from fastclf import ScoreCounts, _thresholds

METRICS = [
    *(getattr(fastclf, name) for name in _thresholds.COUNT_METRICS if name != "fbeta_score"),
    partial(fastclf.fbeta_score, beta=2),
    partial(fastclf.f1_score, average="macro"),
    partial(fastclf.precision_score, average="weighted"),
    partial(fastclf.balanced_accuracy_score, adjusted=True),
    partial(fastclf.cohen_kappa_score, weights="linear"),
]
LIMITS = [{}, {"min_precision": 0.6}, {"min_recall": 0.8}, {"max_fpr": 0.25, "min_recall": 0.3}]


@pytest.fixture(autouse=True)
def _several_steps(monkeypatch):
    monkeypatch.setattr(_thresholds, "_AT_ONCE", 7)


def rows(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(40) % 3 == 0
    s = (rng.normal(size=40) + y * [1, 0, -9][seed % 3]).round(1).astype(["f8", "f4"][seed % 2])
    return y, s, rng.integers(0, 5, 40) / 2 if seed % 4 > 1 else None


def allowed_cuts(y, s, w, min_precision=None, min_recall=0, max_fpr=1):
    w = np.ones(len(y)) if w is None else w
    for cut in [math.inf, *np.unique(s[w > 0])[::-1].tolist()]:
        tp, fp = w[y & (s >= cut)].sum(), w[~y & (s >= cut)].sum()
        precise = min_precision is None or (tp + fp and tp / (tp + fp) >= min_precision)
        if precise and tp / w[y].sum() >= min_recall and fp / w[~y].sum() <= max_fpr:
            yield cut, fp, w[y].sum() - tp


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("seed", range(6))
def test_best_threshold_is_the_optimum(seed, limits, recwarn):
    y, s, w = rows(seed)
    scores, cuts = ScoreCounts(y, s, w), list(allowed_cuts(y, s, w, **limits))
    if not cuts:
        with pytest.raises(ValueError, match="no threshold meets"):
            scores.best_threshold(fastclf.f1_score, **limits)
        return
    found = [scores.best_threshold(metric, **limits) for metric in METRICS]
    assert not recwarn
    for metric, best in zip(METRICS, found, strict=True):
        values = {cut: metric(y, s >= cut, sample_weight=w) for cut, _, _ in cuts}
        if metric is fastclf.precision_score:
            values.pop(math.inf, None)
        pick = min if metric in (fastclf.hamming_loss, fastclf.zero_one_loss) else max
        assert best.value == pytest.approx(pick(values.values()), abs=1e-14)
        assert best.value == pytest.approx(values[best.threshold], abs=1e-14)
        expected = fastclf.confusion_matrix(y, s >= best.threshold, sample_weight=w)
        assert_array_equal(best.counts.confusion_matrix(), expected)
        assert_array_equal(scores.at(best.threshold).confusion_matrix(), expected)
    cheapest = scores.best_threshold(cost_fp=2, cost_fn=5, **limits)
    cut, fp, fn = min(cuts, key=lambda found: 2 * found[1] + 5 * found[2])
    assert cheapest[:2] == (cut, 2 * fp + 5 * fn)


def test_text_labels_need_pos_label():
    scores = ScoreCounts(["spam", "ham", "spam"], [0.1, 0.9, 0.4])
    assert scores.best_threshold(fastclf.f1_score, pos_label="ham")[:2] == (0.9, 1)
    with pytest.raises(ValueError, match="pos_label"):
        scores.best_threshold(fastclf.f1_score)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (None, {}, "either a metric"),
        (fastclf.f1_score, {"cost_fp": 1}, "either a metric"),
        (None, {"cost_fn": -1}, "cost_fn"),
        (fastclf.roc_auc_score, {}, "metric must be"),
        (fastclf.f1_score, {"min_recall": 90}, "min_recall"),
        (fastclf.f1_score, {"average": None}, "average"),
        (fastclf.f1_score, {"sample_weight": [1, 2]}, "sample_weight"),
        (partial(fastclf.f1_score, sample_weight=[1, 2]), {}, "sample_weight"),
        (fastclf.f1_score, {"min_precision": 0.9}, "no threshold meets min_precision=0.9"),
        (fastclf.precision_score, {"max_fpr": 0}, "undefined at every threshold with max_fpr"),
    ],
)
def test_best_threshold_refuses(metric, options, message):
    with pytest.raises(ValueError, match=message):
        ScoreCounts([1, 0], [0.2, 0.8]).best_threshold(metric, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(4))
def test_metric_at_thresholds(seed):
    y, s, w = rows(seed)
    cuts = [cut for cut, _, _ in allowed_cuts(y, s, w)][1:]
    several = [fastclf.class_likelihood_ratios, fastclf.precision_recall_fscore_support]
    for metric in [*METRICS, *several, fastclf.confusion_matrix]:
        expected = [metric(y, s >= cut, sample_weight=w) for cut in cuts]
        for values, thresholds in (
            fastclf.metric_at_thresholds(y, s, metric, sample_weight=w),
            ScoreCounts(y, s, w).metric_at_thresholds(metric),
        ):
            assert thresholds.tolist() == cuts
            assert_allclose(values, expected, atol=1e-14)


def test_folded_rows_reach_another_function_without_weights():
    y, s = np.tile([0, 1, 1], 50_000), np.tile([0.1, 0.1, 0.9], 50_000)

    @wraps(fastclf.accuracy_score)
    def alarms(y_true, y_pred):
        return y_pred.sum()

    assert ScoreCounts(y, s).metric_at_thresholds(alarms)[0].tolist() == [50_000, 150_000]


def test_ks_statistic_matches_scipy():
    from scipy.stats import ks_2samp

    for seed in range(6):
        y, s, _ = rows(seed)
        assert ScoreCounts(y, s).ks_statistic() == pytest.approx(ks_2samp(s[y], s[~y]).statistic)
    assert ScoreCounts([0] * 49 + [1] * 49, range(98)).ks_statistic() == 1
    with pytest.warns(fastclf.UndefinedMetricWarning):
        assert math.isnan(ScoreCounts([1, 1], [0.2, 0.4]).ks_statistic())
