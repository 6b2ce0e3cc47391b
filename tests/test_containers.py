"""Any container, dtype and layout gives the answer of a plain NumPy array."""

import array
import collections
import enum
import itertools
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import arro3.core
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import fastclf
from outcomes import assert_same
from registry import CASES, sample

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 1100
NUMBERS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


class Exposing:
    """An object that offers nothing but the named parts of another's interface."""

    def __init__(self, source, *names):
        self.source, self.names = source, names

    def __getattr__(self, name):
        if name not in self.names:
            raise AttributeError(name)
        return getattr(self.source, name)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def record_field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


def sliced(whole):
    """The same values behind an offset that is no multiple of eight."""
    return pa.concat_arrays([whole[-3:], whole, whole[:2]])[3:-2]


def chunked(values, convert=pa.array):
    parts = np.split(values, [0, 3, 3, 7, 600]) if len(values) > 600 else np.split(values, [4])
    whole = convert(values)
    return pa.chunked_array([convert(part) if len(part) else whole[:0] for part in parts])


def coded(values):
    return pa.array(values).dictionary_encode()


def categorical(values):
    return pd.Categorical(values, categories=np.unique(values)[::-1])


LAYOUTS = {
    "plain": np.asarray,
    "read-only": read_only,
    "strided": lambda values: values.repeat(3, 0)[::3],
    "negative stride": lambda values: np.flip(np.flip(values).copy()),
    "unaligned": unaligned,
    "byte-swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "record field": record_field,
    "masked": lambda values: np.ma.array(values, mask=False),
    "objects": lambda values: values.astype(object),
    "list": lambda values: values.tolist(),
    "list of NumPy values": list,
}
COLUMNS = {
    **LAYOUTS,
    "one column": lambda values: values[:, None],
    "one column of objects": lambda values: values.astype(object)[:, None],
    "strided objects": lambda values: values.astype(object).repeat(2)[::-1][::2][::-1],
    "tuple": lambda values: tuple(values.tolist()),
    "deque": lambda values: collections.deque(values.tolist()),
    "list of one-item lists": lambda values: values[:, None].tolist(),
    "list of 0-d arrays": lambda values: [np.array(value) for value in values],
    "__array__": lambda values: Exposing(values, "__array__"),
    "pandas": lambda values: pd.Series(values, index=np.arange(len(values))[::-1]),
    "pandas objects": lambda values: pd.Series(values.tolist(), dtype=object),
    "pandas frame": pd.DataFrame,
    "pandas Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(chunked(values))),
    "polars": pl.Series,
    "polars chunks": lambda v: pl.concat([pl.Series(v[:5]), pl.Series(v)[5:]], rechunk=False),
    "polars frame": lambda values: pl.DataFrame({"only": values}),
    "Arrow": pa.array,
    "Arrow slice": lambda values: sliced(pa.array(values)),
    "Arrow chunks": chunked,
    "Arrow table": lambda values: pa.table({"only": chunked(values)}),
    "Arrow array capsule": lambda values: Exposing(pa.array(values), "__arrow_c_array__"),
    "Arrow stream capsule": lambda values: Exposing(chunked(values), "__arrow_c_stream__"),
    "arro3": lambda values: arro3.core.ChunkedArray.from_arrow(chunked(values)),
}
#: pandas and Arrow cannot index or hash float16.
CODED_COLUMNS = {
    "pandas index": pd.Index,
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas categorical": lambda values: pd.Series(categorical(values)),
    "Arrow dictionary": lambda values: sliced(coded(values)),
    "Arrow dictionary per chunk": lambda values: chunked(values, coded),
}
NUMBER_COLUMNS = {
    **COLUMNS,
    **CODED_COLUMNS,
    "DLPack": lambda values: Exposing(values, "__dlpack__", "__dlpack_device__"),
    "pandas sparse": lambda values: pd.Series(pd.arrays.SparseArray(values)),
}
TEXT_COLUMNS = {
    **COLUMNS,
    **CODED_COLUMNS,
    "StringDType": lambda values: values.astype("T"),
    "wide padding": lambda values: values.astype("U70"),
    "pandas Python strings": lambda values: pd.Series(values, dtype="string[python]"),
    "polars Categorical": lambda values: pl.Series(values).cast(pl.Categorical),
    "polars Enum": lambda values: pl.Series(values).cast(pl.Enum(["?", *np.unique(values)[::-1]])),
    "Arrow large string": lambda values: sliced(pa.array(values.tolist(), pa.large_string())),
    "Arrow string view": lambda values: sliced(pa.array(values.tolist(), pa.string_view())),
}
MATRICES = {
    **LAYOUTS,
    "Fortran order": np.asfortranarray,
    "some columns": lambda values: np.tile(values, 2)[:, : values.shape[1]],
    "tuple of tuples": lambda values: tuple(map(tuple, values.tolist())),
    "DLPack": NUMBER_COLUMNS["DLPack"],
    "pandas": pd.DataFrame,
    "pandas nullable": lambda values: pd.DataFrame(values).convert_dtypes(),
    "pandas of mixed dtypes": lambda values: pd.DataFrame(values).astype({0: float}),
    "polars": lambda values: pl.DataFrame(values, orient="row"),
    "Arrow": lambda values: pa.table({str(at): chunked(c) for at, c in enumerate(values.T)}),
}


