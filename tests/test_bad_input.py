"""Unusable data is refused, with the name of the argument and its first bad row."""

import inspect
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastclf
from registry import CASES, DROP_INS, LOSSES, sample

ROWS = 700
#: Inputs that let NaN through, as scikit-learn's do.
CHECKED = [case for case in CASES if case.name != "auc"]


def over(cases):
    return pytest.mark.parametrize("case", list(cases), ids=str)


def refused(name, row):
    return pytest.raises(ValueError, match=rf"^{name} .*\brow {row}\b")


def data_names(case):
    return list(inspect.signature(getattr(fastclf, case.name)).parameters)[:2]


def spoiled(values, bad, rows=(600, 650)):
    values = values.astype(float)
    values.reshape(len(values), -1)[list(rows), -1] = bad
    return values


def with_holes(hole, first=0, second=1):
    return [hole if row in (600, 650) else (first, second)[row % 2] for row in range(ROWS)]


NUMBERS, FLAGS, TEXT = with_holes(None), with_holes(None, False, True), with_holes(None, "a", "b")
MISSING_NUMBERS = {
    "None": NUMBERS,
    "NaN in a list": with_holes(math.nan),
    "NaN": np.array(NUMBERS, float),
    "NaN in float16": np.array(NUMBERS, "f2"),
    "objects": np.array(NUMBERS),
    "NA in a list": with_holes(pd.NA),
    "masked": np.ma.masked_equal(with_holes(7), 7),
    "masked in a list": with_holes(np.ma.masked),
    **{f"pandas {t}": pd.Series(NUMBERS, dtype=t) for t in ("Int8", "Float64", "int64[pyarrow]")},
    "pandas boolean": pd.Series(FLAGS, dtype="boolean"),
    "pandas categorical": pd.Series(NUMBERS, dtype="category"),
    "pandas frame": pd.DataFrame({"only": NUMBERS}, dtype="Int64"),
    "polars": pl.Series(NUMBERS),
    "polars Boolean": pl.Series(FLAGS),
    "Arrow slice": pa.array([None] * 3 + FLAGS)[3:],
    "Arrow chunks": pa.chunked_array([NUMBERS[:77], NUMBERS[77:620], NUMBERS[620:]]),
    "Arrow null index": pa.array(NUMBERS).dictionary_encode(),
    "Arrow null value": pa.array(NUMBERS).dictionary_encode(null_encoding="encode"),
}
MISSING_TEXT = {
    "None": TEXT,
    "NaN": with_holes(math.nan, "a", "b"),
    "objects": np.array(TEXT),
    "masked": np.ma.masked_equal(with_holes("c", "a", "b"), "c"),
    "StringDType": np.array(TEXT, np.dtypes.StringDType(na_object=None)),
    "StringDType NaN": np.array(
        with_holes(np.nan, "a", "b"), np.dtypes.StringDType(na_object=np.nan)
    ),
    **{f"pandas {t}": pd.Series(TEXT, dtype=t) for t in ("str", "string[python]", "category")},
    **{f"polars {t}": pl.Series(TEXT, dtype=t) for t in (pl.String, pl.Categorical)},
    "polars Enum": pl.Series(TEXT, dtype=pl.Enum(["b", "a"])),
    **{f"Arrow {t}": pa.array(TEXT, t) for t in (pa.string(), pa.string_view())},
    "Arrow null value": pa.array(TEXT).dictionary_encode(null_encoding="encode"),
}


@pytest.mark.parametrize("container", MISSING_NUMBERS)
def test_a_missing_number_in_any_role(container):
    holed, whole = MISSING_NUMBERS[container], with_holes(0)
    with refused("y_true", 600):
        fastclf.confusion_matrix(holed, whole)
    with refused("y_pred", 600):
        fastclf.f1_score(whole, holed)
    with refused("y_true", 600):
        fastclf.roc_auc_score(holed, whole)
    with refused("y_score", 600):
        fastclf.roc_curve(whole, holed)
    with refused("sample_weight", 600):
        fastclf.accuracy_score(whole, whole, sample_weight=holed)


@pytest.mark.parametrize("container", MISSING_TEXT)
def test_missing_text(container):
    holed, whole = MISSING_TEXT[container], with_holes("a", "a", "b")
    with refused("y_pred", 600):
        fastclf.accuracy_score(whole, holed)
    with refused("y_true", 600):
        fastclf.roc_curve(holed, range(ROWS), pos_label="a")


@pytest.mark.parametrize(
    "labels",
    [
        [None, None],
        pa.nulls(2),
        pl.Series([None, None]),
        pd.Series([None, None], dtype="category"),
        np.array([None, "a"], np.dtypes.StringDType(na_object=None)),
        np.array([np.nan, np.nan], np.dtypes.StringDType(na_object=np.nan)),
    ],
)
def test_missing_from_the_first_row_on(labels):
    with refused("y_true", 0):
        fastclf.accuracy_score(labels, labels)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        np.array,
        lambda rows: np.ma.masked_invalid(np.array(rows, float)),
        lambda rows: list(np.ma.masked_equal(np.nan_to_num(np.array(rows, float), nan=7), 7)),
        lambda rows: pd.DataFrame(rows, dtype="Int64"),
        lambda rows: pl.DataFrame(rows, orient="row"),
    ],
    ids=["lists", "objects", "masked", "list of masked rows", "pandas", "polars"],
)
def test_a_missing_cell_of_a_matrix(wrap):
    with refused("y_score", 1):
        fastclf.ndcg_score(np.ones((3, 2)), wrap([[1, 0], [1, None], [None, 1]]))


