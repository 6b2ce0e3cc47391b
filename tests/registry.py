"""Every drop-in function, by family, and valid calls of each on data of any size."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

import fastclf

RATIOS = ["precision_score", "recall_score", "f1_score", "jaccard_score"]
COUNT_METRICS = [
    *RATIOS,
    "accuracy_score",
    "balanced_accuracy_score",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "fbeta_score",
    "hamming_loss",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "precision_recall_fscore_support",
    "zero_one_loss",
]
CURVES = ["confusion_matrix_at_thresholds", "det_curve", "precision_recall_curve", "roc_curve"]
AREAS = ["average_precision_score", "roc_auc_score"]
LOSSES = ["brier_score_loss", "d2_brier_score", "d2_log_loss_score", "log_loss"]
DECISIONS = ["hinge_loss", "top_k_accuracy_score"]
LABEL_RANKINGS = ["coverage_error", "label_ranking_average_precision_score", "label_ranking_loss"]
GAINS = ["dcg_score", "ndcg_score"]
ROW_RANKINGS = LABEL_RANKINGS + GAINS
OTHERS = ["auc", "calibration_curve", "metric_at_thresholds"]
DROP_INS = COUNT_METRICS + CURVES + AREAS + LOSSES + DECISIONS + ROW_RANKINGS + OTHERS

WIDTH = 4


def sample(kind, rows, seed=0):
    """Truth and predictions of one kind. Classes count from 0; each leads the rows once."""
    rng = np.random.default_rng(seed)
    classes = 2 if kind.startswith("binary") else WIDTH
    true = np.concatenate([np.arange(classes), rng.integers(classes, size=rows)])[:rows]
    if kind.endswith("labels"):
        return true, np.where(rng.random(rows) < 0.5, true, rng.integers(classes, size=rows))
    if kind == "binary scores":
        return true, (rng.integers(1, rows, rows) + true * (rows // 2)) / (2 * rows)
    if kind == "line":
        return np.sort(rng.random(rows)), rng.random(rows)
    scores = rng.integers(1, 50, (rows, WIDTH))
    if kind == "class scores":
        return true, scores / scores.sum(1, keepdims=True)
    marks = (rng.random((rows, WIDTH)) < 0.4).astype(int)
    marks[np.arange(rows), true], marks[np.arange(rows), true - 1] = 1, 0
    return {
        "marks": (marks, marks ^ (scores < 15)),
        "mark scores": (marks, scores // 8 / 8),
        "gains": (rng.integers(4, size=marks.shape), scores // 8 / 8),
    }[kind]


class Case(NamedTuple):
    """A function, the kind of data that it is given, and options that suit that data."""

    name: str
    kind: str
    options: dict[str, Any]

    def __call__(self, first, second, **more):
        return getattr(fastclf, self.name)(first, second, **{**self.options, **more})

    def __str__(self):
        values = (getattr(value, "__name__", value) for value in self.options.values())
        return "-".join(map(str, [self.name, self.kind, *values])).replace(" ", "_")

    @property
    def takes_weights(self):
        unweighted = self.name in ("auc", "calibration_curve")
        return not unweighted and self.options.get("multi_class") != "ovo"

    @property
    def takes_labels(self):
        return self.kind.endswith("labels") or self.kind in ("binary scores", "class scores")


def _cases(names, kind, **options):
    names = [names] if isinstance(names, str) else names
    return [Case(name, kind, options) for name in names]


_binary, _labels, _marks = (partial(_cases, kind=k) for k in ("binary labels", "labels", "marks"))
_scores, _columns = (partial(_cases, kind=k) for k in ("binary scores", "class scores"))
_ANY_TARGET = ["accuracy_score", "zero_one_loss", "hamming_loss", "multilabel_confusion_matrix"]
_ONE_LABEL = ["balanced_accuracy_score", "cohen_kappa_score", "confusion_matrix"]

CASES = [
    *_binary([*RATIOS, "class_likelihood_ratios", "confusion_matrix", "matthews_corrcoef"]),
    *_labels([*_ANY_TARGET, *_ONE_LABEL, "matthews_corrcoef", "precision_recall_fscore_support"]),
    *_labels(RATIOS, average="macro"),
    *_labels("fbeta_score", beta=2, average="weighted"),
    *_labels("f1_score", average="micro"),
    *_labels("cohen_kappa_score", weights="linear"),
    *_labels("cohen_kappa_score", weights="quadratic"),
    *_labels("classification_report", output_dict=True, target_names=list("abcd")),
    *_marks([*_ANY_TARGET, "precision_recall_fscore_support"]),
    *_marks(["f1_score", "jaccard_score"], average="samples"),
    *_scores([*CURVES, *AREAS, *LOSSES, "hinge_loss", "calibration_curve"]),
    *_scores("roc_auc_score", max_fpr=0.25),
    *_scores("top_k_accuracy_score", k=1),
    *_scores("calibration_curve", strategy="quantile"),
    *_scores("metric_at_thresholds", metric_func=fastclf.f1_score),
    *_columns([*LOSSES, *DECISIONS, "average_precision_score"]),
    *_columns("roc_auc_score", multi_class="ovr", average="weighted"),
    *_columns("roc_auc_score", multi_class="ovo"),
    *_cases([*LABEL_RANKINGS, *AREAS], "mark scores"),
    *_cases(AREAS, "mark scores", average="micro"),
    *_cases(AREAS, "mark scores", average="samples"),
    *_cases(GAINS, "gains"),
    *_cases("ndcg_score", "gains", k=2),
    *_cases("auc", "line"),
]
