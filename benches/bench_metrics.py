"""Every drop-in function beside scikit-learn's, on small and on large input."""

import pytest

from fastclf.bench import cases
from fastclf.bench.timing import agree

SIZES = cases.SIZES


@pytest.fixture(scope="module")
def answers():
    """The first answer for each case and size, which the other library must match."""
    return {}


@pytest.mark.parametrize("library", cases.LIBRARIES)
@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.name)
def test_metric(benchmark, made, answers, case, library, rows):
    benchmark.group = f"{case.name}, {rows:,} rows"
    answer = benchmark(case.bound(library), *made(case.data, rows))
    assert agree(answer, answers.setdefault(benchmark.group, answer))
