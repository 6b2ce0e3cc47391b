"""torch tensors as labels, scores and weights. Needs no other optional package."""

import math

import numpy as np
import pytest

import fastclf
from outcomes import assert_same
from registry import CASES, sample

torch = pytest.importorskip("torch")

ROWS = 1100
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64"]
FLOATS = ["float8_e4m3fn", "float16", "bfloat16", "float32", "float64"]
LAYOUTS = {
    "contiguous": lambda tensor: tensor,
    "column of a matrix": lambda tensor: torch.stack([tensor, tensor], 1)[:, 1],
    "offset": lambda tensor: torch.cat([tensor[:3], tensor])[3:],
    "one column": lambda tensor: tensor[:, None],
    "list of 0-d tensors": list,
}


@pytest.mark.parametrize("dtype", DTYPES + FLOATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_dtype_and_layout_in_every_role(dtype, layout):
    true, steps = np.random.default_rng(0).integers([[2], [5]], size=(2, ROWS))
    tensor = torch.tensor(steps).to(getattr(torch, dtype))

    def results(values):
        return (
            fastclf.confusion_matrix(values, true),
            fastclf.roc_curve(true, values),
            fastclf.roc_auc_score(true, steps, sample_weight=values),
        )

    assert_same(results(LAYOUTS[layout](tensor)), results(tensor.double().numpy()), 0)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_metric_takes_tensors_that_need_gradients(case):
    true, other = sample(case.kind, 200)
    tensor = torch.tensor(other, dtype=torch.float64, requires_grad=True) * 1
    if tensor.ndim == 2:
        tensor = tensor.T.contiguous().T
    assert_same(case(torch.tensor(true), tensor), case(true, other), 0)
    assert tensor.requires_grad


@pytest.mark.filterwarnings("ignore:some rows")
@pytest.mark.parametrize("case", [case for case in CASES if "scores" in case.kind], ids=str)
def test_bfloat16_scores_and_weights_are_read_exactly(case):
    true, scores = sample(case.kind, 200)
    tensor, weights = torch.tensor(scores).bfloat16(), torch.linspace(0.1, 3, 200).bfloat16()
    if "multi_class" in case.options:
        tensor = torch.tensor([[0.5, 0.25, 0.125, 0.125]]).bfloat16()[0, scores.argsort(1)]
    options = {"sample_weight": weights} if case.takes_weights else {}
    widened = {name: value.float().numpy() for name, value in options.items()}
    assert_same(case(true, tensor, **options), case(true, tensor.float().numpy(), **widened), 0)


def test_a_bfloat16_softmax_counts_as_probabilities():
    logits = torch.tensor(np.random.default_rng(0).normal(0, 3, (2000, 10)))
    probabilities, true = logits.bfloat16().softmax(1), logits.argmax(1)
    assert fastclf.roc_auc_score(true, probabilities, multi_class="ovr") > 0.99


def test_sparse_expanded_and_lazily_negated_tensors():
    marks = torch.eye(3)
    assert fastclf.accuracy_score(marks.to_sparse(), marks) == 1
    assert fastclf.accuracy_score(torch.ones(1).expand(4), [1, 1, 1, 0]) == 0.75
    assert fastclf.roc_auc_score([1, 0], torch.tensor([1j, 2j]).conj().imag) == 1


def test_a_list_of_losses_or_rows_that_need_gradients():
    scores = torch.tensor([[0.75, 0.25], [0.25, 0.75]], requires_grad=True)
    assert fastclf.roc_auc_score([0, 1], list(scores[:, 1])) == 1
    assert fastclf.brier_score_loss([0, 1], list(scores)) == 1 / 16


def test_a_tensor_is_copied_to_the_host():
    class Elsewhere(torch.Tensor):
        def numpy(self):
            raise TypeError("not in host memory")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    assert fastclf.roc_auc_score([0, 1], torch.tensor([0.1, 0.9]).as_subclass(Elsewhere)) == 1


def test_unusable_tensors():
    with pytest.raises(ValueError, match=r"y_score .* row 1\b"):
        fastclf.roc_auc_score([0, 1], torch.tensor([0, math.nan]).bfloat16())
    with pytest.raises(ValueError, match="y_score"):
        fastclf.roc_auc_score([0, 1], torch.tensor([1j, 2j]))
    with pytest.raises(fastclf.InvalidParameterError, match="y_true"):
        fastclf.accuracy_score(torch.tensor(1), [1])
