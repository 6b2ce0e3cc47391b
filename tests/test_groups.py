"""`by_group` against a loop over the groups."""

import datetime
import uuid
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import fastclf
import stack_cases
from fastclf import _stacks, by_group

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def looped(metric, y, p, groups, weights):
    masks = (groups == group for group in np.unique(groups))
    return [
        metric(y[m], p[m], sample_weight=None if weights is None else weights[m]) for m in masks
    ]


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", stack_cases.METRICS)
def test_every_metric_matches_a_loop(kind, weighted, in_parts, monkeypatch):
    if in_parts:
        monkeypatch.setattr(_stacks, "_MOST_SUMS", 4)
    rng = np.random.default_rng(1)
    y, p = stack_cases.data(kind, rng, 400)
    groups = rng.choice(["uk", "de", "fr", "br", "jp"], 400)
    weights = rng.random(400) * (rng.random(400) < 0.9) if weighted else None
    for metric in stack_cases.with_weights(kind, weights):
        found = by_group(metric, y, p, groups=groups, sample_weight=weights)
        expected = looped(metric, y, p, groups, weights)
        assert_allclose(found.values, expected, rtol=1e-11, atol=1e-13, err_msg=str(metric))
    assert found.groups.tolist() == sorted(set(groups))
    sizes = [(groups == g) @ (np.ones(400) if weights is None else weights) for g in found.groups]
    assert_allclose(found.support, sizes)


@pytest.mark.parametrize("weighted", [False, True])
def test_groups_that_lack_classes(weighted):
    rng = np.random.default_rng(2)
    y, p = rng.integers(0, 6, (2, 300))
    groups = np.arange(300) // 4
    weights = rng.integers(0, 3, 300) + (np.arange(300) % 4 == 0) if weighted else None
    metrics = [
        *stack_cases.averaged(stack_cases.RATIOS, ("macro", "weighted", "micro")),
        partial(fastclf.precision_score, average="macro", zero_division=np.nan),
        *(partial(fastclf.cohen_kappa_score, weights=how) for how in (None, "linear", "quadratic")),
        fastclf.balanced_accuracy_score,
    ]
    for metric in metrics:
        found = by_group(metric, y, p, groups=groups, sample_weight=weights).values
        assert_allclose(
            found, looped(metric, y, p, groups, weights), atol=1e-13, err_msg=str(metric)
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "metric",
    [
        fastclf.precision_score,
        fastclf.f1_score,
        partial(fastclf.f1_score, average="macro", labels=[1]),
        fastclf.matthews_corrcoef,
        fastclf.cohen_kappa_score,
        fastclf.roc_auc_score,
        fastclf.average_precision_score,
        fastclf.d2_log_loss_score,
        fastclf.d2_brier_score,
    ],
)
def test_an_undefined_group_is_nan_and_left_out_of_the_mean(metric):
    found = by_group(metric, [0, 0, 0, 1], [0, 0, 0, 1], groups=[7, 7, 8, 8])
    assert_allclose(found.values, [np.nan, 1])
    assert found.mean() == found.mean("equal") == pytest.approx(1)


def test_an_option_sets_the_value_of_an_undefined_group():
    found = by_group(fastclf.recall_score, [0, 1], [0, 0], groups=[1, 2], zero_division=1)
    assert found.to_dict() == {1: 1.0, 2: 0.0}
    kappa = partial(fastclf.cohen_kappa_score, replace_undefined_by=1.0)
    assert by_group(kappa, [0, 1], [0, 0], groups=[1, 2]).to_dict() == {1: 1.0, 2: 0.0}


@pytest.mark.parametrize(
    "metric", [fastclf.accuracy_score, fastclf.log_loss, partial(fastclf.f1_score, average="macro")]
)
def test_a_group_without_weight_is_nan(metric):
    weighted = partial(metric, sample_weight=[0, 0, 2, 3])
    found = by_group(weighted, [0, 1, 0, 1], [0, 1, 0, 1], groups=[1, 1, 2, 2])
    assert np.isnan(found.values).tolist() == [True, False]
    assert found.support.tolist() == [0, 5]


