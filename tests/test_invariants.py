"""Properties that every metric has, stated once and run over the registry."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn.calibration
import sklearn.metrics

import fastclf
from outcomes import assert_same
from registry import CASES, DROP_INS, RATIOS, sample

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 300
#: Public functions that scikit-learn lacks, or that are not metrics.
OUR_OWN = {"get_scorer", "get_scorer_names"}


def over(cases):
    return pytest.mark.parametrize("case", list(cases), ids=str)


def theirs(name):
    return getattr(sklearn.metrics, name, None) or getattr(sklearn.calibration, name, None)


def test_no_metric_is_left_out_of_the_registry():
    functions = {name for name in fastclf.__all__ if inspect.isfunction(getattr(fastclf, name))}
    assert set(filter(theirs, functions)) - OUR_OWN == set(DROP_INS)
    assert {case.name for case in CASES} == set(DROP_INS)
    assert len(DROP_INS) == 36


@over(case for case in CASES if case.name != "auc")
def test_row_order_plays_no_part(case):
    true, other = sample(case.kind, ROWS)
    order = np.random.default_rng(1).permutation(ROWS)
    assert_same(case(true[order], other[order]), case(true, other), 1e-13)


@over(case for case in CASES if case.takes_labels and case.name != "metric_at_thresholds")
@pytest.mark.parametrize(
    "names",
    [[-7, -2, 0, 2**62], [2.0, 3.0, 1e6, 1e15], ["", "10", "9", "a rather long näme for a class"]],
    ids=["integers", "floats", "text"],
)
def test_renaming_classes_in_order_changes_nothing(case, names):
    true, other = sample(case.kind, ROWS)
    renamed = np.array(names)[other] if case.kind.endswith("labels") else other
    takes_positive = "pos_label" in inspect.signature(getattr(fastclf, case.name)).parameters
    options = {"pos_label": names[1]} if takes_positive and case.kind.startswith("binary") else {}
    assert_same(case(np.array(names)[true], renamed, **options), case(true, other), 0)


@over(case for case in CASES if case.kind == "labels" and "weights" not in case.options)
def test_swapping_classes_only_moves_their_results(case):
    true, predicted = sample(case.kind, ROWS)
    swap = np.array([2, 0, 3, 1])
    takes_labels = "labels" in inspect.signature(getattr(fastclf, case.name)).parameters
    options = {"labels": swap} if takes_labels else {}
    assert_same(case(swap[true], swap[predicted], **options), case(true, predicted), 1e-14)


@over(case for case in CASES if case.takes_weights)
def test_whole_weights_are_repeated_rows(case):
    true, other = sample(case.kind, ROWS)
    weights = np.random.default_rng(2).integers(4, size=ROWS)
    repeated = case(true.repeat(weights, 0), other.repeat(weights, 0))
    assert_same(case(true, other, sample_weight=weights), repeated, 1e-13, types=False)


@over(case for case in CASES if case.takes_weights and "matrix" not in case.name)
@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900])
def test_the_scale_of_weights_plays_no_part(case, factor):
    data, weights = sample(case.kind, ROWS), np.random.default_rng(3).random(ROWS)
    results = [case(*data, sample_weight=scaled) for scaled in (weights * factor, weights)]
    if case.name == "classification_report":
        results = [report["weighted avg"]["f1-score"] for report in results]
    elif case.name == "precision_recall_fscore_support":
        results = [result[:3] for result in results]
    assert_same(*results, 1e-14)


@over(CASES)
def test_same_bits_on_any_thread_count_and_instruction_set(case, set_threads, every_level):
    rows = 270_000 if case.takes_labels or case.name == "auc" else 140_000
    rows = 20_000 if case.options.get("average") == "samples" and "scores" in case.kind else rows
    data = sample(case.kind, rows)
    weights = [{"sample_weight": np.random.default_rng(4).random(rows)}] * case.takes_weights
    for options in [{}, *weights]:
        results = set()
        for threads in (1, 8, 2):
            set_threads(threads)
            results.add(pickle.dumps(case(*data, **options)))
        results |= {pickle.dumps(case(*data, **options)) for _ in every_level()}
        assert len(results) == 1


@over(CASES)
def test_arguments_are_left_unchanged(case):
    data = [*sample(case.kind, ROWS), np.linspace(0, 1, ROWS)]
    before = tuple(array.copy() for array in data)
    case(*data[:2], **({"sample_weight": data[2]} if case.takes_weights else {}))
    assert_same(tuple(data), before, 0)


@pytest.mark.parametrize("name", [*RATIOS, "accuracy_score", "matthews_corrcoef", "roc_auc_score"])
def test_a_perfect_prediction_scores_exactly_one(name):
    rng = np.random.default_rng(5)
    true = rng.integers(2, size=20_000)
    assert getattr(fastclf, name)(true, true, sample_weight=rng.random(len(true))) == 1


@pytest.mark.parametrize("name", DROP_INS)
def test_signature_is_scikit_learns(name):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(parameter.name, parameter.kind, repr(parameter.default)) for parameter in found]

    assert parameters(getattr(fastclf, name)) == parameters(theirs(name))


@pytest.mark.parametrize("name", DROP_INS)
def test_function_has_its_name_and_pickles_by_it(name):
    function = getattr(fastclf, name)
    assert function.__name__ == name
    assert pickle.loads(pickle.dumps(function)) is function
