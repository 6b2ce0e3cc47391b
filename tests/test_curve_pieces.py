"""Curves are built from a piece per range of scores; nothing may show where two pieces meet."""

import numpy as np
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal

import fastclf

ROWS = 30_000
CURVES = ["roc_curve", "det_curve", "precision_recall_curve"]


@pytest.fixture(autouse=True)
def _several_threads(set_threads):
    set_threads(3)


def labelled_scores(shape):
    rng = np.random.default_rng(5)
    true, scores = rng.random(ROWS) < 0.3, rng.normal(0, 3, ROWS)
    if shape == "separable":
        true = scores > 1
    elif shape == "one long run":
        true &= abs(scores) > 5
    elif shape == "equal steps":
        scores, true = np.arange(ROWS) // 2000 - 7.0, np.arange(ROWS) % 2 == 0
    elif shape == "heavy ties":
        scores = np.where(rng.random(ROWS) < 0.8, scores.round(), scores)
    return rng, true, scores


SHAPES = ["mixed", "separable", "one long run", "equal steps", "heavy ties"]


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighing", ["none", "empty ranges", "negative"])
def test_thinned_curves_match_scikit_learn(name, shape, weighing, every_level):
    rng, true, scores = labelled_scores(shape)
    weights = {
        "none": None,
        "empty ranges": 1.0 * ((abs(scores) < 4) & (np.floor(scores) != 2)),
        "negative": rng.choice([-1.0, 2.0, 3.0], ROWS),
    }[weighing]
    if (name, weighing) == ("det_curve", "negative") or not np.any(
        true * (weights is None or weights)
    ):
        weights = None
    options = {"sample_weight": weights, "drop_intermediate": True}
    expected = getattr(sklearn.metrics, name)(true, scores, **options)
    for _ in every_level():
        for got, wanted in zip(
            getattr(fastclf, name)(true, scores, **options), expected, strict=True
        ):
            assert_array_equal(got, wanted)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spread", [1, 20])
def test_fractional_weights_never_make_a_curve_dip_or_drift(shape, spread):
    rng, true, scores = labelled_scores(shape)
    weights = rng.lognormal(0, spread, ROWS)
    tn, fp, fn, tp, cuts = fastclf.confusion_matrix_at_thresholds(
        true, scores, sample_weight=weights
    )
    assert tn[-1] == fn[-1] == 0
    levels = np.searchsorted(-cuts, -scores)
    for sums, side in [(tp, true), (fp, ~true)]:
        steps, rises = np.bincount(levels, weights * side), np.diff(sums, prepend=0)
        assert rises.min() >= 0
        assert not rises[steps == 0].any()
        assert_allclose(sums, steps.cumsum(), rtol=1e-12)
    fpr, tpr, _ = fastclf.roc_curve(true, scores, sample_weight=weights)
    assert fpr[-1] == tpr[-1] == 1


@pytest.mark.parametrize("is_sorted", [False, True])
def test_curves_long_enough_to_free_rows_on_the_way(is_sorted):
    rng, rows = np.random.default_rng(6), (1 << 22) + 1234
    rising, scores = rng.random(rows) < 0.3, np.arange(rows) if is_sorted else rng.permutation(rows)
    true, hits = rising[scores], rising[::-1].cumsum()
    precision, _, cuts = fastclf.precision_recall_curve(true, scores)
    assert np.array_equal(cuts, np.arange(rows))
    assert np.array_equal(precision[-2::-1], hits / np.arange(1, rows + 1))
    assert np.array_equal(fastclf.confusion_matrix_at_thresholds(true, scores)[3], hits)
