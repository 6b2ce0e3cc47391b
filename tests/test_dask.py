"""Dask collections give the in-memory answer, on threads and on a cluster of processes."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import fastclf
from fastclf import evaluate

# An empty partition first and in the middle, and then one with a single class.
CHUNKS = (0, 3000, 0, 500, 1, 6499)


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    scores = np.where(random.random(10_000) < 0.7, 0.25, random.random(10_000))
    true = (random.random(10_000) < scores).astype(int)
    true[3000:3500] = 1
    weights = random.random(10_000)
    weights[3000:3500] = 0
    groups = np.array(list("abcde"))[np.arange(10_000) // 2100]
    return pd.DataFrame({"y": true, "p": scores, "guess": scores > 0.4, "w": weights, "g": groups})


def lazy(column, chunks=CHUNKS):
    return da.from_array(np.asarray(column), (chunks, *np.shape(column)[1:]))


def lazy_frame(frame):
    ends = np.cumsum([0, *CHUNKS])
    return dd.from_map(
        lambda at: frame[ends[at] : ends[at + 1]], range(len(CHUNKS)), meta=frame[:0]
    )


def local_cluster(**options):
    return LocalCluster(
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(n_workers=2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    chosen = request.getfixturevalue("client") if request.param == "cluster" else "threads"
    with dask.config.set(scheduler=chosen):
        yield


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("f1_score", "guess"),
        ("confusion_matrix", "guess"),
        ("roc_auc_score", "p"),
        ("average_precision_score", "p"),
        ("log_loss", "p"),
    ],
)
def test_drop_in_metrics(rows, name, column, weighted):
    metric, frame = getattr(fastclf, name), lazy_frame(rows)
    expected = metric(rows.y, rows[column], sample_weight=rows.w if weighted else None)
    exact = not weighted and name not in ("average_precision_score", "log_loss")
    for convert in (frame.__getitem__, lambda name: lazy(rows[name])):
        found = metric(
            convert("y"), convert(column), sample_weight=convert("w") if weighted else None
        )
        np.testing.assert_allclose(found, expected, rtol=0 if exact else 1e-12)


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("weight", [None, "w"])
def test_evaluate(rows, weight):
    options = {"y_score": "p", "groups": "g", "sample_weight": weight}
    report, expected = (evaluate("y", data=data, **options) for data in (lazy_frame(rows), rows))
    assert report.metrics == pytest.approx(expected.metrics, rel=1e-12)
    assert report.intervals == expected.intervals
    for name, values in expected.to_dict()["groups"].items():
        assert report.to_dict()["groups"][name] == pytest.approx(values, rel=1e-12)


def test_many_partitions_exchange_in_stages(rows):
    true, scores = (da.from_array(rows[name].to_numpy(), 137) for name in "yp")
    report, expected = evaluate(true, y_score=scores), evaluate(rows.y, y_score=rows.p)
    assert report.intervals == expected.intervals
    assert report.metrics == pytest.approx(expected.metrics, rel=1e-12)


def test_arguments_cut_at_different_rows(rows):
    expected = fastclf.roc_auc_score(rows.y, rows.p)
    true = lazy_frame(rows).y
    for scores in (rows.p, rows.p.tolist(), lazy(rows.p, 777), lazy(rows.p, CHUNKS[::-1])):
        assert fastclf.roc_auc_score(true, scores) == expected
    assert evaluate(rows.y, y_score=lazy(rows.p)).metrics["roc_auc_score"] == expected
    with pytest.raises(ValueError, match="10000 rows but y_score has 9999"):
        fastclf.roc_auc_score(true, lazy(rows.p[1:], 2000))


def test_columns_of_a_shuffled_frame_stay_paired(rows, client):
    with dask.config.set(scheduler=client):
        frame = lazy_frame(rows).shuffle("w")
        assert fastclf.roc_auc_score(frame.y, frame.p) == fastclf.roc_auc_score(rows.y, rows.p)


def test_options_and_text_labels(rows):
    names = np.array(["no", "yes"])[rows.y]
    for metric, options in (
        (fastclf.roc_auc_score, {"max_fpr": 0.3}),
        (fastclf.average_precision_score, {"pos_label": "no"}),
        (fastclf.log_loss, {"normalize": False}),
    ):
        expected = metric(names, rows.p, **options)
        assert metric(lazy(names), lazy(rows.p), **options) == pytest.approx(expected, rel=1e-12)


def test_multiclass_and_multilabel():
    random = np.random.default_rng(1)
    scores, true = random.dirichlet([1, 1, 1], 10_000), np.sort(random.integers(0, 3, 10_000))
    for metric, options in (
        (fastclf.roc_auc_score, {"multi_class": "ovr", "average": "weighted"}),
        (fastclf.average_precision_score, {"average": None}),
        (fastclf.log_loss, {}),
    ):
        expected = metric(true, scores, **options)
        assert metric(lazy(true), lazy(scores), **options) == pytest.approx(expected, rel=1e-12)
    expected = evaluate(true, y_score=scores).metrics
    assert evaluate(lazy(true), y_score=lazy(scores)).metrics == pytest.approx(expected, rel=1e-12)
    marks = scores > 0.3, scores[::-1] > 0.3
    assert fastclf.f1_score(*map(lazy, marks), average="micro") == fastclf.f1_score(
        *marks, average="micro"
    )
    with pytest.raises(ValueError, match="one class against the rest"):
        fastclf.roc_auc_score(lazy(true), lazy(scores), multi_class="ovo")


@pytest.mark.usefixtures("scheduler")
def test_errors_name_the_row_within_the_data(rows):
    broken = rows.assign(p=rows.p.mask(rows.index == 4321))
    with pytest.raises(ValueError, match=r"column 'p' has .* at row 4321"):
        evaluate("y", y_score="p", data=lazy_frame(broken))
    with pytest.raises(ValueError, match=r"y_score has .* at row 4321"):
        fastclf.roc_auc_score(lazy(broken.y), lazy(broken.p))


def test_a_worker_killed_mid_run(rows, client, tmp_path):
    marker = str(tmp_path / "killed")

    def fatal_once(block, block_id=None):
        if block_id == (14,) and not os.path.exists(marker):
            os.mkdir(marker)
            os._exit(1)
        return block

    true, scores = (da.from_array(rows[name].to_numpy(), 500) for name in "yp")
    with dask.config.set(scheduler=client):
        report = evaluate(true, y_score=scores.map_blocks(fatal_once, dtype=float))
    assert os.path.exists(marker)
    assert report.intervals == evaluate(rows.y, y_score=rows.p).intervals


def test_data_larger_than_a_workers_memory():
    random = da.random.default_rng(0)
    scores = random.random(60_000_000, chunks=1_500_000)
    true = random.random(len(scores), chunks=scores.chunks) < scores
    limit = 450 * 10**6
    assert scores.nbytes > limit
    with local_cluster(n_workers=2, memory_limit=limit) as cluster, Client(cluster):
        found = evaluate(true, y_score=scores).metrics["roc_auc_score"]
    assert found == fastclf.roc_auc_score(*dask.compute(true, scores, scheduler="threads"))


@pytest.mark.parametrize("chunks", [4, 3])
@pytest.mark.parametrize("change", [lambda block: block[:-1], lambda block: np.tile(block, 2)])
def test_wrongly_declared_chunks_are_refused(chunks, change):
    true = da.from_array(np.arange(12) % 2, chunks)
    scores = da.from_array(np.linspace(0, 1, 12), 4).map_blocks(change, dtype=float)
    with pytest.raises(ValueError, match=r"y_score has a partition of \d rows where 4 were"):
        evaluate(true, y_score=scores)


def test_rows_in_a_chunk_declared_empty_are_not_skipped():
    true = da.from_array(np.ones(4, int), chunks=((2, 0, 2),))
    true = true.map_blocks(lambda block: block if len(block) else np.zeros(1, int), dtype=int)
    with pytest.raises(ValueError, match="rows"):
        fastclf.accuracy_score(true, da.ones(4, dtype=int, chunks=3))


def test_a_column_of_arrays_needs_labels():
    scores = np.random.default_rng(0).dirichlet([1, 1, 1], 60)
    frame = pd.DataFrame({"y": np.arange(60) // 20, "p": list(scores)})
    with dask.config.set({"dataframe.convert-string": False}):
        data = dd.from_pandas(frame, 3)
        with pytest.raises(ValueError, match="column of arrays needs labels"):
            evaluate("y", "y", "p", data=data)
        found = evaluate("y", y_score="p", labels=[0, 1, 2], data=data).metrics
    assert found == pytest.approx(evaluate(frame.y, y_score=scores).metrics, rel=1e-12)
