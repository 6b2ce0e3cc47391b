"""Where fastclf departs from scikit-learn on purpose: the cases of docs/differences.md."""

from decimal import Decimal
from math import inf, log, nan, sqrt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import fastclf
from outcomes import assert_same, outcome
from registry import CASES, sample

MANY = 4_000_000
NAMES = {
    "np": np,
    "pd": pd,
    "pl": pl,
    "nan": nan,
    "Decimal": Decimal,
    "B": 2**53,
    "eye": np.eye(3),
    "ones": np.broadcast_to(1, MANY),
    "tenths": np.broadcast_to(np.float32(0.1), MANY),
    "marks": np.broadcast_to(1, (200_000, 2)),
    "alternate": np.arange(200_000) % 2,
    "halves": np.full(200_000, 0.5, "f2"),
    "thirds": np.arange(300) % 3,
    "classes": np.arange(50_000),
    "stored_zero": scipy.sparse.csr_array(([0, 1, 1], [0, 1, 1], [0, 2, 3])),
}

#: Calls that scikit-learn gets wrong or fails on, with the answers that the definitions give.
CORRECTED = {
    # Sums in float32 and float16
    "zero_one_loss(ones, ones, sample_weight=tenths, normalize=False)": 0,
    "accuracy_score(ones, ones, sample_weight=tenths, normalize=False)": 400000.0059604645,
    "multilabel_confusion_matrix(ones, ones, sample_weight=tenths)[0, 0, 0]": 0,
    "d2_brier_score(ones.cumsum() % 4 > 0, np.float32(ones * 0.75), sample_weight=tenths)": 0,
    "label_ranking_average_precision_score(marks, marks, sample_weight=tenths[:200_000])": 1,
    "log_loss(alternate, halves, normalize=False)": 200_000 * log(2),
    "d2_log_loss_score(alternate, halves)": 0,
    "brier_score_loss(alternate, halves, sample_weight=halves * 2)": 0.25,
    # Narrow weights, and products of large ones
    "accuracy_score(thirds, thirds, sample_weight=np.ones(300, bool), normalize=False)": 300,
    "top_k_accuracy_score(thirds, eye[thirds], sample_weight=np.ones(300, 'u1'), "
    "normalize=False)": 300,
    "multilabel_confusion_matrix([[1, 0]], [[1, 0]], sample_weight=np.int8([100]), samplewise=True)"
    "[0, 0, 0]": 100,
    "class_likelihood_ratios([1, 1, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0], "
    "sample_weight=[2 * 10**9] * 6)": (
        2,
        0.5,
    ),
    "balanced_accuracy_score([0, 0, 1], [0, 1, 1], sample_weight=[2**62] * 3)": 0.75,
    # The scale of weights
    "roc_auc_score([0, 1, 2], eye, multi_class='ovr', average='weighted', "
    "sample_weight=[1e-9] * 3)": 1,
    "average_precision_score([0, 1, 2], eye, average='weighted', sample_weight=[1e-9] * 3)": 1,
    "matthews_corrcoef([0, 1], [0, 1], sample_weight=[1e17, 1])": 1,
    "matthews_corrcoef([0, 1], [0, 1], sample_weight=[1e170, 1])": 1,
    "matthews_corrcoef([0, 1, 1, 0], [0, 1, 0, 0], sample_weight=[1e-90] * 4)": 1 / sqrt(3),
    "matthews_corrcoef([0, 1, 1, 0], [0, 1, 0, 0], sample_weight=[1e80] * 4)": 1 / sqrt(3),
    # Narrow scores
    "ndcg_score([[1, 0]], np.uint8([[1, 0]]))": 1,
    "dcg_score([[1, 0]], np.uint8([[1, 0]]))": 1,
    "label_ranking_average_precision_score([[1, 0]], np.uint8([[1, 0]]))": 1,
    "ndcg_score([[1, 0]], [[True, False]])": 1,
    "label_ranking_average_precision_score([[1, 0]], [[True, False]])": 1,
    "hinge_loss([0, 1, 2], np.uint8([[0, 3, 0], [0, 3, 0], [0, 0, 3]]))": 4 / 3,
    "auc(np.uint8([2, 1, 0]), [1, 1, 1])": 2,
    # Integers beyond 2**53
    "f1_score(np.uint64([B, B + 1]), np.uint64([B + 1, B]), pos_label=B + 1)": 0,
    "matthews_corrcoef(np.int64([B, B + 1]), np.uint64([B + 1, B]))": -1,
    "accuracy_score(pd.Series([B, B + 1], dtype='Int64'), pd.Series([B + 1, B], dtype='Int64'))": 0,
    "roc_auc_score([0, 1], pd.Series([B, B + 1], dtype='Int64'))": 1,
    "accuracy_score([1, 2**63, 2**63 + 1], [1, 2**63 + 1, 2**63])": 1 / 3,
    "accuracy_score([2.0, B + 1], [2, B])": 0.5,
    # Many classes
    "matthews_corrcoef(classes, classes)": 1,
    "balanced_accuracy_score(classes, classes)": 1,
    "cohen_kappa_score(classes, classes)": 1,
    # Label types
    "accuracy_score(np.array(['a', 'b'], 'T'), np.array(['a', 'b'], 'T'))": 1,
    "accuracy_score(np.array([0, 1], object), np.array([0, 1], object))": 1,
    "accuracy_score(['a\\0', 'b'], ['a', 'b'])": 0.5,
    # Indicators
    "f1_score(stored_zero, stored_zero.toarray(), average='micro')": 1,
    "label_ranking_loss(stored_zero, [[1, 0], [0, 1]])": 0.5,
    "f1_score([[-1, 1], [1, -1]], [[1, -1], [-1, 1]], average='micro')": 0,
    "hamming_loss([[0, 1], [1, 0]], [[0, 255], [255, 0]])": 0,
    "log_loss([[-1, 1], [1, -1]], np.full((2, 2), 0.5))": log(2),
    # One class
    "hinge_loss([1, 1], [2.0, 2.0], labels=[0, 1])": 0,
    "hinge_loss([1, 1], [2.0, 2.0])": 0,
    "class_likelihood_ratios([1, 1], [1, 1])": (nan, nan),
    # Containers and options
    "label_ranking_average_precision_score([[1, 0], [1, 0]], [[1, 0], [0, 1]], "
    "sample_weight=pd.Series([3, 1], index=[1, 0]))": 7 / 8,
    "average_precision_score([0, 1, 2], eye.tolist())": 1,
    "precision_score([1, 0], [0, 0], zero_division=np.int64(1))": 1,
}

