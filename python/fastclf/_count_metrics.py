"""The formula of every count metric, as methods of anything that can give the counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from fastclf import _agreement
from fastclf._arithmetic import anywhere, divide, plain, total, weighted_mean, where
from fastclf._classes import check_pos_label, label_list, positions, shown_labels
from fastclf._errors import invalid_parameter, warn, warn_undefined
from fastclf._options import (
    check_choice,
    check_flag,
    check_integer,
    check_label,
    check_real,
    check_sequence,
    check_zero_division,
    is_nan,
)
from fastclf._report_text import report_dict, report_text, row_names
from fastclf._tallies import Cells, Outcomes, Totals
from fastclf._types import Array, Data, Label, Value

_AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)

#: From hits, misses and false alarms to a numerator and a denominator.
Fraction = Callable[[Value, Value, Value], tuple[Value, Value]]


def precision_fraction(hits: Value, misses: Value, alarms: Value) -> tuple[Value, Value]:
    return hits, hits + alarms


def recall_fraction(hits: Value, misses: Value, alarms: Value) -> tuple[Value, Value]:
    return hits, hits + misses


def jaccard_fraction(hits: Value, misses: Value, alarms: Value) -> tuple[Value, Value]:
    return hits, hits + misses + alarms


def f_fraction(beta: float) -> Fraction:
    weight = float(beta) * float(beta)
    if weight in (0, math.inf):
        return recall_fraction if weight else precision_fraction

    def fraction(hits: Value, misses: Value, alarms: Value) -> tuple[Value, Value]:
        scaled_hits = hits * (1 + weight)
        return scaled_hits, scaled_hits + misses * weight + alarms

    return fraction


_F1 = f_fraction(1)
_LACKING = {"precision": "predicted", "recall": "true"}

#: Hits, misses and false alarms of what is averaged over, and the weights of that average.
_Selection = tuple[Any, Any]


class CountMetrics:
    """Each method takes the options of the function of the same name."""

    __slots__ = ()
    multilabel: bool
    #: Whether the counts are a stack of groups, replicates or thresholds.
    _stacked = False
    #: Whether an undefined value is a silent NaN, not a stand-in with a warning.
    _undefined_is_nan = False

    def _totals(self) -> Totals:
        raise NotImplementedError

    def _cells(self) -> Cells:
        raise NotImplementedError

    def _outcomes(self, columns: Array | None) -> Outcomes:
        raise NotImplementedError

    def _label_kind(self) -> str:
        raise NotImplementedError

    def _matrix(self) -> Array:
        return self._cells().matrix()

    def _matrix_counts(self, matrix: Array, labels: list[Label] | None) -> Array:
        """A matrix in the dtype that its weights call for."""
        return matrix

    def _occurring(self, totals: Totals) -> Array:
        """For each entry of a stack, whether each class is among its labels."""
        return np.asarray(totals.counts.any(0))

    def _undefined(self, values: Value, undefined: Value, stand_in: float, why: str) -> Value:
        if not anywhere(undefined):
            return values
        if not self._undefined_is_nan:
            warn_undefined(why)
        return where(undefined, stand_in, values)

    def _refuse_multilabel(self, metric: str) -> None:
        if self.multilabel:
            raise ValueError(f"{metric} takes one label per row, not a multilabel matrix")

    def _warn_if_one_class(self, classes: Collection[Label]) -> None:
        if len(classes) == 1 and not self._stacked:
            warn("only one class occurs, so the matrix is 1 x 1; labels can list the others")

    def _right_and_wrong(self) -> tuple[Value, Value]:
        if self.multilabel:
            (_, misses, alarms), weights = self._outcomes(None)
            exact = misses + alarms == 0
            return total(weights * exact), total(weights * ~exact)
        right, wrong = total(self._totals().counts[:2])
        return right, wrong

    def _share(self, part: Value, rest: Value, normalize: bool) -> float:
        check_flag("normalize", normalize)
        if normalize and not self._stacked and part + rest == 0:
            raise ZeroDivisionError("sample_weight adds up to zero, so there is no average")
        share: float = plain(divide(part, part + rest) if normalize else part)
        return share

    def accuracy_score(self, *, normalize: bool = True) -> float:
        """The share of rows that are wholly right."""
        return self._share(*self._right_and_wrong(), normalize)

    def zero_one_loss(self, *, normalize: bool = True) -> float:
        """The share of rows that are not wholly right."""
        right, wrong = self._right_and_wrong()
        return self._share(wrong, right, normalize)

    def hamming_loss(self) -> float:
        """The share of labels that are wrong."""
        if not self.multilabel:
            return self.zero_one_loss()
        hits, misses, alarms, neither = total(self._totals().counts)
        return self._share(misses + alarms, hits + neither, True)

    def confusion_matrix(self, *, labels: Data = None, normalize: str | None = None) -> Array:
        """The counts, with true classes in rows and predicted ones in columns."""
        if normalize is not None:
            check_choice("normalize", normalize, ("true", "pred", "all", None))
        if self.multilabel:
            self._refuse_multilabel("confusion_matrix")
        if labels is None:
            matrix = self._matrix()
        else:
            labels = label_list(labels)
            matrix = self._cells().restricted(labels).matrix()
        if len(matrix) == 1:
            self._warn_if_one_class(matrix)
        if normalize is None:
            return self._matrix_counts(matrix, labels)
        axis = {"true": 1, "pred": 0, "all": None}[normalize]
        shares: Array = divide(matrix, matrix.sum(axis, keepdims=True), 0.0)
        return shares

    def _columns(self, labels: Data, width: int) -> Array:
        columns = positions(range(width), label_list(labels))
        if (columns < 0).any():
            raise ValueError(f"labels must be column numbers from 0 to {width - 1}")
        return columns

    def _pick(self, classes: list[Label], counts: Array, labels: Data, absent: Any = 0) -> Array:
        """The counts of the listed classes; `absent` for those that do not occur."""
        if labels is None:
            return counts
        if self.multilabel:
            return counts[..., self._columns(labels, len(classes))]
        places = positions(classes, label_list(labels))
        return np.where(places < 0, absent, counts[..., places])

    def _as_reported(self, counts: Array, totals: Totals) -> Array:
        # scikit-learn's counts are floats when nothing was hit, and its reports print them so.
        nothing_hit = not (self.multilabel or self._stacked or np.count_nonzero(totals.counts[0]))
        return counts.astype(float) if nothing_hit else counts

    def multilabel_confusion_matrix(self, *, labels: Data = None) -> Array:
        """`[[tn, fp], [fn, tp]]` for each class against the rest."""
        totals = self._totals()
        counts = totals.with_true_negatives()
        absent = np.array([[0], [0], [0], [counts[:, 0].sum()]])
        hits, misses, alarms, neither = self._pick(totals.classes, counts, labels, absent)
        matrices = np.stack([neither, alarms, misses, hits], -1).reshape(-1, 2, 2)
        return self._as_reported(matrices, totals)

    def _select(self, totals: Totals, labels: Data, pos_label: Label, average: Any) -> _Selection:
        classes, counts = totals.classes, totals.counts[:3]
        if average == "binary":
            if labels is not None:
                check_sequence("labels", labels)
            if self.multilabel or len(classes) > 2:
                kind = "multilabel" if self.multilabel else "multiclass"
                raise ValueError(
                    f"the labels are {kind}, so average='binary' does not apply; "
                    "choose 'micro', 'macro', 'weighted' or None"
                )
            if pos_label in classes:
                return _unpack(counts[..., classes.index(pos_label)]), None
            check_pos_label(classes, pos_label)
            return _unpack(counts[..., 0] * 0), None
        if pos_label not in (None, 1):
            warn(f"pos_label={pos_label!r} has no effect unless average='binary'; use labels")
        if average == "samples":
            if not self.multilabel:
                raise ValueError("average='samples' needs multilabel input")
            return self._outcomes(None if labels is None else self._columns(labels, len(classes)))
        counts = self._pick(classes, counts, labels)
        if average == "micro":
            return _unpack(total(counts)), None
        if average == "weighted":
            return counts, counts[0] + counts[1]
        if self._stacked and labels is None and not self.multilabel:
            # A class that one entry of the stack lacks plays no part in that entry's mean.
            return counts, self._occurring(totals)
        return counts, np.ones(counts.shape[-1])

    def _average(
        self, name: str | None, fraction: Fraction, selection: _Selection, average: Any, zero: Any
    ) -> Value:
        """One ratio, averaged. An undefined value warns under `name`, if there is one."""
        counts, weights = selection
        numerator, denominator = fraction(*counts)
        undefined, by_default = denominator == 0, isinstance(zero, str)
        is_mean = weights is not None and average is not None
        if by_default and self._undefined_is_nan and not is_mean:
            return divide(numerator, denominator)
        values = divide(numerator, denominator, 0.0 if by_default else float(zero))
        if self._stacked and is_mean:
            if by_default and self._undefined_is_nan and average != "samples":
                # A mean of nothing but stand-ins is itself undefined.
                weights = weights * ~undefined.all(-1, keepdims=True)
            undefined = undefined & (weights != 0)
        if by_default and name and anywhere(undefined):
            things = "labels" if average == "samples" else "rows"
            lacking = f"{_LACKING.get(name, 'true or predicted')} {things}"
            warn_undefined(
                f"{name} is undefined where there are no {lacking}, and counts as 0; "
                "zero_division sets another value"
            )
        if not is_mean:
            return plain(values)
        counted = ~np.isnan(values)
        weights = weights * counted
        weightless = total(weights) == 0
        if anywhere(weightless):
            fallback = counted & (not self._undefined_is_nan)
            weights = np.where(np.asarray(weightless)[..., None], fallback, weights)
        return plain(weighted_mean(values, weights))

    def _ratio(
        self, name: str, fraction: Fraction, labels: Data, pos_label: Label, average: Any, zero: Any
    ) -> Value:
        _check_ratio_options(pos_label, average, zero)
        selection = self._select(self._totals(), labels, pos_label, average)
        return self._average(name, fraction, selection, average, zero)

    def precision_score(
        self,
        *,
        labels: Data = None,
        pos_label: Label = 1,
        average: str | None = "binary",
        zero_division: str | float = "warn",
    ) -> Value:
        """tp / (tp + fp)."""
        return self._ratio(
            "precision", precision_fraction, labels, pos_label, average, zero_division
        )

    def recall_score(
        self,
        *,
        labels: Data = None,
        pos_label: Label = 1,
        average: str | None = "binary",
        zero_division: str | float = "warn",
    ) -> Value:
        """tp / (tp + fn)."""
        return self._ratio("recall", recall_fraction, labels, pos_label, average, zero_division)

    def f1_score(
        self,
        *,
        labels: Data = None,
        pos_label: Label = 1,
        average: str | None = "binary",
        zero_division: str | float = "warn",
    ) -> Value:
        """2 tp / (2 tp + fp + fn)."""
        return self._ratio("f-score", _F1, labels, pos_label, average, zero_division)

    def fbeta_score(
        self,
        *,
        beta: float,
        labels: Data = None,
        pos_label: Label = 1,
        average: str | None = "binary",
        zero_division: str | float = "warn",
    ) -> Value:
        """The harmonic mean of precision and recall, with recall `beta` times as important."""
        check_real("beta", beta, 0, math.inf)
        return self._ratio("f-score", f_fraction(beta), labels, pos_label, average, zero_division)

    def jaccard_score(
        self,
        *,
        labels: Data = None,
        pos_label: Label = 1,
        average: str | None = "binary",
        zero_division: str | float = "warn",
    ) -> Value:
        """tp / (tp + fp + fn), also known as intersection over union."""
        check_zero_division(zero_division, allow_nan=False)
        return self._ratio("jaccard", jaccard_fraction, labels, pos_label, average, zero_division)

    def precision_recall_fscore_support(
        self,
        *,
        beta: float = 1.0,
        labels: Data = None,
        pos_label: Label = 1,
        average: str | None = None,
        warn_for: Collection[str] = ("precision", "recall", "f-score"),
        zero_division: str | float = "warn",
    ) -> tuple[Value, Value, Value, Array | None]:
        """Precision, recall, F-score and, unless averaged, the true rows of each class."""
        check_real("beta", beta, 0, math.inf)
        _check_ratio_options(pos_label, average, zero_division)
        if not isinstance(warn_for, (list, tuple, set)):
            raise invalid_parameter("warn_for", "a list, tuple or set", warn_for)
        totals = self._totals()
        selection = self._select(totals, labels, pos_label, average)
        ratios = self._three_ratios(selection, average, zero_division, beta, warn_for)
        support = None if average else self._as_reported(selection[0][:2].sum(0), totals)
        return ratios[0], ratios[1], ratios[2], support

    def _three_ratios(
        self,
        selection: _Selection,
        average: Any,
        zero: Any,
        beta: float = 1,
        warn_for: Collection[str] = ("precision", "recall", "f-score"),
    ) -> list[Value]:
        fractions = {
            "precision": precision_fraction,
            "recall": recall_fraction,
            "f-score": f_fraction(beta),
        }
        return [
            self._average(name if name in warn_for else None, fraction, selection, average, zero)
            for name, fraction in fractions.items()
        ]

    def classification_report(
        self,
        *,
        labels: Data = None,
        target_names: Data = None,
        digits: int = 2,
        output_dict: bool = False,
        zero_division: str | float = "warn",
    ) -> Any:
        """Precision, recall, F1 and support per class and on average, as text or a dict."""
        check_integer("digits", digits, 0)
        check_flag("output_dict", output_dict)
        check_zero_division(zero_division)
        totals = self._totals()
        listed = (
            shown_labels(totals.classes, self._label_kind())
            if labels is None
            else label_list(labels)
        )
        names = row_names(listed, target_names, labels_given=labels is not None)
        selection = self._select(totals, labels, None, None)
        support = self._as_reported(selection[0][:2].sum(0), totals)
        per_class = [*self._three_ratios(selection, None, zero_division), support]
        is_accuracy = not self.multilabel and (labels is None or set(listed) >= set(totals.classes))
        summary = {}
        for average in ("micro", "macro", "weighted", "samples")[: 3 + self.multilabel]:
            title = "accuracy" if average == "micro" and is_accuracy else f"{average} avg"
            selection = self._select(totals, labels, None, average)
            summary[title] = [
                *self._three_ratios(selection, average, zero_division),
                total(support).item(),
            ]
        rows = list(zip(names, *(values.tolist() for values in per_class), strict=False))
        return (
            report_dict(rows, summary) if output_dict else report_text(rows, summary, digits, names)
        )

    def _class_totals(self, metric: str) -> Totals:
        self._refuse_multilabel(metric)
        totals = self._totals()
        self._warn_if_one_class(totals.classes)
        return totals

    def balanced_accuracy_score(self, *, adjusted: bool = False) -> Value:
        """The mean recall of the true classes."""
        check_flag("adjusted", adjusted)
        hits, support = recall_fraction(*self._class_totals("balanced_accuracy_score").counts)
        present = support != 0
        if not self._stacked and not present.all():
            warn("y_pred has classes that y_true lacks; they have no recall and are left out")
        classes = total(present)
        score = divide(total(divide(hits, support, 0.0)), classes)
        if adjusted:
            # With one class, chance is a perfect score and nothing is left to scale by.
            lone = where(score == 1, math.nan, math.nan if self._undefined_is_nan else -math.inf)
            score = divide(score * classes - 1, classes - 1, lone)
        return plain(score)

    def matthews_corrcoef(self) -> Value:
        """The correlation between true and predicted classes; 0 if either is constant."""
        covariance, spread = _agreement.correlation(self._class_totals("matthews_corrcoef"))
        return plain(divide(covariance, spread, math.nan if self._undefined_is_nan else 0.0))

    def cohen_kappa_score(
        self,
        *,
        labels: Data = None,
        weights: str | None = None,
        replace_undefined_by: float = math.nan,
    ) -> Value:
        """Agreement beyond what chance would give."""
        check_choice("weights", weights, ("linear", "quadratic", None))
        if not is_nan(replace_undefined_by):
            check_real("replace_undefined_by", replace_undefined_by, -1, 1)
        self._refuse_multilabel("cohen_kappa_score")
        cells = None
        if labels is not None or weights is not None:
            cells = (
                self._cells() if labels is None else self._cells().restricted(label_list(labels))
            )
        totals = self._totals() if cells is None else cells.totals()
        self._warn_if_one_class(totals.classes)
        has_own_classes = self._stacked and labels is None and weights is not None
        occurring = self._occurring(totals) if has_own_classes else None
        seen, expected = _agreement.disagreement(totals, cells, weights, occurring)
        why = "kappa is undefined when chance alone gives full agreement"
        return plain(
            self._undefined(1 - divide(seen, expected), expected == 0, replace_undefined_by, why)
        )

    def class_likelihood_ratios(
        self, *, labels: Data = None, replace_undefined_by: float | dict[str, float] = math.nan
    ) -> tuple[Value, Value]:
        """LR+ and LR-: how a positive and a negative prediction change the odds."""
        stand_ins = _agreement.likelihood_stand_ins(replace_undefined_by)
        self._refuse_multilabel("class_likelihood_ratios")
        tn, fp, fn, tp = _agreement.two_by_two(self._cells(), labels)
        negatives, positives = tn + fp, tp + fn
        why = "likelihood ratios are undefined without positive rows"
        self._undefined(0.0, positives == 0, math.nan, why)
        ratios = []
        for name, true, false in (("LR+", tp, fp), ("LR-", fn, tn)):
            ratio = divide(divide(true, positives), divide(false, negatives))
            why = f"{name} is undefined when no negative row gets that prediction"
            ratios.append(plain(self._undefined(ratio, false == 0, stand_ins[name], why)))
        return ratios[0], ratios[1]


def _unpack(counts: Array) -> Any:
    """Three single counts as Python numbers, whose arithmetic is quicker; a stack as it is."""
    return counts.tolist() if counts.ndim == 1 else counts


def _check_ratio_options(pos_label: Label, average: Any, zero_division: Any) -> None:
    check_label("pos_label", pos_label)
    check_choice("average", average, _AVERAGES)
    check_zero_division(zero_division)