def test_mean_and_repr():
    found = by_group(fastclf.accuracy_score, [1, 1, 1, 1], [1, 1, 1, 0], groups=list("aaab"))
    assert (found.mean(), found.mean("equal")) == (0.75, 0.5)
    assert repr(found).splitlines() == [
        "group   value  support",
        "a      1.0000        3",
        "b      0.0000        1",
    ]
    with pytest.raises(ValueError, match="weights"):
        found.mean("rows")
    each = by_group(fastclf.recall_score, [0, 1, 1], [0, 1, 0], groups=[1, 1, 2], average=None)
    assert each.mean("equal").tolist() == [1, 0.5]


DAYS = [datetime.date(2024, 1, day) for day in (9, 2, 9)]


@pytest.mark.parametrize(
    "groups",
    [
        [True, False, True],
        [2**63 + 1, 2**63, 2**63 + 1],
        [10**30, -5, 10**30],
        [0.5, 0.25, 0.5],
        np.array([2.0, 1.0, 2.0]),
        np.array([2.5, -np.inf, 2.5], np.float32),
        np.array([b"y", b"x", b"y"]),
        [("uk", 2), ("uk", 1), ("uk", 2)],
        [uuid.UUID(int=number) for number in (2, 1, 2)],
        DAYS,
        np.array(DAYS, "datetime64[D]"),
        pd.Series(pd.to_datetime(DAYS)),
        pd.Series(pd.to_datetime(DAYS, utc=True)),
        pd.Series(pd.to_datetime(DAYS)).dt.to_period("D"),
        pd.cut(pd.Series([70, 20, 80]), [0, 50, 100]),
        pd.Series(["b", "a", "b"], dtype="category"),
        pd.Series([2, 1, 2], dtype="Int64"),
        pl.Series(DAYS),
        pl.Series(["b", "a", "b"]),
    ],
    ids=lambda groups: f"{type(groups).__name__}-{type(groups[0]).__name__}",
)
def test_groups_of_any_type(groups):
    found = by_group(fastclf.accuracy_score, [1, 1, 1], [1, 1, 0], groups=groups)
    assert list(found.groups) == [groups[1], groups[0]]
    assert (found.values.tolist(), found.support.tolist()) == ([1, 0.5], [1, 2])
    assert len(found.to_dict()) == len(repr(found).splitlines()) - 1 == 2


@pytest.mark.parametrize(
    "groups",
    [
        ["a", None],
        [1, np.nan],
        np.array([0.5, np.nan]),
        [DAYS[0], None],
        np.array(["2024-01-01", "NaT"], "datetime64[D]"),
        pd.Series(pd.to_datetime([DAYS[0], None], utc=True)),
        pd.Series([1, None], dtype="Int64"),
        pd.cut(pd.Series([70, 200]), [0, 50, 100]),
        pl.Series([1, None]),
        np.ma.array([1.5, 2], mask=[False, True]),
    ],
    ids=range(10),
)
def test_a_missing_group_is_an_error(groups):
    with pytest.raises(ValueError, match=r"groups has a missing value.* row 1"):
        by_group(fastclf.accuracy_score, [1, 1], [1, 0], groups=groups)


@pytest.mark.parametrize(
    ("metric", "groups", "message"),
    [
        (fastclf.f1_score, [1, 2, 3], "groups has 3"),
        (fastclf.f1_score, [[1, 2], [3, 4]], "groups"),
        (fastclf.f1_score, [DAYS[0], 1], "groups must hold values that hash and sort"),
        (fastclf.f1_score, [], "groups"),
        (fastclf.confusion_matrix, [1, 2], "gives a number"),
        (lambda y, p: 0, [1, 2], "fastclf's own"),
        ("f1", [1, 2], "metric"),
        (partial(fastclf.calibration_error, strategy="quantile"), [1, 2], "uniform"),
    ],
)
def test_refusals(metric, groups, message):
    with pytest.raises(ValueError, match=message):
        by_group(metric, [0, 1], [0, 1], groups=groups)


