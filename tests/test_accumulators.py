"""`LabelCounts` and `ScoreCounts` against the one-shot functions."""

import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclf
from fastclf import (
    LabelCounts,
    ScoreCounts,
    _accumulator,
    _label_counts,
    _score_batches,
    _score_store,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RATIOS = ["precision_score", "recall_score", "f1_score", "jaccard_score"]
ANY_LABELS = [
    *((name, {"average": how}) for name in RATIOS for how in ("micro", "macro", "weighted", None)),
    ("fbeta_score", {"beta": 2, "average": "macro"}),
    ("precision_recall_fscore_support", {}),
    ("accuracy_score", {}),
    ("zero_one_loss", {"normalize": False}),
    ("hamming_loss", {}),
    ("multilabel_confusion_matrix", {}),
]
ONE_LABEL = [
    ("confusion_matrix", {}),
    ("confusion_matrix", {"normalize": "true"}),
    ("balanced_accuracy_score", {"adjusted": True}),
    ("matthews_corrcoef", {}),
    ("cohen_kappa_score", {"weights": "quadratic"}),
]
LOSSES = [(n, {}) for n in ("log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score")]
BINARY_SCORES = [
    *LOSSES,
    ("roc_auc_score", {}),
    ("roc_auc_score", {"max_fpr": 0.3}),
    ("average_precision_score", {}),
    ("average_precision_score", {"pos_label": 0}),
    ("roc_curve", {"drop_intermediate": False}),
    ("precision_recall_curve", {}),
    ("det_curve", {}),
    ("confusion_matrix_at_thresholds", {"pos_label": 0}),
    ("hinge_loss", {}),
    ("calibration_error", {}),
    ("calibration_error", {"strategy": "quantile", "n_bins": 7}),
]
CLASS_SCORES = [
    *LOSSES,
    ("brier_score_loss", {"scale_by_half": True}),
    *(
        (name, {"average": how, **more})
        for name, more in [
            ("roc_auc_score", {"multi_class": "ovr"}),
            ("average_precision_score", {}),
        ]
        for how in ("macro", "micro", "weighted", None)
    ),
]


@pytest.fixture(params=["lazy", "eager"])
def _tidying(request, monkeypatch):
    """Small data also takes the paths that merge, fold and deal large data."""
    if request.param == "eager":
        monkeypatch.setattr(_label_counts, "_FEWEST_MERGED_CELLS", 1)
        monkeypatch.setattr(_score_store, "_FEWEST_FOLDED_ROWS", 16)
        monkeypatch.setattr(_score_batches, "_FEWEST_DEALT_ROWS", 8)
        monkeypatch.setattr(_score_batches, "_MOST_WAITING_SCORES", 40)


def split(rng, y, other, weighted):
    """Batches, some empty and some weighted, and the weights of all rows."""
    cuts = np.sort(rng.integers(0, len(y) + 1, rng.integers(1, 12)))
    batches, weights = [], []
    for rows in np.split(np.arange(len(y)), cuts):
        own = rng.integers(0, 9, len(rows)) / 4 if weighted and rng.random() < 0.6 else None
        batches.append((y[rows], other[rows], own))
        weights.append(np.ones(len(rows)) if own is None else own)
    return batches, np.concatenate(weights) if weighted else None


def gathered(rng, kind, batches, **settings):
    """Through a random mix of `update`, `+`, pickling and looks along the way."""
    total = kind(**settings)
    for batch in batches:
        way = rng.integers(4)
        if way == 0:
            total = total + kind(*batch, **settings)
        elif way == 1:
            total = sum([pickle.loads(pickle.dumps(kind(*batch, **settings))), total])
        else:
            assert total.update(*batch) is total
        if way == 2:
            total = pickle.loads(pickle.dumps(total))
    return total


def assert_one_shot(counts, metrics, y, other, weights):
    for name, options in metrics:
        expected = getattr(fastclf, name)(y, other, sample_weight=weights, **options)
        found = getattr(counts, name)(**options)
        pairs = (
            zip(found, expected, strict=True) if type(expected) is tuple else [(found, expected)]
        )
        for ours, theirs in pairs:
            assert_allclose(ours, theirs, rtol=1e-11, atol=1e-13, err_msg=f"{name} {options}")


def in_some_order(rng, y):
    """Sorted labels give one-class batches and late classes."""
    return [y, np.sort(y), np.sort(y)[::-1]][rng.integers(3)]


@pytest.mark.usefixtures("_tidying")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(12))
class TestAnySplit:
    def test_labels(self, seed, weighted):
        rng = np.random.default_rng(seed)
        names = [np.arange(5), np.array([-7, 0, 3, 255, 2**40]), np.array(list("eBdac"))][seed % 3]
        y, p = in_some_order(rng, rng.choice(names[:4], 150)), rng.choice(names[1:], 150)
        batches, weights = split(rng, y, p, weighted)
        counts = gathered(rng, LabelCounts, batches)
        assert_one_shot(counts, ANY_LABELS + ONE_LABEL, y, p, weights)
        assert counts.classes.tolist() == sorted(names.tolist())
        if not weighted:
            assert counts.classification_report() == fastclf.classification_report(y, p)
            assert counts.confusion_matrix().dtype == np.int64

    def test_multilabel(self, seed, weighted):
        rng = np.random.default_rng(seed)
        y, p = rng.random((2, 80, 4)) < 0.3
        batches, weights = split(rng, y, p, weighted)
        counts = gathered(rng, LabelCounts, batches, multilabel=True)
        assert_one_shot(counts, [*ANY_LABELS, ("f1_score", {"average": "samples"})], y, p, weights)

    def test_binary_scores(self, seed, weighted):
        rng = np.random.default_rng(seed)
        y = in_some_order(rng, rng.integers(0, 2, 400))
        s = rng.random(400) if seed % 2 else rng.integers(0, 11, 400) / 10
        batches, weights = split(rng, y, s, weighted)
        scores = gathered(rng, ScoreCounts, batches)
        assert_one_shot(scores, BINARY_SCORES, y, s, weights)
        assert_array_equal(
            scores.at(0.5).confusion_matrix(),
            fastclf.confusion_matrix(y, s >= 0.5, sample_weight=weights),
        )
        fpr, tpr, _ = fastclf.roc_curve(y, s, sample_weight=weights)
        assert scores.ks_statistic() == pytest.approx(np.abs(tpr - fpr).max(), abs=1e-14)
        assert scores.total == (400 if weights is None else weights.sum())
        if not weighted:
            assert scores.roc_auc_score() == fastclf.roc_auc_score(y, s)
            for strategy in ("uniform", "quantile"):
                expected = fastclf.calibration_curve(y, s, strategy=strategy)
                assert_allclose(scores.calibration_curve(strategy=strategy), expected)

    def test_multiclass_scores(self, seed, weighted):
        rng = np.random.default_rng(seed)
        names = np.array([list("abcd"), [1, 2, 4, 8], range(4)][seed % 3])
        y = in_some_order(rng, rng.choice(names, 300))
        s = rng.dirichlet([1] * 4, 300) if seed % 2 else rng.multinomial(8, [0.25] * 4, 300) / 8
        batches, weights = split(rng, y, s, weighted)
        scores = gathered(rng, ScoreCounts, batches, labels=names if seed % 4 == 0 else None)
        assert_one_shot(scores, CLASS_SCORES, y, s, weights)
        assert scores.classes.tolist() == names.tolist()
        alone = ScoreCounts(y, s[:, 2], weights, pos_label=names[2])
        assert_allclose(scores.roc_curve(pos_label=names[2]), alone.roc_curve())

    def test_masks_with_ignored_rows(self, seed, weighted):
        rng = np.random.default_rng(seed)
        y = rng.choice(np.array([0, 1, 2, 255], np.uint8), (9, 5, 7))
        y[0] = 255
        s, w = rng.dirichlet([1] * 3, y.shape), rng.random(y.shape) if weighted else None
        p, kept = np.where(y == 255, 9, s.argmax(-1)), y != 255
        s[~kept] = np.nan
        two = np.where(kept, y == 1, 255)
        cases = [
            (LabelCounts, ANY_LABELS + ONE_LABEL, y, np.asfortranarray(p)),
            (ScoreCounts, CLASS_SCORES, y, s),
            (ScoreCounts, BINARY_SCORES, two, s[..., 1]),
        ]
        for kind, metrics, truth, other in cases:
            batches = zip(truth, other, w if weighted else [None] * 9, strict=True)
            counts = gathered(rng, kind, batches, ignore_label=255)
            assert_one_shot(
                counts, metrics, truth[kept], other[kept], w[kept] if weighted else None
            )


