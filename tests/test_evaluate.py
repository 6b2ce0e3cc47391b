"""`evaluate` on arrays, frames and streams, within and beyond its memory limit, and its report."""

import json
import pickle
import sys
import tempfile
import tracemalloc

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from sklearn import metrics as reference

import fastclf
from fastclf import evaluate
from fastclf._evaluate.runs import Run

matplotlib.use("agg")
SMALL = "1MB"


def binary(rows, seed=0):
    random = np.random.default_rng(seed)
    scores = random.random(rows)
    return (random.random(rows) < scores).astype(np.int64), scores


def multiclass(rows, seed=0):
    random = np.random.default_rng(seed)
    scores = random.dirichlet([1, 1, 1], rows)
    codes = (scores.cumsum(1)[:, :2] < random.random((rows, 1))).sum(1)
    return np.array(["ant", "bee", "cat"])[codes], scores


def stream(columns, rows):
    table = pa.table(columns)
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(rows))


def group_column(report, name):
    return [values[name] for values in report.to_dict()["groups"].values()]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("limit", [None, SMALL])
def test_binary_metrics_match_scikit_learn(weighted, limit):
    true, scores = binary(80_000)
    weights = np.random.default_rng(1).random(len(true)) if weighted else None
    found = evaluate(true, y_score=scores, sample_weight=weights, memory_limit=limit).metrics
    fpr, tpr, _ = reference.roc_curve(true, scores, sample_weight=weights)
    assert found.pop("ks_statistic") == pytest.approx(abs(tpr - fpr).max(), rel=1e-11)
    assert len(found) == 12
    for name, value in found.items():
        metric = getattr(reference, name, fastclf.calibration_error)
        on_scores = name.startswith(("roc", "average", "log", "brier", "calibration"))
        expected = metric(true, scores if on_scores else scores >= 0.5, sample_weight=weights)
        assert value == pytest.approx(expected, rel=1e-11), name


@pytest.mark.parametrize("limit", [None, SMALL])
def test_multiclass_metrics_match_scikit_learn(limit):
    true, scores = multiclass(40_000)
    predicted = np.unique(true)[scores.argmax(1)]
    found = evaluate(true, y_score=scores, memory_limit=limit).to_dict()
    expected = {
        "f1_score": reference.f1_score(true, predicted, average="macro"),
        "roc_auc_score": reference.roc_auc_score(true, scores, multi_class="ovr"),
        "average_precision_score": reference.average_precision_score(true, scores),
        "log_loss": reference.log_loss(true, scores),
        "brier_score_loss": reference.brier_score_loss(true, scores),
        "calibration_error": fastclf.calibration_error(true, scores),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-11)
    assert found["confusion_matrix"] == reference.confusion_matrix(true, predicted).tolist()
    bee = fastclf.roc_auc_score(true == "bee", scores[:, 1])
    assert found["per_class"]["bee"]["roc_auc_score"] == bee


