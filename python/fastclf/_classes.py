"""Classes: finding them, choosing the positive one, and matching them to columns of scores."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._containers import as_array, is_a
from fastclf._inputs import as_labels
from fastclf._types import Array, Column, Data, Label, Truth

ALL = sys.maxsize


def distinct_labels(values: Data, name: str) -> Array:
    """The sorted classes of a column of labels."""
    column = as_labels(values, name)
    return label_array(_core.classes(column, name, ALL), label_kind(values, column))


def label_list(labels: Data) -> list[Label]:
    """The `labels` argument as Python values, which compare and hash by value."""
    if isinstance(labels, range):
        return list(labels)
    found: list[Label] = as_array(as_labels(labels, "labels"), "labels").tolist()
    return found


def kernel_label(label: Any) -> Label | None:
    """A label as the kernels take it, or None if no row can have it."""
    if isinstance(label, str):
        return label
    if isinstance(label, (int, Real, np.bool_)):
        number: Any = label
        if (
            -(2**64) <= (number if type(number) is int else float(number)) <= 2**64
            and int(number) == number
        ):
            return int(number)
    return None


def label_kind(values: Data, column: Column) -> str:
    """How a column's labels print: "b" as True, "i" as 1, "f" as 1.0 and "U" as text."""
    kind = column.dtype.kind
    if kind in "biu" and is_a(
        getattr(values, "dtype", None), "pandas.api.extensions", "ExtensionDtype"
    ):
        # scikit-learn turns nullable columns into floats, and reports are keyed by these names.
        return kind.replace("u", "i") if hasattr(values.dtype, "categories") else "f"
    return {"b": "b", "i": "i", "u": "i", "f": "f", "V": "f"}.get(kind, "U")


def widest_kind(*kinds: str) -> str:
    return max(kinds, key="bifU".index)


def shown_labels(classes: Sequence[Label], kind: str) -> list[Label]:
    """Classes in the type that the user gave them in, where that loses nothing."""
    if kind == "b":
        return list(map(bool, classes))
    if kind == "f" and all(float(label) == label for label in classes):
        return list(map(float, classes))
    return list(classes)


def label_array(classes: Sequence[Label] | Array, kind: str) -> Array:
    if isinstance(classes, np.ndarray):
        exact = kind == "b" or (kind == "f" and max(-classes[0], classes[-1]) <= 2**53)
        return classes.astype({"b": bool, "f": float}[kind]) if exact else classes
    shown = shown_labels(classes, kind)
    array = np.array(shown)
    return array if array.tolist() == shown else np.array(shown, object)


def positions(classes: Sequence[Label], labels: Sequence[Label]) -> Array:
    """Where each of `labels` stands in `classes` (its last copy), or -1."""
    if classes and labels and isinstance(classes[0], str) != isinstance(labels[0], str):
        raise ValueError("labels and the data must both be text, or both be numbers")
    index = dict(zip(classes, range(len(classes)), strict=True))
    return np.array([index.get(label, -1) for label in labels], np.intp)


def describe(classes: Sequence[Label]) -> str:
    """A list short enough for a message."""
    return "[" + ", ".join(map(repr, classes[:8])) + ", ..." * (len(classes) > 8) + "]"


def implies_positive(classes: Sequence[Label]) -> bool:
    """Whether the classes leave no doubt that 1 is the positive one."""
    return set(classes) <= {0, 1} or set(classes) <= {-1, 1}


def positive_label(classes: Sequence[Label] | Array, pos_label: Label) -> Label:
    """`pos_label`, or 1 where the classes imply it."""
    if pos_label is not None:
        return pos_label
    found = classes.tolist() if isinstance(classes, np.ndarray) else classes
    if implies_positive(found):
        return 1
    raise ValueError(
        f"y_true has the classes {describe(found)}; pass pos_label to say which one is positive"
    )


def check_pos_label(classes: Sequence[Label], pos_label: Label) -> None:
    """With both classes at hand, the positive one must be among them."""
    if len(classes) == 2 and pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is neither of the classes {describe(classes)}")


def not_binary(column: Column) -> ValueError:
    classes = describe(_core.classes(column, "y_true", ALL))
    return ValueError(f"y_true has more than two classes, {classes}, but this call takes two")


def binary_classes(column: Column) -> list[Label]:
    """One or two classes. A third may hide further down, where the kernels will meet it."""
    classes = _core.classes(column, "y_true", 2)
    if len(classes) > 2:
        raise not_binary(column)
    return classes


def binary_truth(column: Column, classes: list[Label], pos_label: Label) -> Truth:
    """Labels that must all be among `classes`."""
    return column, classes, classes.index(pos_label) if pos_label in classes else None, False


def one_against_the_rest(column: Column, pos_label: Label) -> Truth:
    """Labels of any number of classes."""
    label = kernel_label(pos_label)
    if label is None:
        return column, [], None, True
    others = [found for found in _core.classes(column, "y_true", 2) if found != label]
    classes = sorted([label, *others[:1]], key=lambda found: (isinstance(found, str), found))
    return column, classes, classes.index(label), True


def column_classes(
    column: Column, width: int, labels: Data, scores_name: str, *, any_order: bool = False
) -> list[Label]:
    """The sorted classes that `width` columns of scores stand for."""
    if labels is None:
        classes = _core.classes(column, "y_true", width)
        if len(classes) != width:
            raise ValueError(
                f"y_true has {len(_core.classes(column, 'y_true', ALL))} class(es) but "
                f"{scores_name} scores {width}; pass labels to list the class of every column"
            )
        return classes
    return listed_classes(labels, width, scores_name, any_order=any_order)


def listed_classes(
    labels: Data, width: int | None, scores_name: str, *, any_order: bool = False
) -> list[Label]:
    listed = as_labels(labels, "labels")
    classes = _core.classes(listed, "labels", ALL)
    if not any_order and classes != label_list(listed):
        raise ValueError("labels must be sorted and distinct, as the columns of scores are")
    if width is not None and len(classes) != width:
        raise ValueError(f"labels lists {len(classes)} class(es) but {scores_name} scores {width}")
    return classes