@pytest.mark.usefixtures("_tidying")
@pytest.mark.parametrize("seed", range(8))
def test_batches_of_mixed_dtypes(seed):
    rng = np.random.default_rng(seed)
    dtypes = rng.choice(["?", "u1", "i2", ">i4", "i8", "f2", "f4", ">f8"], 6)
    ys = [rng.integers(0, 2, 90).astype(dtype) for dtype in dtypes[::-1]]
    ss = [(rng.integers(0, 30, 90) / 10).astype(dtype) for dtype in dtypes]
    y, s = np.concatenate(ys), np.concatenate([part.astype(float) for part in ss])
    scores = gathered(rng, ScoreCounts, zip(ys, ss, strict=True))
    assert_array_equal(scores.roc_curve(), fastclf.roc_curve(y, s))
    counts = gathered(rng, LabelCounts, zip(ys, ys[::-1], strict=True))
    expected = fastclf.confusion_matrix(y, np.concatenate(ys[::-1]))
    assert_array_equal(counts.confusion_matrix(), expected)


@pytest.mark.parametrize("predicted", [[0.0, 1.0, 1.0], [0.0, 2.0, 1.0]])
def test_classes_are_named_as_in_the_one_shot_report(predicted):
    counts = LabelCounts([0, 0], predicted[:2]).update([1], predicted[2:])
    assert counts.classification_report() == fastclf.classification_report([0, 0, 1], predicted)