#: Choices that are neither more nor less right: a call, its result and its warnings.
CHOSEN = [
    ("log_loss([0, 1], pl.Series([1, 0], dtype=pl.Float32))", 23 * log(2)),
    ("log_loss(eye, np.full((3, 3), 1 / 3), labels=[0, 1, 2])", log(3)),
    ("accuracy_score(pd.Series([[0, 1], [1, 0]]), pd.Series([[0, 1], [1, 1]]))", 0.5),
    ("roc_auc_score([0, 1], [Decimal(1), Decimal('1.00000000000000000001')])", 0.5),
    (
        "fbeta_score([1], [1], beta=0, labels=[1, 2], average='macro')",
        0.5,
        "UndefinedMetricWarning",
    ),
    ("roc_auc_score(eye * 0, eye, average='weighted')", 0.0, "UndefinedMetricWarning"),
    ("precision_recall_curve([0, 1], pd.Series([1, 2], dtype='Int64'))[2]", np.array([1, 2])),
    ("np.signbit(roc_curve([0, 1], [0.0, -0.0])[2])", np.array([False, False])),
    ("roc_auc_score([0, 1, 2], eye, multi_class='ovo')", 1.0),
    ("confusion_matrix([0, 1], [0, 1], sample_weight=[1, -1], normalize='all')", np.zeros((2, 2))),
]

REFUSED = [
    "confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62] * 3)",
    "f1_score([[1, 2], [2, 1]], [[1, 2], [2, 2]], average='micro')",
    "f1_score([0, 1], [0, 1], labels=['0', '1'], average=None)",
    "accuracy_score(['a', nan], ['a', 'nan'])",
    "accuracy_score(np.ma.array([0, 1], mask=[0, 1]), [0, 1])",
    "accuracy_score(np.array([0, 1], 'M8[D]'), np.array([0, 1], 'M8[D]'))",
    "roc_auc_score([0, 1], [1, 10**30])",
    "roc_auc_score([0, 0], np.eye(2), multi_class='ovr')",
    "hinge_loss([0, 1], [1, 2], sample_weight=[1, nan])",
    "hinge_loss([0, 1], [1, 2], labels=[5, 6])",
    "calibration_curve([0, 1], [0.1, nan])",
]

#: scikit-learn is right about these too, but a shortcut in fastclf would not be.
SHARED = {
    "auc([B, B + 1, B + 3], [1, 1, 1])": 3,
    "dcg_score(np.eye(300)[:1], np.eye(300)[:1], k=np.uint8(255))": 1,
    "confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[B, 1, 1])[0, 0] - B": 1,
}


def run(call):
    return outcome(eval, call, {**vars(fastclf), **NAMES})


@pytest.mark.parametrize(("call", "expected"), [*CORRECTED.items(), *SHARED.items()])
def test_right_answer(call, expected):
    got = run(call)
    assert got.value == pytest.approx(expected, rel=1e-13, abs=0, nan_ok=True)
    assert "RuntimeWarning" not in got.warned


@pytest.mark.parametrize("row", CHOSEN, ids=[row[0] for row in CHOSEN])
def test_chosen_answer(row):
    call, expected, *warned = row
    got = run(call)
    assert (got.error, got.warned) == (None, set(warned))
    assert_same(got.value, expected)


@pytest.mark.parametrize("call", REFUSED)
def test_refusal(call):
    assert run(call).error == "ValueError"


@pytest.mark.parametrize("weight", [5e-324, 1e-310, 5e306, np.finfo(float).max, inf])
@pytest.mark.parametrize("case", [case for case in CASES if case.takes_weights], ids=str)
def test_weights_at_the_ends_of_float64_give_the_right_score_or_an_error(case, weight):
    data = sample(case.kind, 30)
    got, plain = outcome(case, *data, sample_weight=np.full(30, weight)), outcome(case, *data)
    if got.error:
        assert (got.error, "sample_weight" in got.value) == ("ValueError", True)
    elif isinstance(plain.value, float):
        assert_same(got.value, plain.value)
    else:
        assert weight < 1e308
