"""`python -m fastclf.bench` and the demo cover what they claim, and notice a wrong answer."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastclf
from fastclf.bench import timing
from fastclf.bench.cases import CASES, SMALLEST
from fastclf.bench.command import main
from registry import DROP_INS


@pytest.fixture(autouse=True)
def _one_call_each(monkeypatch):
    monkeypatch.setattr(timing, "_BUDGET", 0)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)


def test_every_drop_in_has_a_case():
    assert {case.function for case in CASES} == set(DROP_INS)
    assert len({case.name for case in CASES}) == len(CASES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [SMALLEST, 1_013])
def test_all_answers_agree(rows, capsys):
    assert main(["--rows", str(rows)]) == 0
    assert capsys.readouterr().out.count(" agree\n") == len(CASES)


def test_a_wrong_answer_fails_the_run(monkeypatch, capsys):
    monkeypatch.setattr(fastclf, "accuracy_score", fastclf.zero_one_loss)
    assert main(["accuracy_score:binary", "--rows", "1e3", "hinge"]) == 1
    verdicts = [line.split()[-1] for line in capsys.readouterr().out.splitlines()[-2:]]
    assert verdicts == ["DIFFER", "agree"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (0.5, 0.500001),
        (np.nan, 0.5),
        ("0.51", "0.50"),
        (np.ones(1), np.ones(2)),
        ((1.0,), (1.0, 2.0)),
        ((1.0, np.zeros(2)), (1.0, np.ones(2))),
    ],
)
def test_different_results_do_not_agree(ours, theirs):
    assert not timing.agree(ours, theirs)


def test_patterns_choose_cases(capsys):
    assert main(["--list", "f1*binary", "ndcg"]) == 0
    assert capsys.readouterr().out.split() == ["f1_score:binary_labels", "ndcg_score:graded_scores"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["roc", "r2_score"], "no case matches 'r2_score'"),
        (["--rows", "5"], "at least"),
        (["--rows", "inf"], "whole number"),
        (["--rows", "many"], "invalid size"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


def test_missing_scikit_learn_names_the_extra():
    hidden = "import runpy, sys; sys.modules['sklearn'] = None"
    done = python("-c", f"{hidden}; runpy.run_module('fastclf.bench', run_name='__main__')")
    assert done.returncode == 2
    assert "[bench]" in done.stderr
    assert "Traceback" not in done.stderr


def test_demo_runs():
    done = python(Path(__file__).parent.parent / "examples" / "demo.py", "--rows", "1000")
    assert done.returncode == 0, done.stderr
    assert "ROC AUC: 0.9" in done.stdout
    assert done.stdout.count(" agree\n") == 3