def test_wide_integer_scores_are_never_rounded():
    scores = ScoreCounts([0, 1], [2**60, 2**60 + 1])
    with pytest.raises(ValueError, match="y_score mixes"):
        scores.update([0], [0.5])
    assert scores.roc_auc_score() == 1
    assert scores.best_threshold(fastclf.f1_score).threshold == 2**60 + 1


def test_weights_that_cancel_keep_their_threshold():
    y, s = np.tile([0, 0, 1, 0], 50_000), np.tile([0.5, 0.5, 0.9, 0.1], 50_000)
    weights = np.tile([1.0, -1, 1, 1], 50_000)
    _, fp, _, tp, thresholds = ScoreCounts(y, s, weights).confusion_matrix_at_thresholds()
    assert_array_equal([fp, tp, thresholds], [[0, 0, 50_000], [50_000] * 3, [0.9, 0.5, 0.1]])


def test_an_ignored_label_may_have_a_column():
    rng = np.random.default_rng(0)
    y, s = rng.integers(0, 3, 60), rng.dirichlet([1] * 3, 60)
    scores = ScoreCounts(y, s, ignore_label=0, labels=[0, 1, 2])
    options = {"average": None, "multi_class": "ovr", "labels": [0, 1, 2]}
    assert_one_shot(scores, [("roc_auc_score", options)], y[y > 0], s[y > 0], None)
    assert scores.total == np.count_nonzero(y)


