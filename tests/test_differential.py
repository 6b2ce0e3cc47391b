"""Random calls do what scikit-learn's do: the same values, types, errors and warnings."""

import math

import numpy as np
import pytest
import scipy.sparse
import sklearn.calibration
import sklearn.metrics

import fastclf
from outcomes import assert_same, outcome
from random_calls import random_call
from registry import AREAS, CASES, DROP_INS, LOSSES, RATIOS, sample

CALLS = 300
AT_THRESHOLDS = [*RATIOS, "accuracy_score", "matthews_corrcoef", "cohen_kappa_score"]


def reference(name):
    return getattr(sklearn.metrics, name, None) or getattr(sklearn.calibration, name)


def differs_on_purpose(name, true, other, options):
    """The calls that docs/differences.md lists, and that other tests pin down."""
    weights = np.asarray(options.get("sample_weight", 1))
    if weights.any() and not weights.sum():
        return True
    if true.ndim == 2:
        return name in LOSSES and "labels" in options
    one_class = len(set(true)) == 1
    if name == "class_likelihood_ratios":
        return len({*true, *other}) == 1 and "labels" not in options
    if name == "hinge_loss":
        return one_class and other.size == len(other)
    return name == "roc_auc_score" and one_class and other.shape[1:] == (2,)


def may_add_a_warning(name, options):
    skips_classes = options.get("average") == "weighted" or options.get("multi_class") == "ovo"
    return options.get("beta") in (0, math.inf) or (name in AREAS and skips_classes)


def compare(name, seed):
    """Whether scikit-learn gave a value, which was then compared."""
    data, options = random_call(name, seed)
    if differs_on_purpose(name, *data, options):
        return False
    ours, theirs = [], []
    if name == "metric_at_thresholds":
        inner = AT_THRESHOLDS[seed % len(AT_THRESHOLDS)]
        ours, theirs = [getattr(fastclf, inner)], [reference(inner)]
    got = outcome(getattr(fastclf, name), *data, *ours, **options)
    expected = outcome(reference(name), *data, *theirs, **options)
    if expected.error:
        # Where a multilabel matrix is refused, scikit-learn's class depends on its format.
        is_sparse = any(map(scipy.sparse.issparse, data))
        assert got.error in (expected.error, "ValueError" if is_sparse else expected.error)
        return False
    assert got.error is None, got.value
    assert_same(got.value, expected.value, 1e-11)
    # Those come from NumPy, when scikit-learn divides by zero.
    warned = expected.warned - {"RuntimeWarning"}
    assert got.warned >= warned if may_add_a_warning(name, options) else got.warned == warned
    return True


@pytest.mark.parametrize("name", DROP_INS)
def test_random_calls(name):
    compared = 0
    for seed in range(CALLS):
        try:
            compared += compare(name, seed)
        except AssertionError as error:
            error.add_note(f"seed {seed}: {random_call(name, seed)}")
            raise
    assert compared > CALLS / 6


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.name != "metric_at_thresholds"], ids=str
)
def test_input_large_enough_to_be_partitioned(case):
    data = sample(case.kind, 9000 if case.takes_labels else 100)
    weights = np.random.default_rng(0).integers(1, 9, len(data[0])) / 8
    for options in [{}, *[{"sample_weight": weights}] * case.takes_weights]:
        assert_same(case(*data, **options), reference(case.name)(*data, **case.options, **options))
