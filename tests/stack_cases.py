"""Every metric that groups and resamples take, with each of its averages and kinds of input."""

from functools import partial

import numpy as np

import fastclf as f

RATIOS = [f.precision_score, f.recall_score, f.f1_score, f.jaccard_score]
MATCHES = [f.accuracy_score, f.hamming_loss, partial(f.zero_one_loss, normalize=False)]
AGREEMENT = [
    f.matthews_corrcoef,
    f.balanced_accuracy_score,
    partial(f.balanced_accuracy_score, adjusted=True),
    *(partial(f.cohen_kappa_score, weights=how) for how in (None, "linear", "quadratic")),
]
LOSSES = [f.log_loss, f.brier_score_loss, f.d2_log_loss_score, f.d2_brier_score]
CALIBRATION = partial(f.calibration_error, n_bins=4)
MEANS = ("micro", "macro", "weighted", None)


def averaged(metrics, averages, **options):
    return [partial(metric, average=how, **options) for metric in metrics for how in averages]


#: The metrics for each kind of input.
METRICS = {
    "binary": [
        *RATIOS,
        *MATCHES,
        *AGREEMENT,
        f.class_likelihood_ratios,
        partial(f.fbeta_score, beta=0.5, pos_label=0),
    ],
    "text": [
        *averaged(RATIOS, MEANS),
        *averaged(RATIOS, MEANS, labels=["c", "a", "absent"], zero_division=1),
        *MATCHES,
        *AGREEMENT,
        partial(f.cohen_kappa_score, labels=["c", "a", "b"], weights="linear"),
    ],
    "multilabel": [*averaged(RATIOS, (*MEANS, "samples"), zero_division=0), *MATCHES],
    "scores": [
        f.roc_auc_score,
        partial(f.roc_auc_score, max_fpr=0.4),
        f.average_precision_score,
        partial(f.average_precision_score, pos_label=0),
        *LOSSES,
        f.hinge_loss,
        partial(f.top_k_accuracy_score, k=1),
        CALIBRATION,
    ],
    "class scores": [
        *averaged([f.roc_auc_score], MEANS, multi_class="ovr"),
        *averaged([f.roc_auc_score], ("macro", "weighted"), multi_class="ovo"),
        *averaged([f.average_precision_score], MEANS),
        *LOSSES,
        f.hinge_loss,
        f.top_k_accuracy_score,
        CALIBRATION,
    ],
    "label scores": [
        *averaged([f.roc_auc_score, f.average_precision_score], (*MEANS, "samples")),
        f.coverage_error,
        f.label_ranking_loss,
        f.label_ranking_average_precision_score,
        f.dcg_score,
        partial(f.ndcg_score, k=2),
    ],
}


def data(kind, rng, rows):
    """Truth and predictions, with ties among the scores."""
    y, p = rng.integers(0, 2 if kind in ("binary", "scores") else 3, (2, rows))
    marks = rng.permuted(np.tile([1, 0, 0], (rows, 1)), axis=1)
    probabilities = rng.multinomial(13, [1 / 3] * 3, rows) / 16 + 1 / 16
    return {
        "binary": (y, p),
        "text": (np.array(list("abc"))[y], np.array(list("abc"))[p]),
        "multilabel": rng.random((2, rows, 3)) < 0.4,
        "scores": (y, rng.integers(1, 8, rows) / 8),
        "class scores": (y, probabilities),
        "label scores": (marks, probabilities),
    }[kind]


def with_weights(kind, weights):
    """The metrics of `kind` that take these weights."""
    for metric in METRICS[kind]:
        if weights is None or getattr(metric, "keywords", {}).get("multi_class") != "ovo":
            yield metric