@pytest.mark.usefixtures("_tidying")
def test_labels_can_name_classes_that_never_occurred():
    rng = np.random.default_rng(0)
    y, s = rng.choice([0, 2], 40), rng.dirichlet([1] * 3, 40)
    scores = ScoreCounts(y[:, None], s)
    with pytest.raises(ValueError, match="pass labels"):
        scores.roc_auc_score()
    metrics = [*LOSSES, ("roc_auc_score", {"average": "weighted", "multi_class": "ovr"})]
    listed = [(name, {**options, "labels": [0, 1, 2]}) for name, options in metrics]
    assert_one_shot(scores, listed, y, s, None)
    assert scores.classes.tolist() == [0, 2]
    with pytest.raises(ValueError, match="labels does not list"):
        scores.log_loss(labels=[0, 1, 3])
    for lone in (0, 1):
        both = [("log_loss", {"labels": [0, 1]}), ("hinge_loss", {"labels": [0, 1]})]
        assert_one_shot(ScoreCounts([lone] * 2, [0.2, 0.7]), both, [lone] * 2, [0.2, 0.7], None)


def test_two_columns_are_a_binary_problem():
    y, s = [0, 0, 0, 1], np.array([[0.9, 0.1], [0.4, 0.6], [0.3, 0.7], [0.5, 0.5]])
    scores = ScoreCounts(y, s)
    areas = [("average_precision_score", {}), ("roc_auc_score", {"max_fpr": 0.8})]
    assert_one_shot(scores, areas + LOSSES, y, s[:, 1], None)
    assert_allclose(scores.average_precision_score(average=None), [29 / 36, 1 / 3])
    with pytest.raises(ValueError, match="pass pos_label"):
        ScoreCounts(["no", "no", "no", "yes"], s).average_precision_score()


def test_a_pos_label_that_never_occurs_is_refused():
    with pytest.raises(ValueError, match="'Yes' is not among the labels"):
        ScoreCounts(pos_label="Yes", labels=["no", "yes"])
    parts = [ScoreCounts([label], [0.25], pos_label="Yes") for label in ("no", "yes")]
    for scores in (sum(parts), copy.deepcopy(sum(parts))):
        for ask in (scores.log_loss, scores.calibration_error, scores.roc_auc_score):
            with pytest.raises(ValueError, match="'Yes' is none of the classes"):
                ask()
        assert scores.log_loss(labels=["Yes", "no", "yes"]) == pytest.approx(-np.log(0.75))
        assert scores.update(["Yes"], [0.5]).update(["no"], [0.1]).roc_auc_score() == 1
    assert parts[0].brier_score_loss() == 0.0625
    listed = ScoreCounts(["a", "b"], [0.25, 0.25], pos_label="c", labels=["a", "b", "c"])
    assert listed.brier_score_loss() == 0.0625


@pytest.mark.parametrize("y", [[2, 2], [3, 3], [2, 3]])
@pytest.mark.parametrize("labels", [[2, 3], [3, 2]])
def test_methods_take_labels_as_the_functions_do(y, labels):
    names = [*(name for name, _ in LOSSES), "hinge_loss", "roc_auc_score"]
    metrics = [(name, {"labels": labels}) for name in names]
    assert_one_shot(ScoreCounts(y, [0.9, 0.8]), metrics, y, [0.9, 0.8], None)
    with pytest.warns(UserWarning, match="not sorted"):
        ScoreCounts(y, [0.9, 0.8]).log_loss(labels=[3, 2])


@pytest.mark.parametrize(("y", "threshold"), [([0, 0], 0.5), ([1, 1], 0.0), ([0, 0], 0.2)])
def test_counts_at_a_threshold_have_only_the_classes_that_occur(y, threshold):
    s = np.array([0.1, 0.2])
    scores = ScoreCounts(y, s)
    assert_one_shot(scores.at(threshold), ANY_LABELS + ONE_LABEL[:2], y, s >= threshold, None)
    best = scores.best_threshold(fastclf.f1_score, average="macro")
    assert best.counts.f1_score(average="macro") == best.value == 1


def test_a_multilabel_batch_may_be_all_yes():
    y, p = [[0, 255], [255, 255]], [[0, 255], [0, 255]]
    counts = LabelCounts(y[:1], p[:1], multilabel=True).update(y[1:], p[1:])
    assert counts.f1_score(average="micro") == fastclf.f1_score(y, p, average="micro") == 0.8


def test_d2_of_one_row_is_undefined():
    with pytest.warns(fastclf.UndefinedMetricWarning):
        assert np.isnan(ScoreCounts([1], [0.7]).d2_brier_score())


