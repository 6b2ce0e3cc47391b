"""`calibration_error` against its definition."""

import numpy as np
import pytest

from fastclf import calibration_error

STRATEGIES = pytest.mark.parametrize("strategy", ["uniform", "quantile"])


def by_definition(y, p, n_bins, strategy):
    shares = np.linspace(0, 1, n_bins + 1)[1:-1]
    bins = np.searchsorted(shares if strategy == "uniform" else np.percentile(p, shares * 100), p)
    return sum((bins == b).mean() * abs((y - p)[bins == b].mean()) for b in set(bins))


@STRATEGIES
@pytest.mark.parametrize("n_bins", [1, 3, 10, 15, 200])
@pytest.mark.parametrize("digits", [1, 9])
def test_binary(strategy, n_bins, digits):
    rng = np.random.default_rng(n_bins)
    for rows in (1, 2, 31, 100, 1001):
        p = rng.random(rows).round(digits)
        y, times = rng.random(rows) < p, rng.integers(0, 4, rows) + (np.arange(rows) == 0)
        options = {"n_bins": n_bins, "strategy": strategy}
        assert calibration_error(y, p, **options) == pytest.approx(by_definition(y, p, **options))
        repeated = by_definition(y.repeat(times), p.repeat(times), **options)
        assert calibration_error(y, p, sample_weight=times, **options) == pytest.approx(repeated)


def test_fractional_weights_give_bins_of_equal_weight():
    y, p, weights = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8], [0.125, 0.125, 0.25, 0.5]
    found = calibration_error(y, p, n_bins=2, strategy="quantile", sample_weight=weights)
    assert found == pytest.approx(abs(-0.025 + 0.075 - 0.15) + 0.1)


@STRATEGIES
def test_multiclass_judges_the_likeliest_class(strategy):
    rng = np.random.default_rng(0)
    y, p = rng.integers(0, 3, 500), rng.dirichlet([1] * 4, 500)
    names = np.array(list("abcd"))
    found = calibration_error(names[y], p, strategy=strategy, labels=names)
    assert found == pytest.approx(by_definition(p.argmax(1) == y, p.max(1), 15, strategy))


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        ([0, 1], [0.5, 1.5], {}, "y_proba.*row 1"),
        ([0, 1], [0.5, np.nan], {"strategy": "quantile"}, "y_proba.*row 1"),
        ([0, 1], [0.5], {}, "y_proba has 1"),
        (["a", "b"], [0.5, 0.5], {}, "pos_label"),
        ([0, 1], [[0.5, 0.5]] * 2, {"pos_label": 1}, "pos_label"),
        ([0, 1], [0.5, 0.5], {"n_bins": 0}, "n_bins"),
        ([0, 1], [0.5, 0.5], {"strategy": "equal"}, "strategy"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [0, 0]}, "sample_weight"),
        ([0, 1], [0.2, 0.5], {"sample_weight": [2, -1], "strategy": "quantile"}, "negative"),
    ],
)
def test_refusals(y, p, options, message):
    with pytest.raises(ValueError, match=message):
        calibration_error(y, p, **options)
