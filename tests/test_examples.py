"""Worked examples, and inputs that have tripped up other metric libraries."""

import math
from fractions import Fraction

import numpy as np
import pytest

import fastclf
import oracle


def rows_of(matrix):
    """True and predicted labels that have this confusion matrix."""
    return np.divmod(np.arange(np.size(matrix)).repeat(np.ravel(matrix)), len(matrix))


def close(expected, tolerance=1e-14):
    return pytest.approx(expected, rel=tolerance, abs=0)


def test_everything_predicted_negative():
    rows = rows_of([[400, 0], [100, 0]])
    assert fastclf.accuracy_score(*rows) == 0.8
    with pytest.warns(fastclf.UndefinedMetricWarning):
        assert fastclf.precision_score(*rows) == 0
    assert math.isnan(fastclf.precision_score(*rows, zero_division=math.nan))


def test_two_classes():
    rows = rows_of([[240, 19], [9, 130]])
    assert fastclf.confusion_matrix(*rows).tolist() == [[240, 19], [9, 130]]
    assert fastclf.accuracy_score(*rows) == 370 / 398
    assert fastclf.precision_score(*rows) == 130 / 149
    assert fastclf.recall_score(*rows) == 130 / 139
    assert fastclf.f1_score(*rows) == 260 / 288


def test_three_classes():
    rows = rows_of([[30, 30, 40], [40, 10, 50], [50, 20, 30]])
    assert fastclf.f1_score(*rows, average=None).tolist() == [3 / 11, 1 / 8, 3 / 11]
    assert fastclf.f1_score(*rows, average="macro") == close(59 / 264)
    assert fastclf.f1_score(*rows, average="weighted") == close(59 / 264)


def test_report():
    assert fastclf.classification_report(*rows_of([[10, 5, 0], [0, 22, 0], [0, 0, 13]])) == (
        "              precision    recall  f1-score   support\n"
        "\n"
        "           0       1.00      0.67      0.80        15\n"
        "           1       0.81      1.00      0.90        22\n"
        "           2       1.00      1.00      1.00        13\n"
        "\n"
        "    accuracy                           0.90        50\n"
        "   macro avg       0.94      0.89      0.90        50\n"
        "weighted avg       0.92      0.90      0.90        50\n"
    )


def test_mcc_whose_denominator_passes_64_bits():
    matrix = [[470_003, 59_999], [110_017, 359_981]]
    expected = oracle.matthews([oracle.exact(row) for row in matrix])
    assert fastclf.matthews_corrcoef(*np.int32(rows_of(matrix))) == close(expected)


def test_byte_masks_with_more_cells_than_a_byte_counts_and_a_void_label():
    matrix = np.random.default_rng(0).integers(7, size=(37, 37))
    true, predicted = np.hstack([rows_of(matrix), [[255] * 37, range(37)]]).astype(np.uint8)
    assert np.array_equal(fastclf.confusion_matrix(true, predicted, labels=range(37)), matrix)


def test_light_float32_weights_count_after_heavy_ones():
    true, scores, copies = [1, 0, 1, 0], [4, 3, 2, 1], [1, 1, 100_000, 100_000]
    expected = oracle.pairwise_auc(true, scores, [2**25, 2**25, 100_000, 100_000])
    true, scores, weights = np.float32([true, scores, [2**25, 2**25, 1, 1]]).repeat(copies, 1)
    assert fastclf.roc_auc_score(true, scores, sample_weight=weights) == float(expected)


@pytest.mark.parametrize("offset", [250, -900])
def test_logits_that_a_sigmoid_would_tie_keep_their_order(offset):
    assert fastclf.roc_auc_score([0, 1, 0, 1], np.float32([0, 0.25, 0.5, 0.75]) + offset) == 0.75


@pytest.mark.parametrize("step", [1, -1])
def test_a_top_score_shared_by_both_classes(step):
    assert fastclf.roc_auc_score([1, 1, 0, 0][::step], [1, 1, 1, 0][::step]) == 0.75


@pytest.mark.parametrize("row", [0, 2500, 4999])
def test_average_precision_of_a_constant_is_the_prevalence(row):
    assert fastclf.average_precision_score(np.arange(5000) == row, np.ones(5000)) == 1 / 5000


def test_zero_division_does_not_reward_a_class_that_is_always_wrong():
    got = fastclf.f1_score([0, 1], [1, 0], labels=[0, 1, 2], average=None, zero_division=1)
    assert got.tolist() == [0, 0, 1]


def test_macro_f1_over_more_classes_than_a_matrix_could_hold():
    true = np.arange(120_000).repeat(3)
    assert fastclf.f1_score(true, np.roll(true, 1), average="macro") == close(2 / 3)


def test_a_sum_of_millions_of_weights_stays_accurate():
    rows = 4_000_000
    ones, weights = np.broadcast_to(1, rows), np.broadcast_to(0.1, rows)
    got = fastclf.accuracy_score(ones, ones, sample_weight=weights, normalize=False)
    assert got == close(float(Fraction(0.1) * rows), 1e-12)
