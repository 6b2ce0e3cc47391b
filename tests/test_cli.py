"""The `fastclf report` command."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fastclf
from fastclf import _cli

TEXT = """y,p,guess,w,site,size
no,0.2,no,1,a,1
no,0.6,yes,2,b,1
yes,0.6,yes,1,a,2
yes,0.9,no,1,b,2
"""


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("data.csv", "copy.csv"):
        (tmp_path / name).write_text(TEXT)

    def run(arguments):
        status = _cli.main(["report", *arguments.split()])
        return status, *capsys.readouterr()

    return run


def test_table(report):
    status, out, err = report("data.csv --true y --score p --pos-label yes --by site")
    assert (status, err) == (0, "")
    assert out.startswith("4 rows, positive class yes, predicted where score >= 0.5\n")
    assert ["ROC", "AUC", "0.8750"] in [line.split()[:3] for line in out.splitlines()]
    assert "Mean by support" in out


@pytest.mark.parametrize(
    ("arguments", "name", "value"),
    [
        ("--true y --score p --pos-label no", "roc_auc_score", 0.125),
        ("--true size --score p --pos-label 2", "roc_auc_score", 0.875),
        ("--true size --score p --pos-label 1.0", "roc_auc_score", 0.125),
        ("--true y --score p --pos-label yes --threshold 0.7", "recall_score", 0.5),
        ("--true y --pred guess --weight w", "accuracy_score", 0.4),
        ("copy.csv --true y --pred guess --memory-limit 1MiB", "rows", 8),
        ("./data.csv *.csv --true y --pred guess", "rows", 8),
    ],
)
def test_json(report, arguments, name, value):
    status, out, _ = report(f"data.csv {arguments} --json")
    assert (status, json.loads(out)[name]) == (0, value)


def test_a_file_without_rows_says_nothing_of_the_labels(report, tmp_path):
    (tmp_path / "empty.csv").write_text("size,p\n")
    _, out, _ = report("empty.csv data.csv --true size --score p --pos-label 2 --json")
    assert json.loads(out)["roc_auc_score"] == 0.875


def test_a_score_for_each_class(report, tmp_path):
    (tmp_path / "three.csv").write_text("y,a,b,c\n1,.1,.1,.8\n2,.1,.8,.1\n3,.8,.1,.1\n")
    _, out, _ = report("three.csv --true y --score a --score b --score c --labels 3 2 1 --json")
    assert json.loads(out)["log_loss"] == pytest.approx(-np.log(0.8))


def test_undefined_values_are_null_and_warnings_go_to_stderr(report, tmp_path):
    (tmp_path / "one.csv").write_text("y,p\n0,0.1\n0,0.9\n")
    status, out, err = report("one.csv --true y --score p --json")
    assert (status, json.loads(out, parse_constant=pytest.fail)["roc_auc_score"]) == (0, None)
    assert "fastclf: warning: ROC AUC is undefined" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv --true y_true --pred guess", "no column 'y_true'; its columns are 'y', 'p',"),
        ("data.csv --true y --score p", "pass --pos-label"),
        ("data.csv --true size --score p --pos-label yes", "'yes' is not one of them"),
        ("data.csv --true y --score site --pos-label yes", "must hold numbers"),
        ("data.csv --true y", "pass --pred, --score or both"),
        ("data.csv --true y --pred guess --memory-limit big", "--memory-limit must be"),
        ("data.csv --true y --pred guess --plot no/such.png", "does not exist"),
        ("data.csv --true y --pred absent --plot out.xyz", "--plot out.xyz: Format 'xyz'"),
        ("data.csv --true y --pred absent --plot .", "is a folder"),
        ("absent.csv --true y --pred guess", "no local file matches absent.csv"),
    ],
)
def test_errors_are_one_line(report, arguments, message):
    status, out, err = report(arguments + " --json")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_plot(report, tmp_path):
    assert report("data.csv --true y --score p --pos-label yes --plot out.png")[0] == 0
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def large(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"y": random.integers(0, 2, 400_000), "p": random.random(400_000)})
    frame.to_parquet(tmp_path / "large.parquet")
    arguments = f"report {tmp_path}/large.parquet --true y --score p --memory-limit 1MB --json"
    return frame, arguments.split()


def test_progress_on_a_terminal(large, monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    frame, arguments = large
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(_cli, "_SECONDS_BEFORE_BAR", 0)
    assert _cli.main(arguments) == 0
    assert all(word in terminal.getvalue() for word in ("reading", "ranking", "400k"))
    found = json.loads(capsys.readouterr().out)
    assert found["roc_auc_score"] == fastclf.roc_auc_score(frame.y, frame.p)


def test_a_full_disk_is_a_clear_error(large, tmp_path):
    pytest.importorskip("resource")
    (scratch := tmp_path / "scratch").mkdir()
    program = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)); "
        "runpy.run_module('fastclf', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *large[1]],
        env={**os.environ, "TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert f"temporary data in {scratch}" in done.stderr
    assert not list(scratch.iterdir())