@over(CHECKED)
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_values_that_are_not_finite(case, bad):
    true, other = sample(case.kind, ROWS)
    first, second = data_names(case)
    with refused(first, 600):
        case(spoiled(true, bad), other)
    with refused(second, 600):
        case(true, spoiled(other, bad))
    if case.takes_weights:
        with refused("sample_weight", 600):
            case(true, other, sample_weight=spoiled(np.ones(ROWS), bad))


@over(case for case in CHECKED if case.kind != "gains")
def test_fractional_labels(case):
    true, other = sample(case.kind, ROWS)
    with refused(data_names(case)[0], 600):
        case(spoiled(true, 0.5), other)


@over(case for case in CASES if case.name in (*LOSSES, "calibration_curve"))
@pytest.mark.parametrize("bad", [-1e-300, 1 + 2**-52])
def test_probabilities_out_of_range(case, bad):
    true, other = sample(case.kind, ROWS)
    with refused(data_names(case)[1], 600):
        case(true, spoiled(other, bad))


@over(CASES)
def test_lengths_that_differ_or_are_zero(case):
    true, other = sample(case.kind, 30)
    for data in [(true[:-1], other), (true, other[:-1]), (true, other[:1]), (true[:0], other[:0])]:
        with pytest.raises(ValueError):
            case(*data)
    for rows in (0, 1, 29, 31) * case.takes_weights:
        with pytest.raises(ValueError, match="sample_weight"):
            case(true, other, sample_weight=np.ones(rows))


@over(CASES)
@pytest.mark.parametrize(
    "bad", [3, "01", None, iter([0, 1])], ids=["scalar", "str", "None", "iter"]
)
def test_data_that_is_not_a_sequence(case, bad):
    true, other = sample(case.kind, 30)
    for data in [(bad, other), (true, bad)]:
        with pytest.raises(fastclf.InvalidParameterError):
            case(*data)


@pytest.mark.parametrize("name", DROP_INS)
def test_an_option_of_the_wrong_type_is_named(name):
    case = next(case for case in CASES if case.name == name)
    data = sample(case.kind, 30)
    options = list(inspect.signature(getattr(fastclf, name)).parameters)
    for option in options[2:] or options:
        if option != "y_pred":
            arguments = {**dict(zip(options, data, strict=False)), **case.options, option: object()}
            with pytest.raises(fastclf.InvalidParameterError, match=option):
                getattr(fastclf, name)(**arguments)


@pytest.mark.parametrize("name", ["confusion_matrix", "roc_auc_score", "roc_curve", "log_loss"])
@pytest.mark.parametrize("row", [0, 511, 512, 131_071, 131_072, 399_999])
def test_the_first_bad_row_is_named_whichever_thread_meets_it(name, row, set_threads):
    set_threads(4)
    true = np.arange(400_000) % 2
    with refused("y_[a-z]+", row):
        getattr(fastclf, name)(true, spoiled(true, math.nan, [row, *range(row, 400_000, 1000)]))


@over(case for case in CASES if case.kind == "binary scores" and "metric_func" not in case.options)
@pytest.mark.parametrize("third", [2, -1])
def test_a_third_class_far_down_is_refused(case, third):
    true, scores = sample(case.kind, 20_000)
    true[19_000] = third
    with pytest.raises(ValueError, match="y_true"):
        case(true, scores)


@over(case for case in CASES if case.kind == "class scores")
def test_a_class_without_a_column_far_down_is_refused(case):
    true, scores = sample(case.kind, 20_000)
    true[19_000] = 9
    with pytest.raises(ValueError, match="y_true"):
        case(true, scores)


def test_a_bad_score_is_refused_even_where_its_weight_is_zero():
    with refused("y_score", 2):
        fastclf.roc_auc_score([0, 1, 1], [0, 1, math.nan], sample_weight=[1, 1, 0])


def test_category_codes_out_of_range():
    labels = pa.DictionaryArray.from_arrays([0, 1, 9], ["a", "b"], safe=False)
    with refused("y_true", 2):
        fastclf.accuracy_score(labels, ["a", "b", "b"])


def test_text_that_is_not_unicode():
    broken = pa.array([b"a", b"\xff"]).view(pa.string())
    for labels in (broken, ["a", "\ud800"], np.array(["a", "\ud800"])):
        with refused("y_true", 1):
            fastclf.accuracy_score(labels, ["a", "b"])


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        (2 * np.eye(4), 3 * np.eye(4)),
        (np.full((4, 4), 2), np.full((4, 4), 3)),
        (np.full((4, 4), 2), np.eye(4)),
    ],
)
def test_masks_of_different_classes_are_no_indicators(true, predicted):
    with pytest.raises(ValueError, match="multilabel indicators"):
        fastclf.accuracy_score(true, predicted)
