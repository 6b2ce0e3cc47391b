"""From estimators, cross-validation results and labels to the arguments of a metric."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastclf._classes import distinct_labels, positive_label
from fastclf._errors import require_sklearn


class Scored(NamedTuple):
    """A classifier's scores for one of its two classes."""

    y_score: Any
    pos_label: Any


class Fold(NamedTuple):
    """The held-out rows of one cross-validation split."""

    estimator: Any
    X: Any
    y: Any
    sample_weight: Any


def curve_name(name: Any, estimator: Any = None) -> Any:
    """`name`, or else what the legend calls a curve that was given none."""
    if name is not None:
        return name
    return "Classifier" if estimator is None else type(estimator).__name__


def plotted_classes(y_true: Any, name: str) -> np.ndarray:
    """The sorted labels of a column that may hold at most two."""
    classes = distinct_labels(y_true, name)
    if len(classes) > 2:
        raise ValueError(
            f"this plot is for two classes, but {name} has {len(classes)}; "
            f"to plot one against the rest, pass {name} == label"
        )
    return classes


def binary_pos_label(y_true: Any, pos_label: Any) -> Any:
    """The positive class of a binary `y_true`."""
    return positive_label(plotted_classes(y_true, "y_true"), pos_label)


def check_classifier(estimator: Any) -> None:
    """Refuse a regressor or any other estimator that does not predict classes."""
    if not require_sklearn("base").is_classifier(estimator):
        raise ValueError(f"estimator must be a classifier; {type(estimator).__name__} is not one")


def score_rows(
    estimator: Any, X: Any, response_method: str | Sequence[str], pos_label: Any
) -> Scored:
    """Score `X` for `pos_label`, by default the later of the estimator's two classes."""
    require_sklearn("utils.validation").check_is_fitted(estimator)
    check_classifier(estimator)
    classes = np.asarray(estimator.classes_).tolist()
    if len(classes) != 2:
        raise ValueError(f"this plot is for two classes, but the estimator has {len(classes)}")
    method = _first_method(estimator, response_method)
    if pos_label is None:
        pos_label = estimator.classes_[1]
    elif pos_label not in classes:
        raise ValueError(f"pos_label must be one of the estimator's {classes}; got {pos_label!r}")

    column = classes.index(pos_label)
    y_score = getattr(estimator, method)(X)
    if method in ("predict_proba", "predict_log_proba"):
        y_score = np.asarray(y_score)[:, column]
    elif method == "decision_function" and column == 0:
        y_score = -np.asarray(y_score)
    return Scored(y_score, pos_label)


def _first_method(estimator: Any, wanted: str | Sequence[str]) -> str:
    if isinstance(wanted, str):
        wanted = ("predict_proba", "decision_function") if wanted == "auto" else (wanted,)
    for method in wanted:
        if hasattr(estimator, method):
            return method
    raise AttributeError(f"{type(estimator).__name__} has no {' or '.join(wanted)} method")


def held_out_folds(
    cv_results: Mapping[str, Any], X: Any, y: Any, sample_weight: Any
) -> Iterator[Fold]:
    """Each fitted estimator from `cross_validate`, with the rows it was not trained on."""
    require_sklearn("utils")
    # Despite its underscore, _safe_indexing is in scikit-learn's documented API.
    from sklearn.utils import _safe_indexing, check_consistent_length

    if "estimator" not in cv_results or "indices" not in cv_results:
        raise ValueError(
            "cv_results must come from "
            "cross_validate(..., return_estimator=True, return_indices=True)"
        )
    check_consistent_length(X, y, sample_weight)
    plotted_classes(y, "y")
    indices = cv_results["indices"]
    rows_split = len(indices["train"][0]) + len(indices["test"][0])
    if len(y) != rows_split:
        raise ValueError(f"cv_results splits {rows_split} rows, but X and y have {len(y)}")

    for estimator, rows in zip(cv_results["estimator"], indices["test"], strict=True):
        weights = None if sample_weight is None else _safe_indexing(sample_weight, rows)
        yield Fold(estimator, _safe_indexing(X, rows), _safe_indexing(y, rows), weights)
