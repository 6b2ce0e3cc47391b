"""Fast scorers under scikit-learn's names, for `cross_validate`, `GridSearchCV` and their kin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fastclf._errors import invalid_parameter, require_sklearn
from fastclf._labelled import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    f1_score,
    jaccard_score,
    matthews_corrcoef,
    precision_score,
    recall_score,
)
from fastclf._losses import (
    brier_score_loss,
    d2_brier_score,
    d2_log_loss_score,
    log_loss,
    top_k_accuracy_score,
)
from fastclf._ranking import average_precision_score, roc_auc_score


def positive_likelihood_ratio(y_true: Any, y_pred: Any) -> float:
    """LR+ alone. Where it is undefined a search gets 1, the value of an uninformative test."""
    return float(class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[0])


def negative_likelihood_ratio(y_true: Any, y_pred: Any) -> float:
    """LR- alone, and 1 where it is undefined."""
    return float(class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[1])


def _recipes() -> dict[str, tuple[Callable[..., Any], dict[str, Any]]]:
    """The metric and the `make_scorer` options behind each name."""
    ranks = {"response_method": ("decision_function", "predict_proba")}
    probabilities = {"response_method": "predict_proba"}
    negated = {"greater_is_better": False}
    recipes: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
        "accuracy": (accuracy_score, {}),
        "average_precision": (average_precision_score, ranks),
        "balanced_accuracy": (balanced_accuracy_score, {}),
        "d2_brier_score": (d2_brier_score, probabilities),
        "d2_log_loss_score": (d2_log_loss_score, probabilities),
        "matthews_corrcoef": (matthews_corrcoef, {}),
        "neg_brier_score": (brier_score_loss, probabilities | negated),
        "neg_log_loss": (log_loss, probabilities | negated),
        "neg_negative_likelihood_ratio": (negative_likelihood_ratio, negated),
        "positive_likelihood_ratio": (positive_likelihood_ratio, {}),
        "roc_auc": (roc_auc_score, ranks),
        "top_k_accuracy": (top_k_accuracy_score, ranks),
    }
    for scheme in ("ovo", "ovr"):
        options = probabilities | {"multi_class": scheme}
        recipes[f"roc_auc_{scheme}"] = roc_auc_score, options
        recipes[f"roc_auc_{scheme}_weighted"] = roc_auc_score, options | {"average": "weighted"}
    for metric in (f1_score, jaccard_score, precision_score, recall_score):
        name = metric.__name__.removesuffix("_score")
        recipes[name] = metric, {"average": "binary"}
        for average in ("macro", "micro", "samples", "weighted"):
            # A scorer checks pos_label against the estimator's classes, which need not include 1.
            recipes[f"{name}_{average}"] = metric, {"pos_label": None, "average": average}
    return recipes


def get_scorer_names() -> list[str]:
    """The sorted names that `get_scorer` accepts: scikit-learn's for classification.

    Examples
    --------
    >>> from fastclf import get_scorer_names
    >>> get_scorer_names()[:3]
    ['accuracy', 'average_precision', 'balanced_accuracy']
    """
    return sorted(_recipes())


def get_scorer(scoring: str | Callable[..., Any] | None) -> Any:
    """The scorer that scikit-learn knows by this name, computed by fastclf.

    A string such as `scoring="roc_auc"` always selects scikit-learn's own metric. Pass
    `scoring=get_scorer("roc_auc")` for the same score from fastclf's.

    Parameters
    ----------
    scoring : str, callable or None
        One of `get_scorer_names()`. A callable or None is returned as it is.

    Returns
    -------
    A new scikit-learn scorer, called as `scorer(estimator, X, y)`. Greater is better.

    Examples
    --------
    >>> from fastclf import get_scorer
    >>> get_scorer("neg_log_loss")
    make_scorer(log_loss, greater_is_better=False, response_method='predict_proba')
    """
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str):
        raise invalid_parameter("scoring", "a scorer's name, a callable or None", scoring)
    recipes = _recipes()
    if scoring not in recipes:
        raise ValueError(
            f"{scoring!r} is not the name of a classification scorer; "
            f"choose from {', '.join(sorted(recipes))}"
        )
    metric, options = recipes[scoring]
    return require_sklearn("metrics").make_scorer(metric, **options)
