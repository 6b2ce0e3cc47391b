"""Sizes on both sides of each block and threading cut-off, and data that is hard to partition.

The references count and sort with NumPy, in integers.
"""

from functools import cache

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastclf
from outcomes import assert_same

#: Vector widths, tokens, gathered values, blocks, flag blocks, an unsplit ranking, a chunk of a
#: partition, the release of the GIL, a task of row values, and one and two tasks of counting.
CUT_OFFS = [
    8,
    32,
    64,
    128,
    256,
    512,
    1984,
    4096,
    1 << 13,
    1 << 14,
    1 << 15,
    1 << 16,
    1 << 17,
    1 << 18,
]
SIZES = [2, 3, *(cut + step for cut in CUT_OFFS for step in (-1, 0, 1))]
INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
FLOATS = ["f2", ml_dtypes.bfloat16, "f4", "f8"]


@pytest.fixture(autouse=True)
def _several_threads(set_threads):
    set_threads(3)


def counted(true, predicted, weights=None):
    classes, codes = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    cells = codes[: len(true)] * len(classes) + codes[len(true) :]
    return np.bincount(cells, weights, len(classes) ** 2).reshape(len(classes), -1)


def check_counts(true, predicted, weights, matrix):
    assert_array_equal(fastclf.confusion_matrix(true, predicted, sample_weight=weights), matrix)
    each = fastclf.multilabel_confusion_matrix(true, predicted, sample_weight=weights)
    assert_array_equal(each[:, 1, 1], matrix.diagonal())
    assert_array_equal(each[:, 1].sum(1), matrix.sum(1))
    assert_array_equal(each[:, :, 1].sum(1), matrix.sum(0))


def ranked(true, scores, weights):
    """The false and true positives at each falling threshold, then AUC and average precision."""
    plain = scores.astype("f4") if scores.dtype == ml_dtypes.bfloat16 else scores
    cuts, codes = np.unique(plain, return_inverse=True)
    weights = np.ones(len(true), int) if weights is None else weights
    bad, good = (np.bincount(codes, weights * (true == side))[::-1].astype(int) for side in (0, 1))
    kept = bad + good > 0
    bad, good, cuts = bad[kept], good[kept], cuts[::-1][kept]
    fp, tp = bad.cumsum(), good.cumsum()
    area = int(bad @ (2 * tp - good)) / (2 * int(fp[-1]) * int(tp[-1]))
    return fp, tp, cuts, area, np.sum(good * (tp / (tp + fp))) / tp[-1]


def check_ranking(true, scores, weights, expected):
    fp, tp, cuts, area, precision = expected
    _, got_fp, _, got_tp, got_cuts = fastclf.confusion_matrix_at_thresholds(
        true, scores, sample_weight=weights
    )
    assert got_cuts.dtype == cuts.dtype
    assert all(map(np.array_equal, (got_fp, got_tp, got_cuts), (fp, tp, cuts)))
    assert fastclf.roc_auc_score(true, scores, sample_weight=weights) == area
    got = fastclf.average_precision_score(true, scores, sample_weight=weights)
    assert got == pytest.approx(precision, rel=1e-13, abs=0)


def binary_rows(rows, seed, share=0.3):
    rng = np.random.default_rng(seed)
    true, weights = (rng.random(rows) < share).astype("i1"), rng.integers(4, size=rows)
    true[[0, -1]], weights[[0, -1]] = (0, 1), 1
    return rng, true, weights


@pytest.mark.parametrize("rows", SIZES)
def test_counts_at_each_size(rows, every_level):
    rng, flags, some_weights = binary_rows(rows, rows)
    for true, weights in [(flags, None), (flags * 5.0, some_weights), (some_weights + flags, None)]:
        predicted = rng.permutation(true)
        matrix = counted(true, predicted, weights)
        for _ in every_level():
            check_counts(true, predicted, weights, matrix)


@pytest.mark.parametrize("rows", SIZES)
def test_ranking_at_each_size(rows, every_level):
    rng, true, some_weights = binary_rows(rows, rows)
    normal = rng.normal(true)
    for dtype, weights in [("f2", None), ("f4", None), ("f8", None), ("f4", some_weights)]:
        scores = normal.astype(dtype)
        expected = ranked(true, scores, weights)
        for _ in every_level():
            check_ranking(true, scores, weights, expected)


