"""One description per parameter, filled into the docstring of each function that takes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MEANINGS = {
    "y_true": "The true labels or, for a multilabel metric, a 0/1 matrix with a column per label.",
    "y_pred": "The predicted labels, shaped like `y_true`.",
    "y_score": "Scores that rise with the positive class, or a column per class in sorted order.",
    "y_proba": "Probabilities of the positive class, or a column per class in sorted order.",
    "y_prob": "Probabilities of the positive class.",
    "sample_weight": "A weight per row. By default each row counts once.",
    "labels": "The classes to report on, in order; column numbers for multilabel input.",
    "pos_label": "The class that counts as positive.",
    "average": (
        '"binary" for `pos_label` alone; "micro" to pool the counts; "macro" for the mean over '
        'classes;\n    "weighted" to weigh those by support; "samples" for the mean over '
        "multilabel rows; None for each class."
    ),
    "zero_division": 'The value where the denominator is 0. "warn" gives 0 and a warning.',
    "normalize": "Whether to divide by the total weight of the rows.",
    "beta": "How many times more recall counts than precision.",
    "drop_intermediate": "Whether to leave out points that do not change the curve's outline.",
    "replace_undefined_by": "What to return, with a warning, where the value is undefined.",
    "n_bins": "The number of bins.",
    "strategy": '"uniform" for bins of equal width, "quantile" for bins of equal mass.',
    "ignore_ties": "Whether tied items take successive places, later columns first.",
}


def documented(**own_meanings: str) -> Callable[[_Function], _Function]:
    """Add a Parameters section ahead of the docstring's Examples."""

    def add_section(function: _Function) -> _Function:
        code, doc = function.__code__, function.__doc__
        if doc:
            # Python 3.13 strips a docstring's indentation; earlier versions keep it.
            flush = doc.replace("\n    ", "\n") if "\n    Examples" in doc else doc
            head, title, examples = flush.partition("Examples\n")
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            meanings = (own_meanings.get(name) or _MEANINGS[name] for name in names)
            entries = "".join(map("{}\n    {}\n".format, names, meanings))
            function.__doc__ = f"{head}Parameters\n----------\n{entries}\n{title}{examples}"
        return function

    return add_section