GOOD_MATRIX = [[0.5, 0.25, 0.25]] * 3
FAILURES = [
    (LabelCounts, ([0, 1], [0, 0]), ([2, 1], [0]), "y_pred"),
    (LabelCounts, ([0, 1], [0, 0]), ([2, None], [0, 1]), "y_true.*row 1"),
    (LabelCounts, ([0, 1], [0, 0]), ([2, 1], [0, 0.5]), "y_pred"),
    (LabelCounts, ([0, 1], [0, 0]), (["a"], ["a"]), "text"),
    (LabelCounts, ([0, 1], [0, 0]), ([2, 1], [0, 1], [1, np.nan]), "sample_weight.*row 1"),
    (LabelCounts, ([0, 1], [0, 0]), ([0, 1], [0, 1], [1e308] * 2), "sample_weight adds up"),
    (LabelCounts, ([0], [0], [9e299]), ([1], [1], [9e299]), "sample_weight adds up"),
    (ScoreCounts, ([0], [0.1], [9e299]), ([1], [0.2], [9e299]), "sample_weight adds up"),
    (ScoreCounts, ([0, 1, 2], GOOD_MATRIX), ([0, 1, 2], GOOD_MATRIX, [1e308] * 3), "adds up"),
    (ScoreCounts, ([0, 1, 2], GOOD_MATRIX), ([0], [[2**60 + 1, 0, 0]]), "y_score mixes"),
    (ScoreCounts, ([0], [[2**60 + 1, 0, 0]]), ([0, 1, 2], GOOD_MATRIX), "y_score mixes"),
    (ScoreCounts, ([1, 1], [0.1, 0.2]), ([0, 1], [0.1, np.nan]), "y_score.*row 1"),
    (ScoreCounts, ([1, 1], [0.1, 0.2]), ([0, 2], [0.1, 0.2]), "pos_label"),
    (ScoreCounts, ([1], [0.1]), ([0, 1] * 5000 + [2], [0.1] * 10_001), r"\[0, 1, 2\].*pos_label"),
    (ScoreCounts, ([1, 1], [0.1, 0.2]), (["a"], [0.1]), "text"),
    (ScoreCounts, ([1, 1], [0.1, 0.2]), ([0], [0.1], [np.inf]), "sample_weight"),
    (ScoreCounts, ([1, 1], [0.1, 0.2]), ([0, 1], [0.1, 0.2, 0.3]), "y_score"),
    (ScoreCounts, ([1, 1], [0.1, 0.2]), ([0, 1, 2], GOOD_MATRIX), "column"),
    (ScoreCounts, ([0, 1, 2], GOOD_MATRIX), ([0, 1, 3], GOOD_MATRIX), "too many"),
    (ScoreCounts, ([0, 1, 2], GOOD_MATRIX), ([0, 1], [[1, 0, 0], [0, np.nan, 0]]), "row 1"),
    (ScoreCounts, ([0, 1, 2], GOOD_MATRIX), ([0, 1, 2], GOOD_MATRIX, [1, np.nan, 1]), "weight"),
    (ScoreCounts, ([0, 1, 2], GOOD_MATRIX), (np.zeros((4, 5)), np.zeros((3, 4, 5))), "last axis"),
]


@pytest.mark.parametrize(("kind", "good", "bad", "message"), FAILURES)
@pytest.mark.filterwarnings("error")
def test_a_failed_batch_leaves_no_trace(kind, good, bad, message):
    counts = kind(*good)
    for target in (counts, copy.deepcopy(kind(*good))):
        with pytest.raises(ValueError, match=message):
            target.update(*bad)
    assert pickle.dumps(counts) == pickle.dumps(kind(*good))


def test_a_bad_score_is_named_by_its_row_before_ignoring():
    with pytest.raises(ValueError, match=r"y_score.*row 2"):
        ScoreCounts([255, 0, 1], [np.nan, 0.5, np.nan], ignore_label=255)


