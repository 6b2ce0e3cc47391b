"""What is timed: a call of every drop-in function, and seeded data for it.

A size counts rows, or cells where the data is a matrix.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import fastclf
from fastclf._errors import require
from fastclf._types import Array

Pair: TypeAlias = "tuple[Array, Array]"

SIZES = (1_000, 1_000_000)
CLASSES = 10
#: Columns of a multilabel or relevance matrix.
LABELS = 25
#: The least size that leaves a row for every class.
SMALLEST = CLASSES * CLASSES


def _classes(rng: np.random.Generator, rows: int, classes: int) -> Array:
    """Random labels in which every class occurs."""
    return rng.permutation(np.arange(rows, dtype=np.int64) % classes)


def binary_scores(size: int) -> Pair:
    """Labels, 30% positive, and distinct probabilities with an AUC of about 0.86."""
    rng = np.random.default_rng(0)
    true = (_classes(rng, size, 10) < 3).astype(np.int64)
    return true, 1 / (1 + np.exp(-rng.normal(1.5 * true - 1)))


def binary_labels(size: int) -> Pair:
    true, scores = binary_scores(size)
    return true, (scores >= 0.5).astype(np.int64)


def coarse_scores(size: int) -> Pair:
    """Eleven distinct scores, since scikit-learn reads all rows again for each threshold."""
    true, scores = binary_scores(size)
    return true, scores.round(1)


def class_labels(size: int) -> Pair:
    rng = np.random.default_rng(0)
    true = _classes(rng, size, CLASSES)
    return true, np.where(rng.random(size) < 0.8, true, _classes(rng, size, CLASSES))


def class_scores(size: int) -> Pair:
    rng = np.random.default_rng(0)
    true = _classes(rng, size // CLASSES, CLASSES)
    odds = np.exp(rng.normal(2.0 * (true[:, None] == np.arange(CLASSES))))
    return true, odds / odds.sum(axis=1, keepdims=True)


def multilabel_scores(size: int) -> Pair:
    true, scores = binary_scores(size - size % LABELS)
    return true.reshape(-1, LABELS), scores.reshape(-1, LABELS)


def multilabel(size: int) -> Pair:
    true, scores = multilabel_scores(size)
    return true, (scores >= 0.5).astype(np.int64)


def graded_scores(size: int) -> Pair:
    """Relevance from 0 to 3, and scores that follow it."""
    rng = np.random.default_rng(0)
    grades = rng.integers(4, size=(size // LABELS, LABELS))
    return grades, rng.normal(grades)


def curve_points(size: int) -> Pair:
    x = np.sort(np.random.default_rng(0).random(size))
    return x, np.sqrt(x)


def _fastclf(name: str) -> Any:
    return getattr(fastclf, name)


def _sklearn(name: str) -> Any:
    module = "calibration" if name == "calibration_curve" else "metrics"
    return getattr(require(f"sklearn.{module}", "bench"), name)


#: How each library's function of a given name is found.
LIBRARIES = {"fastclf": _fastclf, "scikit-learn": _sklearn}


class Case(NamedTuple):
    """A function's name, what makes its two arguments, and its options."""

    function: str
    data: Callable[[int], Pair]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.function}:{self.data.__name__}"

    def bound(self, library: str) -> Callable[..., Any]:
        """That library's function, with the options filled in."""
        find, options = LIBRARIES[library], dict(self.options)
        if "metric_func" in options:
            options["metric_func"] = find(options["metric_func"])
        return partial(find(self.function), **options)


def _each(data: Callable[[int], Pair], *functions: str, **options: Any) -> list[Case]:
    return [Case(function, data, options) for function in functions]


CASES = [
    *_each(binary_labels, "accuracy_score", "zero_one_loss", "hamming_loss", "confusion_matrix"),
    *_each(binary_labels, "precision_score", "recall_score", "f1_score", "jaccard_score"),
    *_each(binary_labels, "fbeta_score", beta=2),
    *_each(binary_labels, "class_likelihood_ratios"),
    *_each(class_labels, "confusion_matrix", "classification_report"),
    # Here and for `strategy`, later releases of scikit-learn warn of another default.
    *_each(class_labels, "precision_recall_fscore_support", average=None),
    *_each(class_labels, "multilabel_confusion_matrix"),
    *_each(class_labels, "balanced_accuracy_score", "cohen_kappa_score", "matthews_corrcoef"),
    *_each(class_labels, "f1_score", average="macro"),
    *_each(multilabel, "f1_score", average="micro"),
    *_each(binary_scores, "roc_auc_score", "average_precision_score", "roc_curve", "det_curve"),
    *_each(binary_scores, "precision_recall_curve", "confusion_matrix_at_thresholds"),
    *_each(binary_scores, "log_loss", "d2_log_loss_score", "brier_score_loss", "d2_brier_score"),
    *_each(binary_scores, "hinge_loss"),
    *_each(binary_scores, "calibration_curve", n_bins=10, strategy="uniform"),
    *_each(coarse_scores, "metric_at_thresholds", metric_func="f1_score"),
    *_each(curve_points, "auc"),
    *_each(class_scores, "roc_auc_score", multi_class="ovr"),
    *_each(class_scores, "log_loss", "top_k_accuracy_score"),
    *_each(multilabel_scores, "coverage_error", "label_ranking_loss"),
    *_each(multilabel_scores, "label_ranking_average_precision_score"),
    *_each(graded_scores, "dcg_score", "ndcg_score"),
]
