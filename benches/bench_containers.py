"""Numeric columns of each container beside the NumPy arrays that hold the same values."""

import numpy as np
import pytest

from fastclf.bench import cases
from fastclf.bench.timing import agree

SIZES = [10_000_000]
CASES = [
    cases.Case("confusion_matrix", cases.binary_labels, {}),
    cases.Case("roc_auc_score", cases.binary_scores, {}),
    cases.Case("log_loss", cases.binary_scores, {}),
]
#: The package of each container, and how it wraps an array.
CONTAINERS = {
    "numpy": ("numpy", lambda _, values: values),
    "pandas": ("pandas", lambda pd, values: pd.Series(values)),
    "pandas-nullable": ("pandas", lambda pd, values: pd.Series(pd.array(values))),
    "polars": ("polars", lambda pl, values: pl.Series(values)),
    "arrow": ("pyarrow", lambda pa, values: pa.array(values)),
    "arrow-chunked": ("pyarrow", lambda pa, values: pa.chunked_array(np.array_split(values, 100))),
    "torch": ("torch", lambda torch, values: torch.from_numpy(values)),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_container(benchmark, made, case, container, rows):
    package, wrap = CONTAINERS[container]
    module = pytest.importorskip(package)
    metric, arrays = case.bound("fastclf"), made(case.data, rows)
    benchmark.group = f"containers: {case.name}, {rows:,} rows"
    answer = benchmark(metric, *(wrap(module, values) for values in arrays))
    assert agree(answer, metric(*arrays))
