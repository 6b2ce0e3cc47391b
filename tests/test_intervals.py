"""Intervals and comparisons, against their definitions and by how often they cover the truth."""

import math
from functools import partial, wraps

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastclf
import stack_cases
from fastclf import _bootstrap, _sampling, _stacks, compare, confidence_interval
from fastclf._stacks import Metric, Replicates

AUC = fastclf.roc_auc_score
Z = stats.norm.ppf(0.975)


def all_pairs(y, s):
    """1 where a positive outscores a negative, and a half for a tie."""
    return (np.sign(s[y == 1][:, None] - s[y == 0]) + 1) / 2


def delong_error(pairs):
    return math.sqrt(sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1)))


@pytest.mark.parametrize("rows", [4, 9, 60, 2500])
@pytest.mark.parametrize("digits", [0, 9])
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_delong_matches_all_pairs(rows, digits, share):
    rng = np.random.default_rng(rows)
    y = np.r_[0, 1, 0, 1, rng.random(rows - 4) < share].astype(int)
    a, b = (rng.normal(size=(2, rows)) + y).round(digits)
    pairs = all_pairs(y, a)
    area, error = pairs.mean(), delong_error(pairs)
    found = confidence_interval(AUC, np.array(["no", "yes"])[y], a)
    assert found.method == "delong"
    assert_allclose(found[:4], [area, max(0, area - Z * error), min(1, area + Z * error), error])
    gaps = pairs - all_pairs(y, b)
    gap, error = gaps.mean(), delong_error(gaps)
    ends = np.clip([gap - Z * error, gap + Z * error], -1, 1)
    p_value = 2 * stats.norm.sf(abs(gap) / error) if error else float(gap == 0)
    assert_allclose(compare(AUC, y, a, b)[:5], [gap, *ends, p_value, error], atol=1e-14)


def test_delong_with_too_few_rows_is_nan():
    for y in ([0, 0, 1], [1, 1, 1]):
        with pytest.warns(fastclf.UndefinedMetricWarning):
            assert np.isnan(confidence_interval(AUC, y, [1, 2, 3])[1:4]).all()
        with pytest.warns(fastclf.UndefinedMetricWarning):
            assert np.isnan(compare(AUC, y, [1, 2, 3], [3, 2, 1])[1:5]).all()


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("cells", [(5, 3, 2, 9), (1, 0, 0, 1), (0, 4, 3, 0), (900, 7, 80, 13)])
def test_wilson_matches_scipy(cells, level):
    tn, fp, fn, tp = cells
    y, p = np.repeat([0, 0, 1, 1], cells), np.repeat([0, 1, 0, 1], cells)
    shares = {
        fastclf.accuracy_score: (tp + tn, fp + fn),
        fastclf.zero_one_loss: (fp + fn, tp + tn),
        fastclf.hamming_loss: (fp + fn, tp + tn),
        fastclf.precision_score: (tp, fp),
        fastclf.recall_score: (tp, fn),
        partial(fastclf.recall_score, pos_label=0): (tn, fp),
        fastclf.jaccard_score: (tp, fp + fn),
    }
    for metric, (hits, rest) in shares.items():
        found = confidence_interval(metric, y, p, level=level)
        ends = stats.binomtest(hits, hits + rest).proportion_ci(level, "wilson")
        assert_allclose(found[:3], [hits / (hits + rest), *ends], atol=1e-14)
        assert found.method == "wilson"


@pytest.mark.parametrize(
    ("a", "b"), [(0, 1), (3, 3), (3, 4), (0, 9), (12, 3), (70, 100), (500, 20), (50_000, 50_700)]
)
def test_mcnemar_matches_scipy(a, b):
    first, second = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [a, b, 20, 5], axis=1)
    y = np.ones_like(first)
    found = compare(fastclf.accuracy_score, y, first, second)
    assert found.p_value == pytest.approx(stats.binomtest(a, a + b).pvalue, rel=1e-8, abs=0)
    assert found.low < found.difference == (a - b) / len(y) < found.high
    errors = compare(fastclf.zero_one_loss, y, first, second)
    assert_allclose(errors[:4], [-found.difference, -found.high, -found.low, found.p_value])