@pytest.mark.parametrize("rows", SIZES)
def test_row_sums_at_each_size(rows, every_level):
    rng, true, weights = binary_rows(rows, rows)
    p = rng.integers(1, 64, rows) / 64
    marks, guesses = rng.random((2, rows, 3)) < 0.5
    bins = np.ceil(p * 4).astype(int) - 1
    sizes = np.bincount(bins)
    expected = (
        np.average(-np.log(np.where(true, p, 1 - p)), weights=weights),
        np.mean((p - true) ** 2),
        np.sum(p[1:] + p[:-1]) / 2,
        np.bincount(bins, true)[sizes > 0] / sizes[sizes > 0],
        np.mean(marks != guesses),
        np.average((marks == guesses).all(1), weights=weights),
    )
    for _ in every_level():
        got = (
            fastclf.log_loss(true, p, sample_weight=weights),
            fastclf.brier_score_loss(true, p),
            fastclf.auc(np.arange(rows), p),
            fastclf.calibration_curve(true, p, n_bins=4)[0],
            fastclf.hamming_loss(marks, guesses),
            fastclf.accuracy_score(marks, guesses, sample_weight=weights),
        )
        assert_same(got, expected, 1e-13)


def bit_patterns(rng, rows, dtype):
    """Any finite value of the dtype is as likely as any other."""
    values = np.frombuffer(rng.bytes(rows * np.dtype(dtype).itemsize), dtype).copy()
    with np.errstate(invalid="ignore"):
        values[~np.isfinite(values)] = 0
    return values


BIGGEST = np.finfo(float).max
SHAPES = {
    "constant": lambda rng, n: np.full(n, 0.25),
    "two values": lambda rng, n: rng.integers(2, size=n) / 2,
    "a hundred values": lambda rng, n: rng.random(n).round(2),
    "one heavy tie": lambda rng, n: np.where(rng.random(n) < 0.9, 0.5, rng.random(n)),
    "ties of every size": lambda rng, n: 1 / rng.zipf(1.3, n),
    "adjacent floats": lambda rng, n: 1 + rng.integers(50, size=n) * 2.0**-52,
    "tight clusters": lambda rng, n: rng.integers(5, size=n) + rng.random(n) * 1e-11,
    "outliers": lambda rng, n: np.r_[-BIGGEST, 1 + rng.random(n - 2) * 1e-9, BIGGEST],
    "saturated": lambda rng, n: 1 / (1 + np.exp(rng.normal(0, 40, n))),
    "every magnitude": lambda rng, n: np.ldexp(rng.normal(size=n), rng.integers(-1070, 1020, n)),
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, 5e-324, -5e-324], n),
    "rising": lambda rng, n: np.arange(n) / n,
    "falling": lambda rng, n: -np.arange(n) / n,
    "organ pipe": lambda rng, n: np.abs(np.arange(n) - n // 2) / n,
    "sawtooth": lambda rng, n: np.arange(n) % 512 + (np.arange(n) % 2) * rng.random(n),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "share"), [(700, 0.5), (20_000, 0.99), (70_000, 0.1)])
def test_hard_score_distributions(shape, rows, share, every_level):
    rng, true, some_weights = binary_rows(rows, 1, share)
    wide = SHAPES[shape](rng, rows)
    narrow = wide.clip(-3e38, 3e38).astype("f4")
    for scores, weights in [(wide, None), (narrow, None), (wide, some_weights)]:
        expected = ranked(true, scores, weights)
        for _ in every_level():
            check_ranking(true, scores, weights, expected)


@pytest.mark.parametrize("shape", [*SHAPES, "extreme integers"])
@pytest.mark.parametrize("share", [1e-4, 3e-3])
def test_rare_positives(shape, share, every_level):
    rng, true, _ = binary_rows(140_000, 4, share)
    if shape in SHAPES:
        scores = SHAPES[shape](rng, len(true))
    else:
        scores = bit_patterns(rng, len(true), "i4")
        scores[::50], scores[1::50] = -(2**31), 2**31 - 1
    expected = ranked(true, scores, None)
    for _ in every_level():
        check_ranking(true, scores, None, expected)


