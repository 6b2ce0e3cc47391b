"""Log loss takes one logarithm for many rows, and reads float64 matrices where they lie."""

import math

import numpy as np
import pytest

import fastclf

EPSILON = 2.0**-52


def exact_mean(likelihoods):
    return -math.fsum(np.log(likelihoods.clip(EPSILON, 1 - EPSILON))) / len(likelihoods)


@pytest.mark.parametrize("rows", [15, 16, 17, 255, 256, 1000])
@pytest.mark.parametrize("size", [0, 1e-15, 1e-11, 1e-8, 1e-4, 0.04, 1])
@pytest.mark.parametrize("is_right", [True, False])
def test_digits_are_kept_near_both_ends(rows, size, is_right, every_level):
    distances = np.random.default_rng(rows).random(rows) * size
    likelihoods = 1 - distances if is_right else distances
    expected = pytest.approx(exact_mean(likelihoods), rel=2e-15, abs=0)
    found = {fastclf.log_loss(np.ones(rows), likelihoods, labels=[0, 1]) for _ in every_level()}
    assert list(found) == [expected]


def probabilities(rows, width):
    rng = np.random.default_rng(width)
    return rng.integers(width, size=rows), rng.dirichlet(np.ones(width), rows), range(width)


@pytest.mark.parametrize("width", [2, 3, 7, 8, 9, 16, 17, 130, 1025])
def test_each_width_and_layout_gives_the_same_bits(width, every_level):
    true, matrix, labels = probabilities(523, width)
    matrix[40] = np.where(np.arange(width) == 1, 1, -0.0)
    layouts = [matrix, np.asfortranarray(matrix), matrix.astype(">f8")]
    found = {fastclf.log_loss(true, p, labels=labels) for _ in every_level() for p in layouts}
    assert list(found) == [pytest.approx(exact_mean(matrix[np.arange(523), true]), rel=2e-15)]


@pytest.mark.parametrize("metric", [fastclf.log_loss, fastclf.brier_score_loss])
@pytest.mark.parametrize("width", [3, 8, 10, 200])
@pytest.mark.parametrize("row", [0, 7, 127, 128, 256, 519, 522])
def test_every_row_is_checked(metric, width, row):
    true, matrix, labels = probabilities(523, width)
    for column in (0, width - 1):
        for value in (np.nan, np.inf, -1e-300, 1 + EPSILON):
            broken = matrix.copy()
            broken[row, column] = value
            with pytest.raises(ValueError, match=f"at row {row};"):
                metric(true, broken, labels=labels)
    matrix[row] *= 0.999
    with pytest.warns(UserWarning, match="add up to 1"):
        metric(true, matrix, labels=labels)
