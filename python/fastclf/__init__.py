"""Exact classifier metrics with scikit-learn's API and a Rust core."""

import importlib
import typing

from fastclf._calibration import calibration_curve, calibration_error
from fastclf._core import VERSION as _VERSION
from fastclf._curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from fastclf._errors import InvalidParameterError, UndefinedMetricWarning
from fastclf._labelled import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    classification_report,
    cohen_kappa_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    hamming_loss,
    jaccard_score,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    zero_one_loss,
)
from fastclf._losses import (
    brier_score_loss,
    d2_brier_score,
    d2_log_loss_score,
    hinge_loss,
    log_loss,
    top_k_accuracy_score,
)
from fastclf._ranking import average_precision_score, roc_auc_score
from fastclf._row_ranking import (
    coverage_error,
    dcg_score,
    label_ranking_average_precision_score,
    label_ranking_loss,
    ndcg_score,
)
from fastclf._threads import get_num_threads, set_num_threads
from fastclf._thresholds import metric_at_thresholds

if typing.TYPE_CHECKING:
    from fastclf._evaluate import evaluate
    from fastclf._evaluate.report import Report
    from fastclf._groups import GroupValues, by_group
    from fastclf._intervals import Comparison, Interval, compare, confidence_interval
    from fastclf._label_counts import LabelCounts
    from fastclf._plot import (
        CalibrationDisplay,
        ConfusionMatrixDisplay,
        DetCurveDisplay,
        PrecisionRecallDisplay,
        RocCurveDisplay,
    )
    from fastclf._score_counts import ScoreCounts, Threshold
    from fastclf._scorers import get_scorer, get_scorer_names

#: Names whose modules load on first use, which keeps `import fastclf` quick.
_ON_USE = {
    "_evaluate": ("evaluate",),
    "_evaluate.report": ("Report",),
    "_groups": ("GroupValues", "by_group"),
    "_intervals": ("Comparison", "Interval", "compare", "confidence_interval"),
    "_label_counts": ("LabelCounts",),
    "_plot": (
        "CalibrationDisplay",
        "ConfusionMatrixDisplay",
        "DetCurveDisplay",
        "PrecisionRecallDisplay",
        "RocCurveDisplay",
    ),
    "_score_counts": ("ScoreCounts", "Threshold"),
    "_scorers": ("get_scorer", "get_scorer_names"),
}

__version__ = _VERSION
__all__ = [
    "CalibrationDisplay",
    "Comparison",
    "ConfusionMatrixDisplay",
    "DetCurveDisplay",
    "GroupValues",
    "Interval",
    "InvalidParameterError",
    "LabelCounts",
    "PrecisionRecallDisplay",
    "Report",
    "RocCurveDisplay",
    "ScoreCounts",
    "Threshold",
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "by_group",
    "calibration_curve",
    "calibration_error",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "compare",
    "confidence_interval",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "coverage_error",
    "d2_brier_score",
    "d2_log_loss_score",
    "dcg_score",
    "det_curve",
    "evaluate",
    "f1_score",
    "fbeta_score",
    "get_num_threads",
    "get_scorer",
    "get_scorer_names",
    "hamming_loss",
    "hinge_loss",
    "jaccard_score",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "log_loss",
    "matthews_corrcoef",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "ndcg_score",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "set_num_threads",
    "top_k_accuracy_score",
    "zero_one_loss",
]


if not typing.TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _ON_USE.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"fastclf.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'fastclf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