PATTERNS = {
    "distinct": lambda scores: scores,
    "few levels": lambda scores: scores.round(1),
    "many ties": lambda scores: scores.round(4),
    "constant": lambda scores: scores * 0,
    "one huge tie": lambda scores: np.where(abs(scores - 0.5) < 0.4, 0.5, scores),
    "rising": np.sort,
    "signed zeros": lambda scores: (scores - 0.5).round(0),
    "float16": lambda scores: scores.astype(np.float16),
    "boolean": lambda scores: scores > 0.3,
    "huge integers": lambda scores: (scores * 50_000).astype(np.int64) + 2**62,
    "huge floats": lambda scores: (scores - 0.5) * 1.7e308 * 2,
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_ranking_by_range_is_exact(pattern):
    true, scores = binary(300_000)
    scores = PATTERNS[pattern](scores)
    report = evaluate(true, y_score=scores, threshold=0.5, memory_limit=SMALL)
    interval = fastclf.confidence_interval(fastclf.roc_auc_score, true, scores)
    assert report.metrics["roc_auc_score"] == fastclf.roc_auc_score(true, scores)
    assert report.intervals["roc_auc_score"] == interval
    precision = fastclf.average_precision_score(true, scores)
    assert report.metrics["average_precision_score"] == pytest.approx(precision, rel=1e-12)


@pytest.mark.parametrize("pattern", ["distinct", "one huge tie", "constant"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("limit", [None, SMALL])
def test_groups_match_by_group(pattern, weighted, limit):
    true, scores = binary(150_000)
    scores, random = PATTERNS[pattern](scores), np.random.default_rng(2)
    groups = random.zipf(1.2, len(true)) % 9000
    weights = random.integers(0, 3, len(true)) * 1e-180 if weighted else None
    options = {"groups": groups, "sample_weight": weights}
    report = evaluate(true, scores > 0.6, scores, memory_limit=limit, **options)
    for name in ("roc_auc_score", "log_loss", "accuracy_score", "precision_score", "f1_score"):
        model = scores if name in ("roc_auc_score", "log_loss") else scores > 0.6
        expected = fastclf.by_group(getattr(fastclf, name), true, model, **options)
        np.testing.assert_allclose(group_column(report, name), expected.values, rtol=1e-11)
    assert list(report.to_dict()["groups"]) == expected.groups.tolist()
    np.testing.assert_allclose(group_column(report, "support"), expected.support)


def test_very_many_groups():
    true, scores = binary(300_000)
    groups = np.random.default_rng(4).integers(0, 90_000, len(true), np.int32) * 7919
    report = evaluate(true, y_score=scores, groups=groups, memory_limit="8MB")
    expected = fastclf.by_group(fastclf.roc_auc_score, true, scores, groups=groups)
    np.testing.assert_array_equal(group_column(report, "roc_auc_score"), expected.values)


def test_multiclass_groups():
    true, scores = multiclass(3000)
    groups = np.arange(3000) % 2 == 0
    found = evaluate(true, y_score=scores, groups=groups).to_dict()["groups"][True]
    alone = evaluate(true[groups], y_score=scores[groups]).metrics
    assert found.pop("support") == 1500
    assert found == pytest.approx({name: alone[name] for name in found}, rel=1e-12)


@pytest.mark.parametrize("pattern", ["distinct", "one huge tie"])
def test_memory_stays_within_the_limit(pattern):
    true, scores = binary(4_000_000)
    scores = PATTERNS[pattern](scores)
    evaluate(true[:100], y_score=scores[:100])
    tracemalloc.start()
    try:
        evaluate(true, y_score=scores, memory_limit="8MB")
        assert tracemalloc.get_traced_memory()[1] < 8e6
    finally:
        tracemalloc.stop()


def test_temporary_data_is_removed_after_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    true, scores = binary(200_000)
    scores[190_000] = np.nan
    with pytest.raises(ValueError, match=r"y_score has .* at row 190000"):
        evaluate(true, y_score=scores, memory_limit=SMALL)
    assert not list(tmp_path.iterdir())


SOURCES = {
    "dict": dict,
    "pandas": lambda columns: pd.DataFrame(columns).astype({"y": "category"}),
    "polars": pl.DataFrame,
    "table": pa.table,
    "stream": lambda columns: stream(columns, 700),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("limit", [None, SMALL])
def test_every_source_gives_the_same_report(source, limit):
    flags, scores = binary(60_000)
    order = np.argsort(flags, kind="stable")  # so that one class turns up late
    true, scores = np.array(["well", "ill"])[flags[order]], scores[order]
    data = SOURCES[source]({"y": true, "p": scores, "day": np.arange(len(true)) % 3})
    report = evaluate(
        "y", y_score="p", groups="day", pos_label="ill", data=data, memory_limit=limit
    )
    expected = evaluate(true, y_score=scores, groups=np.arange(len(true)) % 3, pos_label="ill")
    assert report.metrics == pytest.approx(expected.metrics, rel=1e-12)
    assert report.intervals == expected.intervals
    assert str(report) == str(expected)
    predicted = np.where(scores >= 0.5, "ill", "well")
    assert (
        report.to_dict()["confusion_matrix"] == reference.confusion_matrix(true, predicted).tolist()
    )


def test_classes_may_turn_up_late_in_a_stream():
    true, scores = multiclass(30_000)
    order = np.argsort(true)
    columns = {"y": true[order], **dict(zip("abc", scores[order].T, strict=True))}
    expected = pytest.approx(evaluate(true, y_score=scores).metrics, rel=1e-12)
    assert evaluate("y", y_score=list("abc"), data=stream(columns, 999)).metrics == expected
    with pytest.raises(ValueError, match="pass labels"):
        evaluate("y", y_score=list("abc"), data=stream(columns, 999), memory_limit=100_000)
    listed = {"y_score": list("cab"), "labels": ["cat", "ant", "bee"], "memory_limit": 100_000}
    assert evaluate("y", data=stream(columns, 999), **listed).metrics == expected


@pytest.mark.parametrize("limit", [None, SMALL])
@pytest.mark.parametrize("predicted", [None, "q"])
@pytest.mark.parametrize(
    "source", [dict, pl.DataFrame, lambda c: pd.DataFrame(c | {"p": list(c["p"])})]
)
def test_one_named_column_may_hold_a_matrix(source, predicted, limit):
    true, scores = multiclass(6000)
    order = np.argsort(true)
    columns = {"y": np.unique(true, return_inverse=True)[1][order], "p": scores[order]}
    columns["q"] = columns["p"].argmax(1)
    found = evaluate("y", predicted, "p", data=source(columns), memory_limit=limit)
    assert found.metrics == pytest.approx(evaluate(true, y_score=scores).metrics, rel=1e-12)
    with pytest.raises(ValueError, match=r"classes \[0, 2\], but there are 3 columns"):
        evaluate("y", predicted, "p", data=source(columns | {"y": columns["y"] // 2 * 2}))


def test_rows_of_scores_must_keep_their_width():
    data = {"y": [0, 1] * 1024, "p": [0.5] * 1024 + [[0.5, 0.25, 0.25]] * 1024}
    with pytest.raises(ValueError, match=r"column 'p' has 3 value.* row 1024; expected 1"):
        evaluate("y", y_score="p", data=data, memory_limit=1000)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, lambda c: stream(c, 30)])
def test_a_frame_of_scores_in_another_order_is_refused(frame):
    true, scores = multiclass(100)
    columns = {"cat": scores[:, 2], "bee": scores[:, 1], "ant": scores[:, 0]}
    with pytest.raises(ValueError, match="another order"):
        evaluate(true, y_score=frame(columns))
    found = evaluate(true, y_score=frame(columns), labels=list(columns)).metrics
    assert found == pytest.approx(evaluate(true, y_score=scores).metrics, rel=1e-12)


def test_columns_named_for_classes_in_another_order_are_refused():
    true, scores = multiclass(100)
    data = {"y": true, "p_ant": scores[:, 0], "p_bee": scores[:, 1], "p_cat": scores[:, 2]}
    assert evaluate("y", y_score=["p_ant", "p_bee", "p_cat"], data=data).rows == 100
    with pytest.raises(ValueError, match="another order"):
        evaluate("y", y_score=["p_bee", "p_ant", "p_cat"], data=data)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("p", None, "column 'p' has a missing value at row 4321"),
        ("p", np.inf, "column 'p' has the value inf at row 4321"),
        ("y", 0.5, "column 'y' has the value 0.5 at row 4321"),
        ("w", -1.0, "column 'w' has the value -1.0 at row 4321"),
        ("w", np.nan, "column 'w' has .* at row 4321"),
        ("y", 2.0, r"more than two classes, \[0, 1, 2\]"),
    ],
)
def test_errors_name_the_column_and_the_row_within_the_data(column, value, message):
    true, scores = binary(5000)
    columns = {"y": true.astype(float).tolist(), "p": scores.tolist(), "w": [1.0] * 5000}
    columns[column][4321] = value
    with pytest.raises(ValueError, match=message):
        evaluate("y", y_score="p", sample_weight="w", data=stream(columns, 100), memory_limit=1000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": [1, 2], "y_score": [0.1, 0.9]}, "pass pos_label"),
        ({"y_true": ["no", "yes"], "y_score": [0.1, 0.9]}, "pass pos_label"),
        ({"y_true": ["no", "yes"], "y_score": [0.1, 0.9], "pos_label": "Yes"}, "neither"),
        ({"y_true": [1, 1], "y_score": [0.1, 0.9], "pos_label": "1"}, "cannot be mixed"),
        ({"y_true": [-1, 1], "y_pred": [0, 1], "y_score": [0.1, 0.9]}, "more than two"),
        ({"y_true": [0, 1]}, "nothing to evaluate"),
        ({"y_true": [], "y_pred": []}, "no rows"),
        ({"y_true": [0, 1], "y_pred": [0]}, "lengths must match"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "threshold": 0.2}, "leave out y_pred"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "sample_weight": [0, 0]}, "zero for every row"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "memory_limit": "lots"}, "memory_limit"),
        ({"y_true": [0, 1], "y_score": [[0.5, 0.5]] * 2}, "two columns"),
        ({"y_true": [0, 1], "y_score": [[0.5, 0.5, 0]] * 2}, "3 columns"),
        ({"y_true": [0, 1], "y_pred": [0, 1], "labels": [0, 1]}, "leave it out with y_pred"),
        ({"y_true": "y", "y_score": "p"}, "pass data"),
        ({"y_true": "y", "y_score": "q", "data": {"y": [1], "p": [1]}}, "columns are 'y', 'p'"),
        ({"y_true": "y", "y_score": "p", "data": {"y": [1], "p": ["a"]}}, "'p' holds text"),
        ({"y_true": [1], "y_score": "p", "data": {"p": [1]}}, "y_true must be a column name"),
        ({"y_true": "y", "y_score": "p", "data": 3}, "data must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**arguments)


def test_logits_give_the_ranking_and_need_a_threshold_for_counts():
    true, scores = binary(60_000)
    scores[-1] = 1.5  # only the last batch shows that these are not probabilities
    report = evaluate(true, y_score=scores, memory_limit=SMALL)
    assert list(report.metrics) == ["roc_auc_score", "average_precision_score", "ks_statistic"]
    assert "not probabilities" in str(report)
    cut = evaluate(true, y_score=scores, threshold=0.9)
    assert cut.metrics["recall_score"] == fastclf.recall_score(true, scores >= 0.9)


def test_two_text_classes_without_scores_are_averaged():
    report = evaluate(["a", "a", "b"], ["a", "b", "b"])
    assert report.pos_label is None
    assert report.metrics["recall_score"] == 0.75
    assert "Recall (macro)" in str(report)


def test_one_class_is_undefined_with_a_warning():
    with pytest.warns(UserWarning) as caught:
        report = evaluate([0, 0], y_score=[0.2, 0.7])
    assert any("ROC AUC is undefined" in str(warning.message) for warning in caught)
    assert np.isnan(report.metrics["roc_auc_score"])
    assert report.to_dict()["confusion_matrix"] == [[1, 1], [0, 0]]
    assert len(report.plot(Figure()).axes) == 4


def test_intervals_cover_the_true_value():
    random = np.random.default_rng(3)
    covered = 0
    for _ in range(300):
        true = random.random(400) < 0.5
        found = evaluate(true, true ^ (random.random(400) < 0.2)).intervals["f1_score"]
        covered += found.low <= 0.8 <= found.high
    assert 273 <= covered <= 295


@pytest.mark.parametrize("missed", [0, 1])
def test_an_interval_with_undefined_draws_is_left_out(missed):
    true = [1, 1, 1] + [0] * 50
    assert "f1_score" not in evaluate(true, [0] * missed + true[missed:]).intervals


def test_report_as_text_dict_html_and_pickle():
    true = ["<b>", "<b>", "a\x1b[2J", "a\x1b[2J"]
    report = evaluate(true, y_score=[0.9, 0.4, 0.6, 0.1], pos_label="<b>", groups=["<i>"] * 4)
    lines = [line.split() for line in str(report).splitlines()]
    assert ["Accuracy", "0.5000", "0.1500", "to", "0.8500", "Wilson"] in lines
    assert "\x1b" not in str(report)
    html = report._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "<i>" not in html
    assert json.loads(json.dumps(report.to_dict())) == report.to_dict()
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


@pytest.mark.parametrize("limit", [None, SMALL])
@pytest.mark.parametrize("shift", [0, -3])
def test_drawn_curves_lie_on_the_exact_ones(limit, shift):
    true, scores = binary(100_000)
    report = evaluate(true, y_score=scores + shift, threshold=0.5 + shift, memory_limit=limit)
    axes = {ax.get_title(): ax for ax in report.plot(Figure()).axes}
    titles = ["Confusion matrix", "ROC", "Precision-recall", "Calibration"]
    assert list(axes) == titles[: 3 if shift else 4]
    drawn = set(map(tuple, axes["ROC"].lines[0].get_xydata()))
    fpr, tpr, _ = reference.roc_curve(true, scores, drop_intermediate=False)
    assert len(drawn) > 500
    assert {(0, 0), (1, 1)} <= drawn <= set(zip(fpr, tpr, strict=True))


@pytest.mark.parametrize("limit", [None, SMALL])
def test_arguments_that_can_be_read_only_once(limit):
    true, scores = binary(5000)
    columns = {"y_true": true, "y_score": scores, "sample_weight": scores + 1}
    columns["groups"] = np.where(np.arange(5000) % 2, "a", "b")
    once = {name: pa.table({"x": column}).to_reader(700) for name, column in columns.items()}
    assert str(evaluate(**once, memory_limit=limit)) == str(evaluate(**columns))


@pytest.mark.parametrize("limit", [None, SMALL])
def test_each_group_has_its_own_scale_of_weights(limit):
    true, scores = binary(60_000)
    groups = np.arange(len(true)) % 3
    weights = np.array([1, 1e-200, 1e100])[groups]
    report = evaluate(
        true, y_score=scores, sample_weight=weights, groups=groups, memory_limit=limit
    )
    for group, found in report.to_dict()["groups"].items():
        expected = reference.roc_auc_score(true[groups == group], scores[groups == group])
        assert found["roc_auc_score"] == pytest.approx(expected, rel=1e-11)


def test_visits_to_runs_stay_linear_in_the_rows(monkeypatch):
    true, scores = binary(4_000_000)
    visits, between = [], Run.between
    monkeypatch.setattr(Run, "between", lambda *given: visits.append(1) or between(*given))
    found = evaluate(true, y_score=scores, memory_limit=SMALL).metrics["roc_auc_score"]
    assert found == fastclf.roc_auc_score(true, scores)
    assert len(visits) < len(true) / 60


def test_a_missing_scikit_learn_names_the_package(monkeypatch):
    for module in [name for name in sys.modules if name.partition(".")[0] == "sklearn"]:
        monkeypatch.setitem(sys.modules, module, None)
    for call in (
        lambda: fastclf.get_scorer("accuracy"),
        lambda: fastclf.RocCurveDisplay.from_estimator(None, [[0]], [0]),
        lambda: fastclf.RocCurveDisplay.from_cv_results({}, [[0]], [0]),
        lambda: fastclf.ConfusionMatrixDisplay.from_estimator(None, [[0]], [0]),
    ):
        with pytest.raises(ModuleNotFoundError, match="pip install scikit-learn"):
            call()


@pytest.mark.parametrize("pattern", ["{}.0", "p_{}.0", "p{}_fold1"])
def test_titles_that_end_alike_are_no_other_order(pattern):
    true, scores = np.arange(60.0) % 3, multiclass(60)[1]
    frame = pd.DataFrame(scores, columns=list(map(pattern.format, range(3))))
    assert evaluate(true, y_score=frame).metrics == evaluate(true, y_score=scores).metrics
    if pattern.endswith(".0"):
        with pytest.raises(ValueError, match="another order"):
            evaluate(true, y_score=frame.iloc[:, ::-1])