@pytest.mark.parametrize("shape", [(3000,), (3000, 3)])
def test_later_changes_to_arrays_have_no_effect(shape):
    rng = np.random.default_rng(0)
    for rows in (20, 3000):
        y = np.arange(rows, dtype=np.uint8) % (len(shape) + 1)
        s, w, p = rng.random(shape)[:rows], rng.random(rows), y[::-1].copy()
        matrix = np.array([[3, 1], [2, 4]])
        found = [ScoreCounts(y, s, w), LabelCounts(y, p, w), LabelCounts.from_matrix(matrix)]
        before = pickle.dumps([ScoreCounts(y, s, w), LabelCounts(y, p, w), copy.deepcopy(found[2])])
        for array in (y, s, w, p, matrix, found[1].confusion_matrix(), found[1].classes):
            array[...] = 0
        first, second, third = pickle.loads(before)
        assert found[0].roc_auc_score() == first.roc_auc_score()
        assert_array_equal(found[1].confusion_matrix(), second.confusion_matrix())
        assert_array_equal(found[2].confusion_matrix(), third.confusion_matrix())


@pytest.mark.parametrize("kind", [LabelCounts, ScoreCounts])
def test_adding_and_copying_leave_the_operands_alone(kind):
    a, b = kind([1], [1]), kind([0, 1], [1, 0])
    (a + b).update([1], [1])
    copy.copy(a).update([1], [1])
    assert (a.total, b.total, (a + a).total, (a + kind()).total) == (1, 2, 2, 1)
    with pytest.raises(ValueError, match="ignore_label"):
        a + kind(ignore_label=3)
    with pytest.raises(TypeError):
        a + 1


@pytest.mark.parametrize("kind", [LabelCounts, ScoreCounts])
def test_threads_can_share_one_accumulator(kind):
    counts, y = kind(), np.arange(2000) % 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: counts.update(y, y), range(200)))
    assert counts.total == 400_000


def test_nothing_counted_is_an_error():
    for ask in (LabelCounts([], []).f1_score, ScoreCounts([9], [1], ignore_label=9).roc_auc_score):
        with pytest.raises(ValueError, match="no rows"):
            ask()


def test_reprs():
    counts = LabelCounts(["a", "b"], ["a", "a"], ignore_label="z")
    assert repr(counts) == "<LabelCounts: total 2, classes ['a', 'b'], ignore_label='z'>"
    assert repr(ScoreCounts([1, 2], [1, 2], pos_label=2)) == "<ScoreCounts: total 2, pos_label=2>"
    assert repr(ScoreCounts()) == "<ScoreCounts: total 0>"


def test_from_matrix():
    counts = LabelCounts.from_matrix([[5, 1], [2, 3]], ["dog", "cat"]).update(["ant"], ["dog"])
    assert counts.confusion_matrix().tolist() == [[0, 0, 1], [0, 3, 2], [0, 1, 5]]
    empty = LabelCounts.from_matrix([[0, 0], [0, 0]])
    assert (empty + empty).update([1], [1]).confusion_matrix().tolist() == [[0, 0], [0, 1]]
    with pytest.raises(ValueError, match="no rows"):
        empty.confusion_matrix()
    with pytest.raises(ValueError, match="matrix adds up"):
        LabelCounts.from_matrix(np.full((2, 2), 1e308))
    huge = LabelCounts.from_matrix([[2**62, 0], [0, 1]])
    assert (huge + huge).confusion_matrix()[0, 0] == 2.0**63
    for matrix, labels in [([[1, 2]], None), ([[1, -1], [0, 1]], None), ([[1, 0], [0, 1]], [1, 1])]:
        with pytest.raises(ValueError, match="matrix"):
            LabelCounts.from_matrix(matrix, labels)


