"""Nanoseconds per row for each function, on awkward data of several sizes, slowest first.

python benches/sweep.py --rows 100 10000 1000000 30000000 --threads 1 2 'auc*'
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial

import numpy as np

import fastclf as fc

Case = tuple[str, Callable[[], object]]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def score_shapes(rng, n):
    y, noise = (rng.random(n) < 0.3).astype(np.int64), rng.normal(size=n)
    plain = sigmoid(noise + y)
    yield "ordinary", y, plain
    yield "sorted", y, np.sort(plain)
    yield "reversed", y, np.sort(plain)[::-1].copy()
    yield "sorted-labels", np.sort(y), plain
    yield "constant", y, np.full(n, 0.5)
    yield "saturated", y, sigmoid(25 * (noise + y - 0.5))
    yield "zero-inflated", y, np.where(noise < 0, 0.0, plain)
    clusters = rng.choice([0.1, 0.5, 0.9], n) + noise * 1e-12
    yield "clusters", y, np.where(rng.random(n) < 1e-3, plain, clusters)
    yield "logits", y, 30 * noise + y
    yield "4-decimals", y, plain.round(4)
    order = rng.permutation(n)
    yield "rare", (order <= n // 10_000).astype(np.int64), plain
    yield "99%-positive", (order > n // 100).astype(np.int64), plain
    yield "float32", y.astype(bool), plain.astype(np.float32)
    yield "float16", y.astype(np.uint8), plain.astype(np.float16)
    yield "integers", 2 * y - 1, (plain * 1e6).astype(np.int32)
    yield "text", np.array(["no", "yes"])[y], plain


def label_shapes(rng, n):
    def predicted(y):
        return np.where(rng.random(n) < 0.7, y, rng.permutation(y))

    ten, skewed = rng.integers(0, 10, n), np.minimum(rng.zipf(1.5, n), 2000)
    for name, y in {
        "binary": ten % 2,
        "minus-one": ten % 2 * 2 - 1,
        "ten": ten,
        "skewed": skewed,
        "sparse-ids": rng.integers(-(2**62), 2**62, 100)[rng.integers(0, 100, n)],
        "void": np.where(ten == 9, 255, ten).astype(np.uint8),
        "text": np.array([f"class {k}" for k in range(10)])[ten],
        "long-text": np.array([f"a rather long class name {k}" for k in range(10)])[ten],
    }.items():
        yield name, y, predicted(y)
    yield "runs", np.sort(ten), np.sort(ten)
    yield "mixed", ten.astype(np.int8), predicted(ten).astype(np.float32)
    yield "strided", np.stack([ten, ten], 1)[:, 0], predicted(ten)[::-1]


def cases(rng, n) -> Iterator[Case]:
    w = rng.random(n)
    for shape, y, s in score_shapes(rng, n):
        positive = {"pos_label": "yes"} if shape == "text" else {}
        yield f"auc/{shape}", partial(fc.roc_auc_score, y, s)
        yield f"auc-weighted/{shape}", partial(fc.roc_auc_score, y, s, sample_weight=w)
        yield f"average-precision/{shape}", partial(fc.average_precision_score, y, s, **positive)
        yield f"roc-curve/{shape}", partial(fc.roc_curve, y, s, **positive)
        if shape not in ("logits", "integers"):
            yield f"log-loss/{shape}", partial(fc.log_loss, y, s)
            yield f"calibration/{shape}", partial(fc.calibration_curve, y, s, **positive)
    for shape, y, p in label_shapes(rng, n):
        yield f"matrix/{shape}", partial(fc.confusion_matrix, y, p)
        yield f"matrix-weighted/{shape}", partial(fc.confusion_matrix, y, p, sample_weight=w)
        yield f"f1/{shape}", partial(fc.f1_score, y, p, average="macro")
        yield f"label-counts/{shape}", partial(fc.LabelCounts, y, p)
    yield from derived_cases(rng, n, w)
    yield from matrix_cases(rng, max(n // 10, 50))


def derived_cases(rng, n, w) -> Iterator[Case]:
    _, y, s = next(score_shapes(rng, n))
    p, other, scores = (s > 0.6).astype(np.int64), s + w / 10, fc.ScoreCounts(y, s)
    yield "derived/score-counts", partial(fc.ScoreCounts, y, s)
    yield "derived/at", partial(scores.at, 0.5)
    yield "derived/ks", scores.ks_statistic
    yield "derived/best-threshold", partial(scores.best_threshold, fc.f1_score)
    yield "derived/metric-at-thresholds", partial(fc.metric_at_thresholds, y, s, fc.f1_score)
    yield "derived/partial-auc", partial(fc.roc_auc_score, y, s, max_fpr=0.1)
    yield "derived/equal-mass-bins", partial(fc.calibration_error, y, s, strategy="quantile")
    yield "derived/delong", partial(fc.confidence_interval, fc.roc_auc_score, y, s)
    yield "derived/paired-delong", partial(fc.compare, fc.roc_auc_score, y, s, other)
    yield "derived/mcnemar", partial(fc.compare, fc.accuracy_score, y, p, p[::-1])
    yield "derived/evaluate", partial(fc.evaluate, y, y_pred=p, y_score=s)
    for name, size in (("few", 5), ("many", n // 10)):
        by_group = partial(fc.by_group, groups=rng.integers(0, size, n))
        yield f"groups/{name}-auc", partial(by_group, fc.roc_auc_score, y, s)
        yield f"groups/{name}-f1", partial(by_group, fc.f1_score, y, p)
        yield f"groups/{name}-log-loss", partial(by_group, fc.log_loss, y, s)
    ids = rng.integers(0, n // 10, n)
    scattered, text = rng.integers(0, 2**62, n // 10)[ids], np.arange(n // 10).astype("U9")[ids]
    yield "groups/many-scattered-f1", partial(fc.by_group, fc.f1_score, y, p, groups=scattered)
    yield "groups/many-text-f1", partial(fc.by_group, fc.f1_score, y, p, groups=text)
    yield "f1/many-scattered", partial(fc.f1_score, scattered, scattered[::-1], average="macro")


def matrix_cases(rng, n) -> Iterator[Case]:
    """Ten columns, so these count a cell as a row."""
    y, s = rng.permutation(n) % 10, rng.dirichlet(np.ones(10), n)
    marks, claims, w = rng.random((n, 10)) < 0.3, s > 0.1, rng.random(n)
    for mode in ("ovr", "ovo"):
        yield f"cells/auc-{mode}", partial(fc.roc_auc_score, y, s, multi_class=mode)
    for metric in (fc.log_loss, fc.brier_score_loss, fc.hinge_loss, fc.top_k_accuracy_score):
        yield f"cells/{metric.__name__}", partial(metric, y, s)
    yield "cells/log_loss-fortran", partial(fc.log_loss, y, np.asfortranarray(s))
    for metric in (fc.coverage_error, fc.label_ranking_loss, fc.ndcg_score):
        yield f"cells/{metric.__name__}", partial(metric, marks, s)
    for average in ("macro", "micro", "samples"):
        yield f"cells/auc-{average}", partial(fc.roc_auc_score, marks, s, average=average)
        yield f"cells/f1-{average}", partial(fc.f1_score, marks, claims, average=average)
    yield "cells/f1-weights", partial(fc.f1_score, marks, claims, average=None, sample_weight=w)


def best_seconds(call, budget):
    """The fastest of at least two runs, so that first-touch page faults do not count."""
    times = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--threads", type=int, nargs="+", default=[fc.get_num_threads()])
    parser.add_argument("--budget", type=float, default=0.02, help="seconds per measurement")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    table = {}
    for rows in options.rows:
        for name, call in cases(np.random.default_rng(0), rows):
            if any(fnmatch(name, pattern) for pattern in options.patterns):
                for threads in options.threads:
                    fc.set_num_threads(threads)
                    table.setdefault(name, []).append(best_seconds(call, options.budget) / rows)
    titles = (f"{rows}/{threads}" for rows in options.rows for threads in options.threads)
    print(f"{'ns per row; rows/threads':34}" + "".join(f"{title:>12}" for title in titles))
    for name, times in sorted(table.items(), key=lambda item: -item[1][-1]):
        print(f"{name:34}" + "".join(f"{seconds * 1e9:12.2f}" for seconds in times))


if __name__ == "__main__":
    main()