def test_sparse_multilabel():
    rng = np.random.default_rng(0)
    dense, groups = stack_cases.data("multilabel", rng, 90), rng.integers(0, 3, 90)
    for metric in stack_cases.METRICS["multilabel"]:
        found = by_group(metric, *map(scipy.sparse.csr_array, dense), groups=groups)
        assert_array_equal(found.values, by_group(metric, *dense, groups=groups).values)


def test_very_many_groups_on_any_number_of_threads(set_threads):
    rng = np.random.default_rng(0)
    s, w = rng.integers(1, 10, (150_000, 3)) / 10, rng.random(450_000)
    y, order = np.broadcast_to([1, 0, 0], s.shape), rng.permutation(s.size)
    groups = (np.arange(s.size) // 3 * 1_000_003)[order]
    expected = {
        fastclf.roc_auc_score: (np.sign(s[:, :1] - s[:, 1:]).mean(1) + 1) / 2,
        fastclf.brier_score_loss: ((s - y) ** 2).mean(1),
    }
    for metric, values in expected.items():
        call = partial(by_group, metric, y.ravel()[order], s.ravel()[order], groups=groups)
        assert_allclose(call().values, values)
        set_threads(1)
        alone = call(sample_weight=w).values
        set_threads(3)
        assert_array_equal(call(sample_weight=w).values, alone)


@pytest.mark.parametrize("dtype", ["i8", "u8", "i4"])
def test_many_scattered_ids(dtype):
    rng = np.random.default_rng(0)
    limits = np.iinfo(dtype)
    ids = np.array([limits.min, limits.max], dtype)
    ids = np.concatenate([ids, rng.integers(limits.min, limits.max, 60_000, dtype)])
    groups = np.concatenate([ids, rng.choice(ids, 90_000)])
    true, predicted = rng.integers(2, size=(2, len(groups)))
    found = by_group(fastclf.accuracy_score, true, predicted, groups=groups)
    names, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    assert found.groups.tolist() == names.tolist()
    assert_array_equal(found.values, np.bincount(codes, true == predicted) / sizes)


def many_groups(kind, rng, rows):
    ids = rng.integers(rows // 2, size=rows)
    return {
        "dense": ids - 1000,
        "gaps": (ids * 13).astype(np.int32),
        "top of int64": 2**63 - 2 - ids,
        "bottom of int64": -(2**63) + ids,
        "beyond int64": ids.astype(np.uint64) + np.uint64(2**63 - 99),
        "one outlier": np.r_[ids[1:], 2**40],
        "skewed": rng.zipf(1.1, rows),
        "text": ids.astype("U"),
        "text with one start": np.char.add("sixteen bytes é ", ids.astype("U")),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("dense", "gaps", "top of int64", "bottom of int64", "beyond int64", "one outlier"),
        *("skewed", "text", "text with one start"),
    ],
)
def test_many_groups_are_sorted_and_summed(kind, set_threads):
    rng, rows = np.random.default_rng(8), 170_001
    groups, (y, p) = many_groups(kind, rng, rows), rng.integers(2, size=(2, rows))
    names, codes = np.unique(groups, return_inverse=True)
    weights, results = rng.random(rows), []
    for threads in (1, 3):
        set_threads(threads)
        found = fastclf.by_group(fastclf.recall_score, y, p, groups=groups, sample_weight=weights)
        assert found.groups.tolist() == names.tolist()
        results.append(found.values)
    with np.errstate(invalid="ignore"):
        expected = np.bincount(codes, weights * y * p) / np.bincount(codes, weights * y)
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], expected, rtol=1e-13)
