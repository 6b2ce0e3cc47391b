"""Python threads, forked children, worker pools, Ctrl-C, and data that changes under a call."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

import fastclf
from outcomes import assert_same
from registry import CASES, sample

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def test_many_python_threads_get_the_answers_of_one(set_threads):
    set_threads(3)
    names = ("confusion_matrix", "roc_auc_score", "roc_curve", "log_loss")
    cases = [case for case in CASES if case.name in names and case.kind.startswith("binary")]
    jobs = [(case, sample(case.kind, rows, rows)) for case in cases for rows in (50, 140_000)]
    expected = tuple(case(*data) for case, data in jobs)
    with ThreadPoolExecutor(8) as pool:
        got = tuple(pool.map(lambda job: job[0](*job[1]), jobs * 6))
    assert_same(got, expected * 6, 0)


@on_posix
def test_children_forked_after_and_during_a_parallel_call(run_python):
    printed = run_python(
        """
        import multiprocessing, threading
        import numpy as np
        import fastclf

        scores = np.random.default_rng(0).random(400_000)
        true = np.arange(len(scores)) % 2

        def area(_=None):
            return fastclf.roc_auc_score(true, scores)

        def in_children():
            with multiprocessing.get_context("fork").Pool(3) as pool:
                return pool.map_async(area, range(3)).get(120)

        def keep_busy():
            while not finished.is_set():
                area()

        expected, found, finished = area(), in_children(), threading.Event()
        threading.Thread(target=keep_busy).start()
        try:
            for _ in range(5):
                found += in_children()
        finally:
            finished.set()
        print(found == [expected] * 18 and area() == expected)
        """,
        FASTCLF_NUM_THREADS="3",
    )
    assert printed == "True"


@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "5,2"}, 5),
        ({"OMP_NUM_THREADS": "3", "FASTCLF_NUM_THREADS": "7"}, 7),
        ({"OMP_NUM_THREADS": "3", "FASTCLF_NUM_THREADS": "many"}, 3),
        ({"OMP_NUM_THREADS": "3", "FASTCLF_NUM_THREADS": "0"}, 3),
    ],
)
def test_thread_count_from_the_environment(run_python, variables, threads):
    code = "import fastclf; print(fastclf.get_num_threads())"
    assert run_python(code, **variables) == str(threads)


def test_setting_and_restoring_the_thread_count(set_threads):
    default = fastclf.get_num_threads()
    set_threads(default + 1)
    assert fastclf.get_num_threads() == default + 1
    set_threads(None)
    assert fastclf.get_num_threads() == default
    for count in (0, -1, 1.5, 10**6):
        with pytest.raises(fastclf.InvalidParameterError):
            set_threads(count)


def test_joblib_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("FASTCLF_NUM_THREADS", raising=False)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        counts = joblib.Parallel(2)(joblib.delayed(fastclf.get_num_threads)() for _ in range(2))
    assert counts == [1, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize(("allowed", "started"), [("1", "0 0"), ("3", "0 2")])
def test_threads_start_only_for_large_input_and_within_the_limit(run_python, allowed, started):
    code = """
        import os
        import numpy as np
        import fastclf

        before = len(os.listdir("/proc/self/task"))
        for rows in 1000, 1_000_000:
            true = np.arange(rows) % 2
            fastclf.f1_score(true, true), fastclf.roc_auc_score(true, np.arange(rows))
            print(len(os.listdir("/proc/self/task")) - before, end=" ")
        """
    assert run_python(code, OMP_NUM_THREADS=allowed) == started


@on_posix
@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_stops_calls_that_would_outlast_the_timeout(run_python, threads):
    """The signal comes from a Python thread, which can only run if the call releases the GIL."""
    code = """
        import os, signal, threading
        import numpy as np
        import fastclf

        signal.signal(signal.SIGINT, signal.default_int_handler)
        ones = np.broadcast_to(np.int8(1), 10**12)
        marks = np.broadcast_to(np.int8([0, 1]), (10**10, 2))
        calls = [
            lambda: fastclf.accuracy_score(ones, ones),
            lambda: fastclf.roc_curve(ones, ones),
            lambda: fastclf.coverage_error(marks, marks),
            lambda: fastclf.log_loss(ones[: 10**11], ones[: 10**11], labels=[0, 1]),
        ]
        for call in calls:
            try:
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                call()
            except KeyboardInterrupt:
                print("stopped", end=" ")
        print(fastclf.accuracy_score(ones[: 10**6], ones[: 10**6]))
        """
    assert run_python(code, FASTCLF_NUM_THREADS=threads) == "stopped " * 4 + "1.0"


def test_arrays_written_to_during_a_call_give_an_answer_or_a_value_error(run_python):
    """A panic or a crash fails the child. Any answer will do."""
    code = """
        import sys, threading, warnings
        import numpy as np
        import fastclf

        warnings.simplefilter("ignore")
        sys.setswitchinterval(1e-4)
        rng, rows = np.random.default_rng(0), 140_000
        flags, labels, scores = np.arange(rows) % 2, np.arange(rows) % 3, rng.random(rows)
        words = labels.astype("U20")
        states = [
            (flags, [flags.copy(), 1 - flags, flags * 0]),
            (labels, [labels.copy(), labels * 300, labels << 60, -labels]),
            (scores, [scores.copy(), scores * 0, scores * -1e300, scores.round(1)]),
            (words, [words.copy(), np.full(rows, "a long and \\u4e00 wide label")]),
        ]
        finished = threading.Event()

        def scribble():
            while not finished.is_set():
                for array, values in states:
                    array[:] = values[rng.integers(len(values))]

        calls = [
            lambda: fastclf.confusion_matrix(labels, flags),
            lambda: fastclf.f1_score(words, words, average="macro"),
            lambda: fastclf.cohen_kappa_score(labels, flags, weights="linear"),
            lambda: fastclf.roc_auc_score(flags, scores),
            lambda: fastclf.average_precision_score(flags, scores, sample_weight=labels),
            lambda: fastclf.roc_curve(flags, scores),
            lambda: fastclf.calibration_curve(flags, scores, strategy="quantile"),
            lambda: fastclf.ndcg_score(flags.reshape(-1, 200), scores.reshape(-1, 200)),
            lambda: fastclf.f1_score(*[flags.reshape(-1, 7)] * 2, average="samples"),
        ]
        threading.Thread(target=scribble).start()
        answers = 0
        try:
            for call in calls * 15:
                try:
                    answers += call() is not None
                except ValueError:
                    pass
        finally:
            finished.set()
        print(answers)
        """
    assert int(run_python(code, FASTCLF_NUM_THREADS="2")) > 0