def in_every_role(true, values, wrap):
    """Results with `values` as true labels, predictions, scores and weights."""
    return (
        fastclf.confusion_matrix(wrap(values), true),
        fastclf.f1_score(true, wrap(values), average=None, zero_division=0),
        fastclf.roc_curve(wrap(values), np.arange(len(true)), pos_label=1),
        fastclf.roc_curve(true, wrap(values)),
        fastclf.hinge_loss(true, wrap(values)),
        fastclf.roc_auc_score(true, np.arange(len(true)), sample_weight=wrap(values)),
    )


@pytest.mark.parametrize("container", NUMBER_COLUMNS)
def test_numbers_in_any_container(container):
    true, steps = np.random.default_rng(0).integers([[2], [5]], size=(2, ROWS))
    for dtype in NUMBERS:
        if dtype == "f2" and container in CODED_COLUMNS:
            continue
        values = (steps - (dtype[0] in "if")).astype(dtype)
        values = np.where(true == 0, np.abs(values), values)
        expected = in_every_role(true, values.astype(float), np.asarray)
        assert_same(in_every_role(true, values, NUMBER_COLUMNS[container]), expected, 0)


@pytest.mark.parametrize("layout", ["plain", "strided", "negative stride", "unaligned"])
@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.longdouble])
def test_rarer_float_types(layout, dtype):
    true, values = np.random.default_rng(0).integers([[2], [5]], size=(2, ROWS))
    got = in_every_role(true, values.astype(dtype), LAYOUTS[layout])
    assert_same(got, in_every_role(true, values, np.asarray), 0)


def test_memory_map(tmp_path):
    true, values = np.random.default_rng(0).integers([[2], [5]], size=(2, ROWS))
    np.save(tmp_path / "values.npy", values)
    got = in_every_role(true, np.load(tmp_path / "values.npy", mmap_mode="r"), lambda same: same)
    assert_same(got, in_every_role(true, values, np.asarray), 0)


#: Lengths around those at which a string stops being its own token, and near-identical pairs.
WORDS = sorted(
    ["", " ", "10", "9", "B", "a", "é", "ÿ", "ā", "\x01", "\uffff", "猫", "🐈", "🐕"]
    + [
        "x" * length + end
        for length in (2, 3, 6, 7, 10, 11, 12, 13, 14, 15, 16, 40)
        for end in "aé"
    ]
)


@pytest.mark.parametrize("container", TEXT_COLUMNS)
@pytest.mark.parametrize("longest", [1, 3, 4, 8, 12, 15, 16, 41])
def test_text_in_any_container(container, longest):
    words = np.array([word for word in WORDS if len(word) <= longest])
    true, predicted = np.random.default_rng(0).integers(len(words), size=(2, ROWS))
    wrapped = TEXT_COLUMNS[container](words[true])
    report = fastclf.classification_report(
        wrapped, words[predicted].tolist(), output_dict=True, zero_division=0
    )
    assert list(report)[:-3] == words.tolist()
    got = fastclf.confusion_matrix(words[predicted], wrapped)
    assert_same(got, fastclf.confusion_matrix(predicted, true), 0)
    got = fastclf.roc_curve(wrapped, predicted, pos_label=words[-1])
    assert_same(got, fastclf.roc_curve(true == len(words) - 1, predicted), 0)


@pytest.mark.parametrize(
    "container", ["plain", "list", "StringDType", "polars", "polars Categorical", "Arrow chunks"]
)
def test_many_text_classes_on_several_threads(container, set_threads):
    set_threads(3)
    words = np.array([f"{at:05}" + "." * (at % 20) for at in range(5000)])
    true, predicted = np.random.default_rng(0).integers(5000, size=(2, 140_000))
    predicted[::2] = true[::2]
    got = fastclf.f1_score(*map(TEXT_COLUMNS[container], words[[true, predicted]]), average=None)
    assert_same(got, fastclf.f1_score(true, predicted, average=None), 0)


def test_a_zero_inside_text_is_a_character():
    words = ["a", "a\0b", "a\0c"]
    assert fastclf.confusion_matrix(np.array(words), pa.array(words)).tolist() == np.eye(3).tolist()


def test_any_two_number_types_compare_by_value():
    true, predicted = sample("binary labels", ROWS)
    expected = fastclf.confusion_matrix(true, predicted)
    for first, second in itertools.product(NUMBERS, repeat=2):
        got = fastclf.confusion_matrix(true.astype(first), predicted.astype(second))
        assert_same(got, expected, 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.array([-1], "i1"), np.array([255], "u1")),
        (np.array([-1], "i8"), np.array([2**64 - 1], "u8")),
        (np.array([2**24 + 1], "i4"), np.array([2**24], "f4")),
        (np.array([2**53 + 1], "i8"), np.array([2**53], "f8")),
        (np.array([2**63 - 1], "i8"), np.array([2**63], "f8")),
        (np.array([2], "u1"), np.array([True])),
    ],
)
def test_labels_that_a_cast_would_confuse_stay_apart(first, second):
    assert fastclf.accuracy_score(first.repeat(600), second.repeat(600)) == 0