def held_bytes(build):
    """The memory that the result of `build` keeps."""
    tracemalloc.start()
    try:
        kept = build()
        return tracemalloc.get_traced_memory()[0], kept
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("shape", "weighted"), [((), False), ((), True), ((3,), False)])
def test_memory_follows_distinct_scores(shape, weighted):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3 if shape else 2, (256, 256))
    s, w = rng.random(y.shape + shape).astype(np.float16), rng.random(y.shape) if weighted else None
    size, scores = held_bytes(lambda: sum(ScoreCounts(y, s, w) for _ in range(100)))
    assert size < 3_000_000
    assert scores.roc_auc_score() == pytest.approx(ScoreCounts(y, s, w).roc_auc_score(), abs=1e-12)


@pytest.mark.parametrize("low_bits", [0, 1])
def test_folding_keeps_bfloat16_values_apart_from_their_float32_neighbours(low_bits):
    rng = np.random.default_rng(0)
    bits = rng.normal(size=200_000).astype(np.float32).view(np.uint32) >> 16 << 16
    bits[-1] += low_bits
    y, s = rng.integers(0, 2, len(bits)), bits.view(np.float32)
    scores = ScoreCounts(y, s)
    assert len(pickle.dumps(scores)) < 100_000
    expected = fastclf.confusion_matrix_at_thresholds(y, s)
    assert_array_equal(scores.confusion_matrix_at_thresholds(), expected)


def test_memory_stays_small_while_a_class_is_missing():
    rng = np.random.default_rng(0)
    y, s = rng.choice([0, 2], 100_000), rng.random((100_000, 3)).astype(np.float16)
    size, scores = held_bytes(lambda: sum(ScoreCounts(y, s) for _ in range(50)))
    assert size < 3_000_000
    # With the classes 0, 2 and 5, class 2 would have had another column.
    for late in (lambda: scores.update([5], s[:1]), lambda: scores.log_loss(labels=[0, 2, 5])):
        with pytest.raises(ValueError, match="taken to have 0 to 2"):
            late()
    areas = scores.roc_auc_score(average=None, labels=[0, 1, 2])
    assert areas[2] == fastclf.roc_auc_score(y == 2, s[:, 2])


def test_one_common_score_does_not_inflate_the_others():
    rng = np.random.default_rng(0)
    y, s = rng.integers(0, 2, 400_000), rng.random(400_000).clip(0.1)
    assert len(pickle.dumps(ScoreCounts(y, s))) < 9.1 * len(y)


@pytest.mark.parametrize(
    ("kind", "shape"), [(LabelCounts, (300,)), (ScoreCounts, (300,)), (ScoreCounts, (300, 3))]
)
def test_a_new_batch_does_not_revisit_the_earlier_ones(kind, shape, monkeypatch):
    visited = []

    def counting(chain):
        items = list(_accumulator.oldest_first(chain))
        visited.append(len(items))
        return items

    for module in (_label_counts, _score_batches, _score_store):
        monkeypatch.setattr(module, "oldest_first", counting)
    rng, counts = np.random.default_rng(0), kind()
    for _ in range(500):
        batch = rng.integers(1, 3, 300), rng.integers(0, 9 if kind is LabelCounts else 2**40, shape)
        counts = kind(*batch) + counts.update(*batch)
    assert sum(visited) < 20 * 1000
    assert counts.total == 300_000


def test_tiny_batches_cost_amortised_constant_work(monkeypatch):
    copied, concatenate = [0], np.concatenate

    def counting(arrays, *args, **options):
        joined = concatenate(arrays, *args, **options)
        copied[0] += joined.size
        return joined

    monkeypatch.setattr(np, "concatenate", counting)
    counts, scores = LabelCounts(), ScoreCounts()
    for row in range(20_000):
        counts.update([row], [row + 1])
    assert copied[0] < 10 * 20_000
    for row in range(20_000):
        scores.update([row % 2], [row])
    assert copied[0] < 600 * 20_000
    assert scores._state.stores[0].part_count < 200
    assert (counts.total, scores.roc_auc_score()) == (20_000, 0.50005)


def test_labels_of_a_brier_method_may_vouch_for_an_absent_pos_label():
    counts = ScoreCounts([0, 2], [0.5, 0.5], pos_label=1)
    assert counts.brier_score_loss(labels=[0, 1, 2]) == 0.25
