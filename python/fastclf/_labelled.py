"""The drop-in metrics that compare predicted labels with true ones."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from fastclf._label_rows import LabelRows
from fastclf._label_stacks import count_source
from fastclf._options import check_flag
from fastclf._parameters import documented
from fastclf._types import Array, Data, Label, Value


@documented()
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted right. A multilabel row must be right in every label.

    Examples
    --------
    >>> accuracy_score(["cat", "dog", "dog", "cat"], ["cat", "dog", "cat", "cat"])
    0.75
    """
    return count_source(y_true, y_pred, sample_weight).accuracy_score(normalize=normalize)


@documented()
def zero_one_loss(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted wrong: one minus the accuracy.

    Examples
    --------
    >>> zero_one_loss([3, 1, 1, 2], [3, 1, 2, 2], normalize=False)
    1.0
    """
    return count_source(y_true, y_pred, sample_weight).zero_one_loss(normalize=normalize)


@documented()
def hamming_loss(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The share of labels that are wrong. A multilabel row can be partly right.

    Examples
    --------
    >>> hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    return count_source(y_true, y_pred, sample_weight).hamming_loss()


@documented(normalize='Divide by the sum of each row ("true"), column ("pred") or of all ("all").')
def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: str | None = None,
) -> Array:
    """The rows counted by true class (down) and predicted class (across), in sorted order.

    The result is int64, or float64 with float weights or `normalize`.

    Examples
    --------
    >>> confusion_matrix([0, 0, 1, 1, 1], [0, 1, 1, 1, 0]).tolist()
    [[1, 1], [1, 2]]
    """
    counts = count_source(y_true, y_pred, sample_weight)
    return counts.confusion_matrix(labels=labels, normalize=normalize)


@documented(samplewise="Whether to give a matrix per multilabel row instead of one per class.")
def multilabel_confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    labels: Data = None,
    samplewise: bool = False,
) -> Array:
    """A matrix `[[tn, fp], [fn, tp]]` for each class against the rest.

    Examples
    --------
    >>> multilabel_confusion_matrix(["a", "b", "c"], ["a", "c", "c"], labels=["c"]).tolist()
    [[[1, 1], [0, 1]]]
    """
    check_flag("samplewise", samplewise)
    if samplewise:
        return LabelRows(y_true, y_pred, sample_weight).samplewise_matrices(labels)
    return count_source(y_true, y_pred, sample_weight).multilabel_confusion_matrix(labels=labels)


@documented()
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Value:
    """The share of predicted positives that are true: tp / (tp + fp).

    A float, or an array with `average=None`. Undefined for a class that is never predicted.

    Examples
    --------
    >>> precision_score([1, 0, 1, 0], [1, 1, 0, 0])
    0.5
    """
    return count_source(y_true, y_pred, sample_weight).precision_score(
        labels=labels, pos_label=pos_label, average=average, zero_division=zero_division
    )


@documented()
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Value:
    """The share of true positives that are found: tp / (tp + fn).

    A float, or an array with `average=None`. Undefined for a class with no true rows.

    Examples
    --------
    >>> recall_score([1, 1, 1, 1, 0], [1, 1, 1, 0, 0])
    0.75
    """
    return count_source(y_true, y_pred, sample_weight).recall_score(
        labels=labels, pos_label=pos_label, average=average, zero_division=zero_division
    )


@documented()
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Value:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

    A float, or an array with `average=None`. Undefined for a class that occurs on neither side.

    Examples
    --------
    >>> f1_score([1, 1, 1, 0], [1, 1, 0, 0])
    0.8
    """
    return count_source(y_true, y_pred, sample_weight).f1_score(
        labels=labels, pos_label=pos_label, average=average, zero_division=zero_division
    )


@documented()
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Value:
    """The harmonic mean of precision and recall, with recall `beta` times as important.

    A float, or an array with `average=None`. `beta=0` gives precision and `beta=inf` recall.

    Examples
    --------
    >>> fbeta_score([1, 1, 0, 0], [1, 1, 1, 1], beta=3)
    0.9090909090909091
    """
    return count_source(y_true, y_pred, sample_weight).fbeta_score(
        beta=beta, labels=labels, pos_label=pos_label, average=average, zero_division=zero_division
    )


@documented()
def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Value:
    """Intersection over union of the true and the predicted rows: tp / (tp + fp + fn).

    A float, or an array with `average=None`. Undefined for a class with neither.

    Examples
    --------
    >>> jaccard_score([1, 1, 1, 0], [1, 1, 0, 1])
    0.5
    """
    return count_source(y_true, y_pred, sample_weight).jaccard_score(
        labels=labels, pos_label=pos_label, average=average, zero_division=zero_division
    )


@documented(warn_for="Which of the three may warn when undefined.")
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> tuple[Value, Value, Value, Array | None]:
    """Precision, recall, F-score and the true rows of each class, from one pass.

    With an `average`, the first three are floats and the support is None.

    Examples
    --------
    >>> precision_recall_fscore_support([1, 1, 1, 0], [1, 0, 0, 0], average="micro")
    (0.5, 0.5, 0.5, None)
    """
    return count_source(y_true, y_pred, sample_weight).precision_recall_fscore_support(
        beta=beta,
        labels=labels,
        pos_label=pos_label,
        average=average,
        warn_for=warn_for,
        zero_division=zero_division,
    )


@documented(
    target_names="A name to show for each class.",
    digits="The decimals shown in the text.",
    output_dict="Whether to return unrounded values in a dict instead of text.",
)
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """A table of precision, recall, F1 and support for each class, with their averages.

    Examples
    --------
    >>> classification_report(["no", "yes", "yes"], ["no", "yes", "no"], output_dict=True)["yes"]
    {'precision': 1.0, 'recall': 0.5, 'f1-score': 0.6666666666666666, 'support': 2.0}
    """
    return count_source(y_true, y_pred, sample_weight).classification_report(
        labels=labels,
        target_names=target_names,
        digits=digits,
        output_dict=output_dict,
        zero_division=zero_division,
    )


@documented(adjusted="Whether to rescale so that chance scores 0.")
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> Value:
    """The mean recall of the classes in `y_true`, as a float.

    Examples
    --------
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    return count_source(y_true, y_pred, sample_weight).balanced_accuracy_score(adjusted=adjusted)


@documented()
def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> Value:
    """The correlation of true and predicted classes, from -1 to 1; 0 if either is constant.

    Examples
    --------
    >>> matthews_corrcoef([0, 0, 1, 1], [1, 1, 0, 0])
    -1.0
    """
    return count_source(y_true, y_pred, sample_weight).matthews_corrcoef()


@documented(
    y1="The labels of one rater.",
    y2="The labels of the other.",
    weights='"linear" or "quadratic" to weigh a disagreement by how far apart its classes stand.',
)
def cohen_kappa_score(
    y1: Data,
    y2: Data,
    *,
    labels: Data = None,
    weights: str | None = None,
    sample_weight: Data = None,
    replace_undefined_by: float = np.nan,
) -> Value:
    """One minus the ratio of the disagreement seen to that expected by chance, as a float.

    Undefined when both raters give one and the same label throughout.

    Examples
    --------
    >>> cohen_kappa_score(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    0.5
    """
    return count_source(y1, y2, sample_weight, ("y1", "y2")).cohen_kappa_score(
        labels=labels, weights=weights, replace_undefined_by=replace_undefined_by
    )


@documented(labels="The negative class, then the positive one. By default the greater is positive.")
def class_likelihood_ratios(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    replace_undefined_by: float | dict[str, float] = np.nan,
) -> tuple[Value, Value]:
    """LR+ and LR-: the factors by which a positive and a negative prediction change the odds.

    LR+ is undefined without false positives, LR- without true negatives, both without positives.

    Examples
    --------
    >>> class_likelihood_ratios([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])
    (4.0, 0.0)
    """
    return count_source(y_true, y_pred, sample_weight).class_likelihood_ratios(
        labels=labels, replace_undefined_by=replace_undefined_by
    )
