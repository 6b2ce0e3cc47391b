"""Columns in which few rows share a label are numbered by sorting instead of by a dictionary."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclf

ROWS = 40_000


def as_text(ids):
    return np.char.add("é" * 6, ids.astype("U"))


def in_chunks(values):
    return pa.chunked_array([values[:777], values[777:777], values[777:]], pa.string())


KINDS = {
    "int64": (lambda ids: (ids - 9000) * 2**47, np.asarray, np.asarray),
    "floats and integers": (lambda ids: (ids - 9000) * 2**20, np.float64, np.asarray),
    "uint64": (lambda ids: ids.astype(np.uint64) * np.uint64(2**49), np.asarray, np.asarray),
    "text": (as_text, np.asarray, pl.Series),
    "chunks": (as_text, in_chunks, pd.Series),
    "categories": (as_text, np.asarray, lambda text: pd.Series(text, dtype="category")),
}


def labels():
    rng = np.random.default_rng(0)
    true, others = rng.integers(20_000, size=ROWS), rng.integers(10_000, 30_000, ROWS)
    return true, np.where(rng.random(ROWS) < 0.6, true, others), rng.integers(3, size=ROWS)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("threads", [1, 3])
def test_counts(kind, threads, set_threads):
    set_threads(threads)
    name, wrap_true, wrap_predicted = KINDS[kind]
    true, predicted, weights = labels()
    true, predicted = name(true), name(predicted)
    classes, codes = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    hits = np.bincount(codes[:ROWS], weights * (true == predicted), len(classes))
    sizes = np.bincount(codes, np.tile(weights, 2))
    expected = np.divide(2 * hits, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    columns, options = (
        (wrap_true(true), wrap_predicted(predicted)),
        {"average": None, "zero_division": 0},
    )
    assert_allclose(fastclf.f1_score(*columns, sample_weight=weights, **options), expected)
    counts = fastclf.LabelCounts(*columns, weights)
    assert_allclose(counts.f1_score(**options), expected)
    assert_array_equal(counts.classes, classes)


@pytest.mark.parametrize("bad", [0.5, np.nan, np.inf])
def test_the_first_bad_row_is_named(bad):
    true, predicted = (ids * 2.0**20 for ids in labels()[:2])
    true[30_001], predicted[[20_001, 35_000]] = -bad, bad
    with pytest.raises(ValueError, match=r"y_pred .* at row 20001"):
        fastclf.accuracy_score(true, predicted)


def test_text_and_numbers_do_not_mix():
    true, predicted, _ = labels()
    with pytest.raises(ValueError, match="mix text labels with numbers"):
        fastclf.accuracy_score(as_text(true), predicted * 2**40)
