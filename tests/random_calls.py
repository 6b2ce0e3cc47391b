"""Small random calls of every drop-in function, with any mix of options, valid or not."""

import inspect
import math

import numpy as np
import scipy.sparse

import fastclf
from registry import COUNT_METRICS, CURVES, ROW_RANKINGS

ALPHABETS = [
    np.array([0, 1, 2, 3, 4]),
    np.array([1, 0, 2, 3, 4], np.uint8),
    np.array([0.0, 1.0, 2.0, 5.0, -3.0], np.float32),
    np.array([-1, 1, 0, 7, -9], np.int16),
    np.array([1, 2, 3, 10**12, -(10**15)]),
    np.array([5, 3, 70_000, 9, 1], np.int32),
    np.array(["a", "B", "10", "9", "a label of more than sixteen bytes"]),
    np.array([False, True]),
]
AVERAGES = ["macro", "micro", "weighted", "samples", None]
OPTIONS = {
    "adjusted": [True],
    "beta": [0, 0.5, 1, 2.0, math.inf],
    "digits": [0, 4, 15],
    "drop_intermediate": [True, False],
    "k": [1, 1, 2, 3, 7],
    "log_base": [10, 0.5, math.e],
    "max_fpr": [None, None, 0.1, 0.5, 1 / 3, 1],
    "multi_class": ["ovr", "ovr", "ovo"],
    "n_bins": [1, 2, 3, 10, 100],
    "output_dict": [True],
    "samplewise": [True, False],
    "scale_by_half": [True, False],
    "strategy": ["quantile"],
    "warn_for": [(), ("precision",), ["recall", "f-score"]],
    "weights": ["linear", "quadratic"],
    "zero_division": [0, 1, 1.0, math.nan],
}


class Draw:
    def __init__(self, name, seed):
        self.name, self.rng = name, np.random.default_rng(seed)
        self.rows = self.pick([1, 2, 3, 5, 8, 8, 20, 20, 60])
        self.alphabet = self.pick(ALPHABETS + ALPHABETS[:1] * 3)
        self.classes = self.alphabet[: self.pick([1, 2, 2, 2, 3, 3, 5])]
        self.width = self.pick([2, 3, 6])

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def labels(self):
        return self.rng.choice(self.classes, self.rows)

    def marks(self):
        marks = self.rng.random((self.rows, self.width)) < self.pick([0.1, 0.5, 0.5, 0.9])
        return marks.astype(self.pick([bool, np.int64, np.float64, np.int32]))

    def maybe_sparse(self, matrix):
        forms = [scipy.sparse.csr_array, scipy.sparse.csc_matrix, scipy.sparse.coo_array]
        return self.pick(forms)(matrix) if self.chance(0.2) else matrix

    def scores(self, *width):
        scores = self.rng.normal(size=(self.rows, *width))
        return self.pick([scores, scores.round(), scores.round().astype(int), 1 / (1 + scores**2)])

    def probabilities(self, *width):
        values = self.rng.random((self.rows, *width))
        values = self.pick([values, (values * 4).round() / 4, (values * 10).round() / 10])
        if not width or self.chance(0.05):
            return values
        values[:, 0] += values.sum(1) == 0
        return values / values.sum(1, keepdims=True)

    def data(self):
        name, columns = self.name, (len(self.classes),)
        if name in COUNT_METRICS:
            if self.chance(0.3):
                self.classes = self.alphabet = np.arange(self.width)
                return self.maybe_sparse(self.marks()), self.maybe_sparse(self.marks())
            true = self.labels()
            return true, np.where(self.rng.random(self.rows) < 0.4, true, self.labels())
        if name == "auc":
            return np.sort(self.scores())[:: self.pick([1, -1])], self.scores()
        if name in ("dcg_score", "ndcg_score"):
            return np.abs(self.scores(self.width)), self.scores(self.width)
        if name in ROW_RANKINGS:
            return self.maybe_sparse(self.marks()), self.scores(self.width)
        if name == "metric_at_thresholds":
            return self.rng.integers(2, size=self.rows), self.scores()
        if name in CURVES:
            return self.labels(), self.scores()
        if name == "calibration_curve":
            return self.labels(), self.probabilities()
        values = self.probabilities
        if name in ("hinge_loss", "top_k_accuracy_score", "average_precision_score"):
            values = self.scores
        elif name != "roc_auc_score" and self.chance(0.1):
            return np.eye(self.width)[self.rng.integers(self.width, size=self.rows)], values(
                self.width
            )
        if name in ("roc_auc_score", "average_precision_score") and self.chance(0.3):
            return self.marks(), self.scores(self.width)
        return self.labels(), values(*(() if columns[0] < 3 and self.chance(0.8) else columns))

    def weights(self):
        # Eighths add up exactly, so which points of a curve are dropped is not down to rounding.
        whole = self.rng.integers(self.pick([0, 1, 1, -1]), 9, self.rows)
        return self.pick([whole, whole / 8, (whole / 8).tolist()])

    def option(self, option):
        name = self.name
        if option == "sample_weight":
            return self.weights()
        if option == "labels":
            if name in COUNT_METRICS:
                size = self.rng.integers(1, len(self.alphabet) + 1)
                return self.rng.choice(self.alphabet, size, replace=self.chance(0.1)).tolist()
            return self.pick([np.sort(self.classes)] * 4 + [self.classes, np.sort(self.alphabet)])
        if option == "pos_label":
            return self.pick([*self.classes, *self.classes, self.alphabet[-1]]).item()
        if option == "average":
            return self.pick(AVERAGES)
        if option == "normalize":
            return self.pick(["true", "pred", "all"]) if name == "confusion_matrix" else False
        if option == "replace_undefined_by":
            return self.pick([1.0, 0.5 if name == "cohen_kappa_score" else {"LR+": 2, "LR-": 0}])
        if option == "target_names":
            return [f"the class called {label}" for label in self.classes]
        return self.pick(OPTIONS[option])

    def options(self):
        likely = {"average": 0.75, "multi_class": 0.9, "beta": 1, "pos_label": 0.4}
        fixed = ("metric_func", "metric_params", "ignore_ties", "y_pred")
        names = list(inspect.signature(getattr(fastclf, self.name)).parameters)[2:]
        drawn = (
            name for name in names if name not in fixed and self.chance(likely.get(name, 0.35))
        )
        return {name: self.option(name) for name in drawn}


def random_call(name, seed):
    """The two data arguments and the options."""
    draw = Draw(name, seed)
    return draw.data(), draw.options()