@pytest.mark.parametrize("metric", [AUC, fastclf.accuracy_score, fastclf.f1_score])
def test_a_model_does_not_differ_from_itself(metric):
    y, p = np.random.default_rng(0).integers(0, 2, (2, 200))
    found = compare(metric, y, p, p, random_state=0)
    assert (found.difference, found.p_value, found.std_error) == (0, 1, 0)


def replicates(metric, y, p, clusters=None, count=4, **options):
    call = Metric.of(metric, options)
    return _bootstrap.replicate(call, y, [p], n_resamples=count, clusters=clusters, random_state=3)[
        0
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("clusters", [None, 6, 100])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", stack_cases.METRICS)
def test_replicates_are_the_metric_of_resampled_rows(kind, weighted, clusters, monkeypatch):
    monkeypatch.setattr(_stacks, "_MOST_SUMS", 16)
    monkeypatch.setattr(_bootstrap, "_ROWS_PER_BINOMIAL", math.inf)
    rng = np.random.default_rng(0)
    y, p = stack_cases.data(kind, rng, 300)
    weights = rng.random(300) if weighted else None
    clusters = clusters and rng.integers(0, clusters, 300)
    equal_mass = [partial(stack_cases.CALIBRATION, strategy="quantile")] * (kind == "scores")
    for metric in [*stack_cases.with_weights(kind, weights), *equal_mass]:
        # fastclf cannot see into a lambda, so it calls it on copies of the rows drawn.
        hidden = partial(lambda metric, *args, **options: metric(*args, **options), metric)
        found, expected = (
            replicates(call, y, p, clusters, sample_weight=weights) for call in (metric, hidden)
        )
        assert_allclose(found, expected, rtol=1e-11, atol=1e-13, err_msg=str(metric))


@pytest.mark.parametrize("kind", ["binary", "text", "scores"])
@pytest.mark.parametrize("models", [1, 2])
def test_replicates_drawn_over_distinct_rows(kind, models):
    rng = np.random.default_rng(0)
    columns = [*stack_cases.data(kind, rng, 3000), stack_cases.data(kind, rng, 3000)[1]][
        : models + 1
    ]
    distinct, copies = _bootstrap._distinct_rows(columns)
    repeated = (column.repeat(copies.astype(int)).tolist() for column in distinct)
    assert sorted(zip(*repeated, strict=True)) == sorted(zip(*columns, strict=True))
    stack = Replicates(_bootstrap._seeds(3, 4), len(copies), None, copies)
    drawn = np.array(list(stack.one_by_one(np.arange(len(copies)), len(copies), None)), int)
    assert (drawn.sum(1) == 3000).all()
    equal_mass = [partial(stack_cases.CALIBRATION, strategy="quantile")] * (kind == "scores")
    for metric in stack_cases.METRICS[kind] + equal_mass:
        found = _bootstrap.replicate(
            Metric.of(metric, {}),
            columns[0],
            columns[1:],
            n_resamples=4,
            clusters=None,
            random_state=3,
        )
        expected = [metric(distinct[0].repeat(row), distinct[-1].repeat(row)) for row in drawn]
        assert_allclose(found[-1], expected, rtol=1e-10, atol=1e-13, err_msg=str(metric))


@pytest.mark.parametrize(
    "wrap", [list, pd.Series, pd.Categorical, pd.array, pl.Series, lambda values: values[:, None]]
)
def test_the_container_plays_no_part(wrap):
    rng = np.random.default_rng(0)
    y, a, b = np.array(["no", "yes"])[rng.integers(0, 2, (3, 2000))]
    few = rng.integers(1, 4, (2, 2000)) / 4
    calls = [
        (partial(fastclf.f1_score, pos_label="yes"), a, b),
        (fastclf.accuracy_score, a, b),
        (AUC, *few),
        (fastclf.log_loss, *few),
    ]
    for metric, *models in calls:
        for options in ({}, {"clusters": wrap(np.arange(2000) // 9)}):
            run = partial(compare, metric, n_resamples=20, random_state=0, **options)
            assert run(wrap(y), *map(wrap, models)) == run(y, *models)
            run = partial(confidence_interval, metric, n_resamples=20, random_state=0, **options)
            assert run(wrap(y), wrap(models[0])) == run(y, models[0])


def test_clusters_are_drawn_whole_and_uniformly():
    clusters = np.repeat([0, 1, 2], [1, 2, 3])

    def times_drawn(y_true, y_pred):
        return np.bincount(y_true, minlength=6)

    drawn = replicates(times_drawn, np.arange(6), np.arange(6), clusters, 3000)
    assert (drawn == drawn[:, [0, 1, 1, 3, 3, 3]]).all()
    assert (drawn[:, [0, 1, 3]].sum(1) == 3).all()
    assert_allclose([drawn.mean(0), drawn.var(0)], [[1] * 6, [2 / 3] * 6], atol=0.06)


def test_the_interval_is_the_percentiles_of_the_replicates():
    y, p = stack_cases.data("text", np.random.default_rng(0), 200)
    values = replicates(fastclf.f1_score, y, p, count=99, average=None)
    found = confidence_interval(
        fastclf.f1_score, y, p, average=None, level=0.8, n_resamples=99, random_state=3
    )
    ends = np.quantile(values, [0.1, 0.9], axis=0)
    assert_allclose(found[:4], [fastclf.f1_score(y, p, average=None), *ends, values.std(0, ddof=1)])


def test_undefined_replicates_are_left_out_with_a_warning():
    y = np.arange(50) == 0
    for metric in (fastclf.f1_score, AUC, fastclf.average_precision_score):
        with pytest.warns(fastclf.UndefinedMetricWarning, match=r"undefined in 3\d\d of 1000"):
            found = confidence_interval(metric, y, y, method="bootstrap", random_state=0)
        assert found[:3] == (1, 1, 1)


def test_same_bits_on_any_number_of_threads(set_threads):
    rng = np.random.default_rng(0)
    y, (a, b, w) = rng.integers(0, 2, 300_000), rng.random((3, 300_000))
    options = {"n_resamples": 6, "random_state": 1}

    def results(threads):
        set_threads(threads)
        return [
            confidence_interval(AUC, y, a),
            compare(AUC, y, a, b),
            confidence_interval(fastclf.f1_score, y, a > 0.5, **options),
            compare(fastclf.average_precision_score, y, a, b, sample_weight=w, **options),
            confidence_interval(fastclf.log_loss, y, a, clusters=(b * 99).round(), **options),
        ]

    assert results(1) == results(2) == results(5)


@pytest.mark.parametrize(
    ("metric", "options", "single", "paired"),
    [
        (AUC, {}, "delong", "delong"),
        (AUC, {"max_fpr": 0.5}, "bootstrap", "bootstrap"),
        (AUC, {"clusters": np.arange(80) // 2}, "bootstrap", "bootstrap"),
        (partial(AUC, sample_weight=np.ones(80)), {}, "bootstrap", "bootstrap"),
        (wraps(AUC)(lambda y, s: 1 - AUC(y, s)), {}, "bootstrap", "bootstrap"),
        (fastclf.accuracy_score, {"sample_weight": None}, "wilson", "mcnemar"),
        (fastclf.accuracy_score, {"normalize": False}, "bootstrap", "bootstrap"),
        (fastclf.recall_score, {}, "wilson", "bootstrap"),
        (fastclf.recall_score, {"average": "macro"}, "bootstrap", "bootstrap"),
        (fastclf.f1_score, {}, "bootstrap", "bootstrap"),
    ],
)
def test_auto_picks_a_method_that_applies(metric, options, single, paired):
    y, a, b = np.random.default_rng(0).integers(0, 2, (3, 80)).tolist()
    found = confidence_interval(metric, y, a, n_resamples=20, **options)
    own = {name: value for name, value in options.items() if name != "clusters"}
    assert (found.method, found.estimate) == (single, metric(y, a, **own))
    found = compare(metric, y, a, b, n_resamples=20, **options)
    assert found.method == paired
    assert found.difference == pytest.approx(metric(y, a, **own) - metric(y, b, **own))


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (AUC, {"level": 95}, "level"),
        (AUC, {"method": "bca"}, "method"),
        (AUC, {"method": "delong", "clusters": [1, 1, 2, 2]}, "without sample_weight, clusters"),
        (AUC, {"average": "mean"}, "average"),
        (fastclf.f1_score, {"method": "delong"}, "roc_auc_score"),
        (fastclf.f1_score, {"n_resamples": 1}, "n_resamples"),
        (fastclf.f1_score, {"random_state": -1}, "random_state"),
        (fastclf.f1_score, {"clusters": [1, 2]}, "clusters has 2"),
        (fastclf.f1_score, {"clusters": [1, 1, 1, 1]}, "clusters has a single"),
        (fastclf.roc_curve, {}, "gives a number"),
        ("f1", {}, "metric"),
    ],
)
def test_refusals(metric, options, message):
    y = [0, 1, 0, 1]
    with pytest.raises(ValueError, match=message):
        confidence_interval(metric, y, y, **options)
    with pytest.raises(ValueError, match=message):
        compare(metric, y, y, y, **options)


@pytest.mark.parametrize("metric", [AUC, fastclf.accuracy_score, fastclf.f1_score])
def test_bad_rows_are_refused(metric):
    with pytest.raises(ValueError, match="y_pred_b has 3"):
        compare(metric, [0, 1, 0, 1], [0, 1, 1, 1], [0, 1, 1])
    with pytest.raises(ValueError, match="row 2"):
        compare(metric, [0, 1, 0, 1], [0, 1, 1, 1], np.array([0, 1, np.nan, 1]))


TRIALS = 600
#: Of scores that are normal with variance 1, and higher by 1 for the positive half of the rows.
TRUE_AUC, TRUE_ACCURACY = stats.norm.cdf([math.sqrt(0.5), 0.5])


def sample(rng, clustered):
    """Labels, two equally good models, and the cluster of each row."""
    clusters = np.arange(600) // 6
    y = rng.integers(0, 2, 600)
    noise = rng.normal(size=(3, 600))
    if clustered:
        y = y[clusters]
        noise = 0.6 * noise + 0.8 * rng.normal(size=(3, 100))[:, clusters]
    a, b = 0.6 * noise[0] + 0.8 * noise[1:] + y
    return y, a, b, clusters


@pytest.mark.parametrize(
    ("metric", "method", "clustered"),
    [
        (AUC, "auto", False),
        (AUC, "bootstrap", False),
        (AUC, "auto", True),
        (fastclf.accuracy_score, "auto", False),
        (fastclf.accuracy_score, "auto", True),
        (fastclf.f1_score, "auto", False),
        (fastclf.f1_score, "auto", True),
    ],
)
def test_coverage_and_false_alarms(metric, method, clustered):
    rng = np.random.default_rng(0)
    truth = TRUE_AUC if metric is AUC else TRUE_ACCURACY
    outcomes = []
    for _ in range(TRIALS):
        y, a, b, clusters = sample(rng, clustered)
        a, b = (a, b) if metric is AUC else (a > 0.5, b > 0.5)
        options = {"method": method, "n_resamples": 300, "random_state": rng}
        one = confidence_interval(metric, y, a, clusters=clusters if clustered else None, **options)
        two = compare(metric, y, a, b, clusters=clusters if clustered else None, **options)
        outcomes.append(
            [one.low <= truth <= one.high, two.low <= 0 <= two.high, two.p_value > 0.05]
        )
    # The share has a standard error of 0.009.
    assert_allclose(np.mean(outcomes, 0), 0.95, atol=0.03)


def test_ignoring_clusters_covers_too_seldom():
    rng = np.random.default_rng(0)
    found = (confidence_interval(AUC, *sample(rng, True)[:2]) for _ in range(TRIALS))
    assert np.mean([one.low <= TRUE_AUC <= one.high for one in found]) < 0.8


def test_mcnemar_p_on_a_billion_rows():
    expected = 2 * stats.binom.cdf(499_950_000, 10**9, 0.5)
    assert _sampling.mcnemar_p(499_950_000, 500_050_000) == pytest.approx(expected, rel=1e-5)
