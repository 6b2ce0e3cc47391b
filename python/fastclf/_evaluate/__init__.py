"""`evaluate`: one report from arrays, frames, streams, files or a Dask cluster.

Every source is cut into batches. A batch adds to a `Summary`, and hands its scores on to be
ranked: at once if they fit in memory, else range by range. The rest is imported on first use.
"""

from __future__ import annotations

from fastclf._evaluate.report import Report
from fastclf._types import Data, Label


def evaluate(
    y_true: Data,
    y_pred: Data = None,
    y_score: Data = None,
    *,
    sample_weight: Data = None,
    groups: Data = None,
    pos_label: Label = None,
    threshold: float | None = None,
    labels: Data = None,
    level: float = 0.95,
    data: Data = None,
    memory_limit: int | str | None = None,
) -> Report:
    """The usual metrics of a classifier, with intervals, as a `Report` to print or plot.

    Parameters
    ----------
    y_true, y_pred
        The true and the predicted label of each row.
    y_score
        The score of the positive class, or a column for each of three or more classes. Losses and
        calibration are reported if the scores are probabilities.
    sample_weight
        A weight per row, not negative. Weighted reports have no intervals.
    groups
        A label per row, for a table of metrics by group.
    pos_label
        The positive one of two classes. Scores need it unless the labels are 0/1, -1/1 or boolean.
    threshold
        In place of `y_pred`, predict positive where `y_score >= threshold`. It is 0.5 for
        probabilities; other scores have no default.
    labels
        The class of each column of scores. By default, the sorted classes of `y_true`.
    level
        The share of such intervals that should cover the true value.
    data
        A pandas, polars or Dask frame, an Arrow stream, or a path, glob or list of Parquet, CSV,
        TSV or JSON Lines files. The first five arguments are then names of its columns.
    memory_limit
        Bytes, or a size such as "500MB". Scores beyond it are ranked through a temporary file, just
        as exactly. For files and streams the default is 256 MB; arrays and frames have none.
        It is ignored on Dask, whose workers have limits of their own.

    Examples
    --------
    >>> report = evaluate([0, 0, 1, 1, 1], y_score=[0.2, 0.6, 0.6, 0.7, 0.9])
    >>> report.to_dict()["accuracy_score"], round(report.to_dict()["roc_auc_score"], 3)
    (0.8, 0.917)
    """
    from fastclf._evaluate.batches import Arguments
    from fastclf._evaluate.driver import run
    from fastclf._evaluate.plan import Plan

    arguments = Arguments(y_true, y_pred, y_score, sample_weight, groups)
    return run(
        arguments, Plan.of(arguments, pos_label, threshold, labels, level), data, memory_limit
    )