def test_any_nonzero_byte_of_a_bool_array_is_true():
    flags = np.tile(np.array([0, 1, 2, 255], "u1"), 300).view(bool)
    assert fastclf.confusion_matrix(flags, flags).tolist() == [[300, 0], [0, 900]]
    assert fastclf.roc_auc_score([0, 1, 1, 0] * 300, flags) == 0.75


@pytest.mark.parametrize("container", MATRICES)
def test_matrices_in_any_container(container):
    wrap = MATRICES[container]
    for case in CASES:
        true, other = sample(case.kind, 150)
        if other.ndim == 2:
            got = case(wrap(true) if true.ndim == 2 else true, wrap(other))
            assert_same(got, case(true, other), 0)


@pytest.mark.parametrize(
    "container",
    ["list", "byte-swapped", "one column", "pandas nullable", "polars", "Arrow dictionary"],
)
def test_every_metric_takes_foreign_columns(container):
    wrap, weights = NUMBER_COLUMNS[container], np.arange(150) % 5
    for case in CASES:
        data = sample(case.kind, 150)
        wrapped = [wrap(part) if part.ndim == 1 else part for part in data]
        assert_same(case(*wrapped), case(*data), 0)
        if case.takes_weights and container != "one column":
            got = case(*wrapped, sample_weight=wrap(weights))
            assert_same(got, case(*data, sample_weight=weights), 0)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("family", ["array", "matrix"])
def test_sparse_indicators(form, family):
    sparse = getattr(scipy.sparse, f"{form}_{family}")
    for case in (case for case in CASES if case.kind == "marks"):
        true, predicted = sample("marks", 150)
        for options in ({}, {"sample_weight": np.arange(150) % 5}):
            expected = case(true, predicted, **options)
            assert_same(case(sparse(true), sparse(predicted > 0), **options), expected, 0)
            assert_same(case(true.tolist(), sparse(predicted), **options), expected, 0)


def test_unsorted_and_repeated_sparse_entries():
    true = scipy.sparse.csr_array(([1, 0.5, 0.5, 1, -1], [2, 0, 0, 1, 1], [0, 3, 5]), (2, 3))
    assert fastclf.accuracy_score(true, [[1, 0, 1], [0, 0, 0]]) == 1
    assert true.indices.tolist() == [2, 0, 0, 1, 1]


class Side(enum.IntEnum):
    LEFT, RIGHT = 0, 1


@pytest.mark.parametrize(
    "labels",
    [
        range(2),
        array.array("h", [0, 1]),
        bytearray([0, 1]),
        list(Side),
        [False, 1.0],
        [np.float32(0), np.uint64(1)],
        [Decimal(0), Fraction(1)],
        pa.array([Decimal(0), Decimal(1)]),
        pd.RangeIndex(2),
    ],
    ids=repr,
)
def test_other_ways_to_write_zero_and_one(labels):
    assert fastclf.confusion_matrix(labels, [1, 1]).tolist() == [[0, 1], [0, 1]]


def test_categories_play_no_part_beyond_their_values():
    true = pd.Categorical(list("abca"), categories=list("zcba"), ordered=True)
    predicted = pl.Series(list("abbc"), dtype=pl.Enum(list("bayc")))
    assert fastclf.confusion_matrix(true, predicted).tolist() == [[1, 0, 1], [0, 1, 0], [0, 1, 0]]


def test_a_dictionary_may_repeat_values_and_hold_unused_nulls():
    true = pa.DictionaryArray.from_arrays([0, 2, 3], ["a", None, "a", "b"])
    assert fastclf.confusion_matrix(true, ["a", "a", "b"]).tolist() == [[2, 0], [0, 1]]


@pytest.mark.parametrize(
    "container",
    [
        *("strided", "negative stride", "unaligned", "byte-swapped", "record field", "masked"),
        *("pandas", "pandas nullable", "pandas categorical", "pandas Arrow", "one column"),
        *("polars", "Arrow chunks", "DLPack"),
    ],
)
def test_columns_are_read_in_place(container):
    labels = NUMBER_COLUMNS[container](np.arange(400_000) % 3)
    fastclf.accuracy_score(labels, labels)
    tracemalloc.start()
    try:
        assert fastclf.accuracy_score(labels, labels) == 1
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()


def test_an_empty_chunk_of_arrow_booleans_is_skipped():
    flags = pa.array([False, True] * 8)
    scores = pa.chunked_array([flags[:4], flags.slice(9, 0), flags[4:8]])
    assert fastclf.ScoreCounts([0, 1] * 4, scores).roc_auc_score() == 1
