"""`ScoreCounts`: scored rows that grow batch by batch, and every metric of their ranking."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from fastclf import _calibration, _core
from fastclf._accumulator import Accumulator, checked_label, extended, oldest_first, weight_of
from fastclf._binary import (
    DETAILS,
    PRECISIONS,
    BinaryScores,
    average_precision,
    ks_statistic,
    roc_area,
    roc_wanted,
)
from fastclf._class_areas import average_areas
from fastclf._class_losses import ClassLosses
from fastclf._classes import check_pos_label, describe, label_array, listed_classes, positive_label
from fastclf._containers import as_array
from fastclf._label_counts import LabelCounts, counts_of, occurring
from fastclf._losses import (
    ScoredRows,
    brier_positive,
    hinge_positive,
    warn_if_unsorted,
    warn_of_one_row,
)
from fastclf._options import check_choice, check_flag, check_label, check_real, check_sequence
from fastclf._rows import Rows
from fastclf._score_batches import Scores, WholeRows, batch_of
from fastclf._score_store import Store
from fastclf._stacks import Areas, Wanted
from fastclf._tallies import Cells, binary_cells
from fastclf._thresholds import at_thresholds, best_cut
from fastclf._types import Array, Data, Label, Value

#: From the classes and a method's `pos_label` to the positive class.
_Rule = Callable[[list[Label], Label], Label]


def _greater(classes: list[Label], pos_label: Label) -> Label:
    return classes[-1] if pos_label is None else pos_label


def _one(classes: list[Label], pos_label: Label) -> Label:
    return 1 if pos_label is None else pos_label


class Threshold(NamedTuple):
    """The result of `ScoreCounts.best_threshold`."""

    #: Predict positive where `score >= threshold`. Infinite if predicting none is best.
    threshold: float
    #: The metric there, or the total cost.
    value: float
    counts: LabelCounts


class ScoreCounts(Accumulator[Scores]):
    """Scores with their true labels, kept exactly. The ranking metrics and losses are methods.

    Any split of the rows into `update` calls or added objects gives the one-shot answer. When
    scores repeat, memory follows the number of distinct ones.

    Parameters
    ----------
    y_true, y_score, sample_weight
        A first batch, as for `update`.
    pos_label
        The positive class, against all others. Without it there may be two classes, and each
        method picks the positive one as the function of its name does. It must occur, or be
        among `labels`.
    ignore_label
        Rows with this true label are left out.
    labels
        The class of each column of multiclass scores, sorted. Without it, every class must
        occur, and rows may be kept whole until they all have.

    Examples
    --------
    >>> scores = ScoreCounts([0, 0], [0.2, 0.6]) + ScoreCounts([1, 1], [0.6, 0.9])
    >>> scores.roc_auc_score(), scores.at(0.7).recall_score()
    (0.875, 0.5)
    """

    # Pickles then name the public path, which outlives any change of layout.
    __module__ = "fastclf"

    def __init__(
        self,
        y_true: Data = None,
        y_score: Data = None,
        sample_weight: Data = None,
        pos_label: Label = None,
        *,
        ignore_label: Label = None,
        labels: Data = None,
    ) -> None:
        if pos_label is not None and checked_label("pos_label", pos_label) == ignore_label:
            raise ValueError(f"pos_label and ignore_label are both {pos_label!r}")
        self._start(
            Scores(),
            pos_label=checked_label("pos_label", pos_label),
            ignore_label=checked_label("ignore_label", ignore_label),
            labels=None if labels is None else listed_classes(labels, None, "y_score"),
        )
        if pos_label is not None and labels is not None:
            _check_among(self._settings["pos_label"], self._settings["labels"])
        if not (y_true is None and y_score is None and sample_weight is None):
            self.update(y_true, y_score, sample_weight)

    def update(self, y_true: Data, y_score: Data, sample_weight: Data = None) -> Self:
        """Add one batch: labels and scores of one shape, or scores with a last axis of classes."""
        return self._add(batch_of(y_true, y_score, sample_weight, **self._settings))

    def _joined(self, first: Scores, second: Scores) -> Scores:
        return first.joined(second)

    def _dealt(self) -> Scores:
        with self._lock:
            self._state = state = self._state.dealt()
        return state

    def _listing(self, labels: Data, *, any_order: bool = False) -> Self:
        """These scores, with a method's `labels` as their classes."""
        if labels is None or not self._state.width:
            return self
        listed, own = self + 0, self._settings["pos_label"]
        classes = listed_classes(labels, None, "y_score", any_order=any_order)
        if own is None:
            listed._state = self._dealt().with_labels(classes)
        elif own in classes:
            listed._state = listed._state._replace(others=None)
        return listed

    def _labels_of_columns(self, labels: Data) -> Data:
        """`labels`, for a metric whose function ignores them with a single column of scores."""
        check_sequence("labels", labels)
        return labels if self._state.width > 1 or self._settings["pos_label"] is not None else None

    def _counted(self) -> Scores:
        state = self._dealt()
        if not state.width:
            raise ValueError("no rows have been counted yet")
        if state.width > 1 and len(state.classes) < state.width:
            raise ValueError(
                f"y_score has {state.width} columns but only the classes {describe(state.classes)} "
                "have occurred; pass labels, the class of every column"
            )
        return state

    def _binary(self, pos_label: Label, rule: _Rule = positive_label) -> BinaryScores:
        check_label("pos_label", pos_label)
        state, own = self._counted(), self._settings["pos_label"]
        if state.width > 1:
            if pos_label not in state.classes:
                raise ValueError(
                    f"this needs one class against the rest: "
                    f"pass pos_label, one of {describe(state.classes)}"
                )
            return state.stores[state.classes.index(pos_label)].binary()
        if own is not None:
            if pos_label not in (None, own):
                raise ValueError(f"these scores were counted with pos_label={own!r}")
            if state.others is not None and len(state.others) > 1:
                raise ValueError(
                    f"pos_label={own!r} is none of the classes so far, such as "
                    f"{describe(state.others)}; if it is right, create the ScoreCounts with labels"
                )
            return state.stores[0].binary()
        positive = rule(state.classes, pos_label)
        check_pos_label(state.classes, positive)
        return state.stores[0].binary(
            state.classes.index(positive) if positive in state.classes else None
        )

    def _area(
        self,
        wanted: Wanted,
        formula: Callable[[Areas], Value],
        average: str | None,
        pos_label: Label,
        rule: _Rule,
    ) -> Value:
        check_choice("average", average, ("macro", "micro", "weighted", None))
        state = self._counted()
        if state.width == 1 or pos_label is not None:
            return formula(self._binary(pos_label, rule).areas(wanted))
        if state.width == 2 and average == "macro":
            # A binary problem, as from `predict_proba`: its area is that of the positive class.
            return formula(self._binary(rule(state.classes, None)).areas(wanted))
        if average == "micro":
            return formula(reduce(Store.joined, state.stores).binary().areas(wanted))
        areas = [store.binary().areas(wanted) for store in state.stores]
        return average_areas(areas, formula, average)

    def roc_auc_score(
        self,
        *,
        average: str | None = "macro",
        max_fpr: float | None = None,
        multi_class: str = "ovr",
        labels: Data = None,
    ) -> Value:
        """The area under the ROC curve. Multiclass scores go one class against the rest."""
        check_choice(
            "multi_class",
            multi_class,
            ("ovr",) if self._state.width > 1 else ("ovr", "ovo", "raise"),
        )
        if max_fpr is not None:
            check_real("max_fpr", max_fpr, 0, 1, "(]")
        return self._listing(self._labels_of_columns(labels))._area(
            roc_wanted(max_fpr), lambda areas: roc_area(areas, max_fpr), average, None, _greater
        )

    def average_precision_score(
        self, *, average: str | None = "macro", pos_label: Label = None
    ) -> Value:
        """The mean precision at the positives' scores."""
        return self._area(PRECISIONS, average_precision, average, pos_label, _one)

    def ks_statistic(self, *, pos_label: Label = None) -> float:
        """The largest gap between the two classes' distributions of scores, either way."""
        return ks_statistic(self._binary(pos_label, _greater).areas(DETAILS))

    def roc_curve(
        self, *, pos_label: Label = None, drop_intermediate: bool = True
    ) -> tuple[Array, Array, Array]:
        """`fpr, tpr, thresholds`."""
        return self._binary(pos_label).roc_curve(drop_intermediate)

    def precision_recall_curve(
        self, *, pos_label: Label = None, drop_intermediate: bool = False
    ) -> tuple[Array, Array, Array]:
        """`precision, recall, thresholds`."""
        return self._binary(pos_label).precision_recall_curve(drop_intermediate)

    def det_curve(
        self, *, pos_label: Label = None, drop_intermediate: bool = False
    ) -> tuple[Array, Array, Array]:
        """`fpr, fnr, thresholds`."""
        curve = self._binary(pos_label).det_curve(drop_intermediate)
        if not len(curve[0]) or np.isnan(curve[0][0] + curve[1][0]):
            raise ValueError("a DET curve needs both classes")
        return curve

    def confusion_matrix_at_thresholds(
        self, *, pos_label: Label = None
    ) -> tuple[Array, Array, Array, Array, Array]:
        """`tn, fp, fn, tp, thresholds`."""
        return self._binary(pos_label).confusion_matrix_at_thresholds()

    def metric_at_thresholds(
        self,
        metric_func: Callable[..., Any],
        *,
        pos_label: Label = None,
        metric_params: dict[str, Any] | None = None,
    ) -> tuple[Array, Array]:
        """A metric at each distinct score, and those scores. The positive class is called 1."""
        rows = self._binary(pos_label)
        flags = _core.checked_rows(*rows[:3])
        return at_thresholds(
            flags,
            rows.scores,
            rows.weights,
            metric_func,
            metric_params,
            weights_are_counts=rows.weights_are_counts,
        )

    def at(self, threshold: float, *, pos_label: Label = None) -> LabelCounts:
        """The counts of `score >= threshold`, as NumPy compares. The positive class is called 1."""
        check_real("threshold", threshold, -math.inf, math.inf)
        rows = self._binary(pos_label)
        with np.errstate(over="ignore"):
            predicted = as_array(rows.scores, "y_score") >= threshold
        cells = Cells(*_core.count_cells(_core.checked_rows(*rows[:3]), predicted, rows.weights))
        return _label_counts(cells, rows)

    def best_threshold(
        self,
        metric: Callable[..., Any] | None = None,
        *,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        pos_label: Label = None,
        **options: Any,
    ) -> Threshold:
        """The threshold where a count metric is best, or `cost_fp * fp + cost_fn * fn` least.

        Every distinct score is tried, and infinity. Of equally good ones the highest wins.
        `options` go to the metric. It is a `ValueError` if no threshold meets the limits.

        Examples
        --------
        >>> from fastclf import recall_score
        >>> scores = ScoreCounts([0, 1, 0, 1, 1], [0.1, 0.3, 0.5, 0.7, 0.9])
        >>> scores.best_threshold(recall_score, min_precision=0.9).threshold
        0.7
        """
        rows = self._binary(pos_label)
        limits = {"min_precision": min_precision, "min_recall": min_recall, "max_fpr": max_fpr}
        threshold, value, counts = best_cut(rows, metric, (cost_fp, cost_fn), limits, options)
        cells = occurring(binary_cells(counts).keep(counts != 0))
        return Threshold(threshold, value, _label_counts(cells, rows))

    def _scored(self, pos_label: Label, rule: _Rule) -> ScoredRows:
        rows = self._binary(pos_label, rule)
        return ScoredRows(rows.truth, rows.scores, "y_score", rows.weights)

    def _losses(self, labels: Data, pos_label: Label, rule: _Rule) -> ScoredRows | ClassLosses:
        listed = self._listing(labels, any_order=True)
        warn_if_unsorted(labels)
        if listed._state.width > 1:
            return ClassLosses([store.binary() for store in listed._counted().stores])
        return listed._scored(pos_label, rule)

    def _has_one_row(self) -> bool:
        state = self._dealt()
        rows = state.waiting_rows + sum(store.rows for store in state.stores[:1])
        # A row that was folded stands for several.
        lone = rows == 1 and (self.total == 1 or not all(store.counts for store in state.stores))
        if lone:
            warn_of_one_row()
        return lone

    def log_loss(self, *, normalize: bool = True, labels: Data = None) -> Value:
        """The mean negative logarithm of the probability given to the true class."""
        check_flag("normalize", normalize)
        return self._losses(labels, None, _greater_of_two).log_loss().mean(normalize)

    def d2_log_loss_score(self, *, labels: Data = None) -> Value:
        """The share of log loss saved over always predicting the class frequencies."""
        if self._has_one_row():
            return math.nan
        return self._losses(labels, None, _greater_of_two).d2_log_loss()

    def brier_score_loss(
        self, *, pos_label: Label = None, labels: Data = None, scale_by_half: bool | str = "auto"
    ) -> Value:
        """The mean squared distance between probability and outcome."""
        rows = self._losses(self._labels_of_columns(labels), pos_label, brier_positive)
        return rows.brier_score(scale_by_half)

    def d2_brier_score(self, *, pos_label: Label = None, labels: Data = None) -> Value:
        """The share of Brier loss saved over always predicting the class frequencies."""
        if self._has_one_row():
            return math.nan
        return self._losses(self._labels_of_columns(labels), pos_label, brier_positive).d2_brier()

    def hinge_loss(self, *, labels: Data = None) -> Value:
        """The mean amount by which the signed score falls short of 1. For two classes only."""
        if self._state.width > 1:
            raise ValueError(
                "hinge loss needs whole rows, but multiclass scores are kept per class"
            )
        listed = self._listing(labels, any_order=True)
        rows = listed._scored(None, lambda classes, _: hinge_positive(classes))
        return rows.values("hinge").mean()

    def calibration_curve(
        self, *, pos_label: Label = None, n_bins: int = 5, strategy: str = "uniform"
    ) -> tuple[Array, Array]:
        """The share of positives and the mean probability in each bin that is not empty."""
        return _calibration.curve_of(
            _calibration.bin_sums(self._binary(pos_label), "y_score", n_bins, strategy)
        )

    def calibration_error(
        self, *, pos_label: Label = None, n_bins: int = 15, strategy: str = "uniform"
    ) -> Value:
        """The mean gap between probability and frequency."""
        return _calibration.error_of(
            _calibration.bin_sums(self._binary(pos_label), "y_score", n_bins, strategy)
        )

    @property
    def classes(self) -> Array:
        """The classes so far, sorted as the columns of scores are; or `pos_label` alone."""
        own = self._settings["pos_label"]
        return label_array(self._state.classes if own is None else [own], "i")

    @property
    def total(self) -> float:
        """The number of rows so far, or their weight."""
        state = self._state
        parts = [
            *oldest_first(state.waiting),
            *(oldest_first(state.stores[0].parts) if state.stores else ()),
        ]
        size = math.fsum(
            len(part.scores) if part.weights is None else part.weights.sum() for part in parts
        )
        return int(size) if size.is_integer() else size

    def __repr__(self) -> str:
        state = self._state
        classes = [f"classes {describe(state.classes)}"] * bool(state.classes)
        return self._repr(f"total {self.total:,}", *classes)

    def _stored(self) -> dict[str, Any]:
        state = self._dealt()
        return {
            "width": state.width,
            "classes": state.classes,
            "stores": list(map(_stored_rows, state.stores)),
            "waiting": [rows._asdict() for rows in oldest_first(state.waiting)],
            **({} if state.others is None else {"others": state.others}),
        }

    def _restored(self, stored: dict[str, Any]) -> Scores:
        stores = tuple(
            Store.of(Rows(s["positive"], s["scores"], s["weights"]), counts=s["weights_are_counts"])
            for s in stored["stores"]
        )
        waiting = [WholeRows(**rows) for rows in stored["waiting"]]
        size = sum(len(rows.codes) for rows in waiting)
        state = Scores(stored["width"], stored["classes"], stores, extended(None, waiting), size)
        weights = [s["weights"] for s in stored["stores"][:1]] + [rows.weights for rows in waiting]
        dtypes = {scores.dtype for scores in state.score_arrays()}
        return state._replace(
            weight=sum(map(weight_of, weights)),
            dtype=np.result_type(*dtypes) if state.width > 1 else None,
            others=stored.get("others"),
        )


def _stored_rows(store: Store) -> dict[str, Any]:
    positive, scores, weights, _ = store.tidied().whole()
    columns = {"positive": positive, "scores": scores, "weights": weights}
    return {**columns, "weights_are_counts": store.counts}


def _greater_of_two(classes: list[Label], _: Label) -> Label:
    if len(classes) < 2:
        raise ValueError("only one class has occurred; pass labels to list both")
    return classes[1]


def _check_among(pos_label: Label, labels: list[Label]) -> None:
    if pos_label not in labels:
        raise ValueError(f"pos_label={pos_label!r} is not among the labels {describe(labels)}")


def _label_counts(cells: Cells, rows: BinaryScores) -> LabelCounts:
    counts = cells.counts.astype(np.int64 if rows.weights_are_counts else float)
    return counts_of(cells._replace(counts=counts), "i")