def test_the_first_bad_row_is_named_when_positives_are_rare():
    _, true, _ = binary_rows(600_000, 5, 1e-4)
    true[1:9000], true[[100_000, 140_000]] = 1, 7
    with pytest.raises(ValueError, match="row 100000"):
        fastclf.roc_auc_score(true, np.arange(len(true)))


@pytest.mark.parametrize("dtype", [bool, *INTEGERS, *FLOATS])
@pytest.mark.parametrize("rows", [200, 9_000, 70_000])
def test_scores_over_the_whole_range_of_each_dtype(dtype, rows, every_level):
    rng, true, some_weights = binary_rows(rows, 2)
    scores = rng.random(rows) < 0.5 if dtype is bool else bit_patterns(rng, rows, dtype)
    if dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        ends = np.array([low, low + 1, high - 1, high], dtype)
        scores[::3] = rng.choice(ends, len(scores[::3]))
    for weights in (None, some_weights):
        expected = ranked(true, scores, weights)
        for _ in every_level():
            check_ranking(true, scores, weights, expected)


@cache
def late_labels():
    return np.random.default_rng(3).integers(2, size=(2, 300_000))


@pytest.mark.parametrize("label", [2, -1, 700, 10**6, 2**51, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("row", [33, 131_071, 131_072, 299_900])
def test_a_class_in_a_single_row_is_found(label, row):
    true, predicted = late_labels().copy()
    predicted[row] = label
    matrix = np.zeros((3, 3), int)
    places = [
        np.where(side == label, 2 * (label > 0), side + (label < 0)) for side in (true, predicted)
    ]
    matrix.flat = np.bincount(3 * places[0] + places[1], minlength=9)
    check_counts(true, predicted, None, matrix)


@pytest.mark.parametrize("classes", [3, 16, 17, 32, 33, 64, 65, 256, 257, 512, 513, 1100])
@pytest.mark.parametrize("spacing", [1, 3, 2**40 + 1])
def test_class_counts_on_both_sides_of_each_table_size(classes, spacing):
    rng = np.random.default_rng(classes)
    for rows in (300, 140_000):
        true, predicted = (rng.integers(classes, size=(2, rows)) - 2) * spacing
        weights = rng.integers(4, size=rows) if classes % 2 else None
        check_counts(true, predicted, weights, counted(true, predicted, weights))


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS])
def test_labels_at_the_ends_of_each_dtype(dtype, every_level):
    if dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = np.array([low, low + 1, high // 2, high - 1, high], dtype)
    else:
        exact = 2.0 ** (ml_dtypes.finfo(dtype).nmant + 1)
        values = np.array([-exact, 1 - exact, 0, exact / 4 + 1, exact - 1, exact], dtype)
    rng = np.random.default_rng(4)
    for chosen in (values, values[:2], values[-2:], values[[0, -1]]):
        codes = rng.integers(len(chosen), size=(2, 5000))
        for _ in every_level():
            check_counts(*chosen[codes], None, counted(*codes))


@pytest.mark.parametrize("width", [2, 7, 8, 9, 63, 64, 65, 511, 513, 4095, 4097])
def test_multilabel_counts_at_each_width(width, every_level):
    rng = np.random.default_rng(width)
    true, predicted = rng.random((2, 600_000 // width, width)) < 0.9
    weights = rng.integers(4, size=len(true))
    cells = np.array(
        [[~true & ~predicted, ~true & predicted], [true & ~predicted, true & predicted]]
    )
    expected = [cells.sum(2), cells.sum(3), weights @ cells]
    for _ in every_level():
        for options, counts in zip(
            [{}, {"samplewise": True}, {"sample_weight": weights}], expected, strict=True
        ):
            got = fastclf.multilabel_confusion_matrix(true, predicted, **options)
            assert np.array_equal(got, counts.transpose(2, 0, 1))


@pytest.mark.parametrize("classes", [1, 2, 11, 12, 13, 14])
@pytest.mark.parametrize("pattern", ["{:02}", "same start {:02}", "too long for a token {:02}"])
def test_text_classes_on_both_sides_of_the_few_that_need_no_hash(classes, pattern, every_level):
    codes = np.random.default_rng(classes).integers(classes, size=(2, 3000))
    codes[1, 2500] = classes
    names = np.array([pattern.format(code) for code in range(classes + 1)])
    for _ in every_level():
        check_counts(*names[codes], None, counted(*codes))
