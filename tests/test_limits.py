"""Memory stays within its stated bounds, and what cannot be held is refused, not fatal."""

import sys

import numpy as np
import pytest

import fastclf

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads memory use from /proc")

#: `peak(call)` gives the most bytes that a call adds to the process's resident memory.
PRELUDE = """
import resource
import numpy as np
import fastclf

rng = np.random.default_rng(0)

def status(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))

def peak(function, *args, **options):
    with open("/proc/self/clear_refs", "w") as reset:
        reset.write("5")
    before = status("VmRSS")
    function(*args, **options)
    return status("VmHWM") - before

def leave_room(size):
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + size, resource.RLIM_INFINITY))
"""
MEGABYTE = 1 << 20


@pytest.fixture
def measure(run_python):
    def run(*lines):
        # A fixed threshold keeps the allocator from reusing freed blocks, which would hide a copy.
        settings = {"FASTCLF_NUM_THREADS": "2", "MALLOC_MMAP_THRESHOLD_": "65536"}
        return run_python("\n".join([PRELUDE, *lines]), OMP_NUM_THREADS="1", **settings).split()

    return run


@on_linux
def test_the_measure_sees_a_copy(measure):
    (size,) = measure("print(peak(np.copy, np.ones(4_000_000)))")
    assert 28 * MEGABYTE < int(size) < 36 * MEGABYTE


@on_linux
def test_counting_needs_no_memory_per_row(measure):
    sizes = measure(
        "codes = rng.integers(10, size=8_000_000, dtype='u1')",
        "weights = np.ones(len(codes), 'f4')",
        "for true in codes, codes * np.int64(10**15), np.array(list('abcdefghij'))[codes]:",
        "    for metric in fastclf.confusion_matrix, fastclf.classification_report:",
        "        print(peak(metric, true, true[::-1]))",
        "        print(peak(metric, true, true[::-1], sample_weight=weights))",
    )
    assert len(sizes) == 12
    assert max(map(int, sizes)) < 4 * MEGABYTE


@on_linux
def test_unweighted_auc_needs_little_more_than_a_copy_of_the_scores(measure):
    ratios = measure(
        "true, even = rng.random(10_000_000) < 0.3, rng.random(10_000_000)",
        "tied, close = np.where(even < 0.9, 0.5, even), np.r_[1e300, 1 + even[1:] * 1e-9]",
        "for scores in even, even.astype('f4'), even.astype('f2'), tied, close:",
        "    print(peak(fastclf.roc_auc_score, true, scores) / scores.nbytes)",
    )
    assert len(ratios) == 5
    assert max(map(float, ratios)) <= 1.25, ratios


@on_linux
def test_fifty_thousand_classes_take_megabytes(measure):
    sizes = measure(
        "true = np.arange(50_000).repeat(2)",
        "data = true, np.roll(true, 1)",
        "print(peak(fastclf.matthews_corrcoef, *data))",
        "print(peak(fastclf.balanced_accuracy_score, *data))",
        "print(peak(fastclf.f1_score, *data, average='macro'))",
        "for weights in None, 'linear', 'quadratic':",
        "    print(peak(fastclf.cohen_kappa_score, *data, weights=weights))",
    )
    assert len(sizes) == 6
    assert max(map(int, sizes)) < 40 * MEGABYTE


def test_counts_pass_two_to_the_thirty_one():
    rows = 2_200_000_000
    true, predicted = np.broadcast_to(np.uint8(1), rows), np.broadcast_to(np.uint8(0), rows)
    assert fastclf.confusion_matrix(true, predicted).tolist() == [[0, 0], [rows, 0]]


def test_counts_pass_two_to_the_thirty_two():
    rows, width = 1_100_000, 4096
    marks = np.broadcast_to(np.ones(width, np.uint8), (rows, width))
    assert fastclf.hamming_loss(marks, np.broadcast_to(np.arange(width) > 0, marks.shape)) == 2**-12


@pytest.mark.parametrize("options", [{}, {"labels": range(10**6)}, {"normalize": "true"}])
def test_a_matrix_of_a_million_classes_is_refused(options):
    labels = np.arange(10**6)
    with pytest.raises(MemoryError, match="too large"):
        fastclf.confusion_matrix(labels, labels, **options)


@on_linux
@pytest.mark.parametrize("room", [1, 8, 24, 64, 200])
def test_a_limited_address_space_gives_errors_and_no_abort(measure, room):
    ends = measure(
        "many, scores = np.arange(1_000_000), rng.random(4_000_000)",
        "true, words = scores < 0.5, many[:300_000].astype('U20')",
        "calls = [",
        "    lambda: fastclf.confusion_matrix(many, many),",
        "    lambda: fastclf.confusion_matrix(many[:20_000], many[:20_000]),",
        "    lambda: fastclf.f1_score(many * 1000, many * 1000, average='macro'),",
        "    lambda: fastclf.f1_score(words, words, average='macro'),",
        "    lambda: fastclf.roc_auc_score(true, scores, sample_weight=scores),",
        "    lambda: fastclf.roc_curve(true, scores),",
        "]",
        f"leave_room({room * MEGABYTE})",
        "for call in calls:",
        "    try:",
        "        call()",
        "        print('done')",
        "    except MemoryError:",
        "        print('refused')",
        "print(fastclf.accuracy_score([0, 1], [0, 0]))",
    )
    assert ends[:2] == ["refused", "refused"]
    assert ends[6:] == ["0.5"]
