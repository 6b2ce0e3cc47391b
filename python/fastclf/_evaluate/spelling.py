"""What the labels of a text file stand for, since such a file has no types to say so."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from decimal import Decimal

from fastclf._tallies import Cells

#: How programs write a missing value. Among words, the second kind may be a class: NA is Namibia.
_NEVER_LABELS = {"NaN", "<NA>", r"\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}
_GAPS = {
    *_NEVER_LABELS,
    *("NA", "N/A", "n/a", "nan", "NULL", "null", "None", "?", "-", "."),
    *(sign + word for sign in ("", "-") for word in ("inf", "Inf", "Infinity")),
}
_BOOLEANS = {"false": Decimal(0), "true": Decimal(1)}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_PLAIN_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")


def _value(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else _BOOLEANS.get(text.lower())


def has_words(texts: Iterable[str]) -> bool:
    """Whether some text is neither a number, a boolean nor a missing value."""
    return any(text not in _GAPS and _value(text) is None for text in texts)


def has_numbers(texts: Iterable[str]) -> bool:
    """Booleans count as numbers."""
    return any(_value(text) is not None for text in texts)


def gaps(texts: Collection[str]) -> set[str]:
    """The cells that would stand for a missing value among `texts`."""
    found = _GAPS.intersection(texts)
    if not found or len(found) == len(texts) or has_words(texts):
        return found & _NEVER_LABELS
    # R writes a missing number to JSON as a string.
    return {*found, *map(json.dumps, found)}


def nested(texts: Iterable[str]) -> set[str]:
    """Those that may be JSON lists or objects, turned into text."""
    found = set()
    for text in texts:
        if text.startswith(("[", "{")):
            with suppress(ValueError):
                json.loads(text)
                found.add(text)
    return found


def integers(texts: Iterable[str]) -> list[int] | None:
    """The numbers, if all are written as 7 or 7.0."""
    numbers = []
    for text in texts:
        match = _PLAIN_INTEGER.fullmatch(text)
        if match is None:
            return None
        numbers.append(int(match[1]))
    return numbers


def check_one_spelling(classes: Collection[str], *, were_numbers: bool) -> None:
    """Codes such as 01 and 1 may differ, but not if some column held them as numbers."""
    has_booleans = not _BOOLEANS.keys().isdisjoint(map(str.lower, classes))
    if not were_numbers and (not has_booleans or has_words(classes)):
        return
    spellings: dict[Decimal, str] = {}
    for text in classes:
        value = _value(text)
        if value is not None and spellings.setdefault(value, text) != text:
            raise ValueError(
                f"the labels {spellings[value]!r} and {text!r} are one value written in two ways; "
                "write each class alike in every column and file"
            )


def check_one_header(cells: Cells, true: str, predicted: str) -> None:
    """A repeated header makes two classes of the columns' names, which meet only each other."""
    names = [str(label).lstrip("\ufeff").strip('"') for label in cells.classes]
    if true == predicted or true not in names or predicted not in names:
        return
    pairs = {(names[t], names[p]) for t, p in zip(cells.true, cells.predicted, strict=True)}
    if {pair for pair in pairs if true in pair or predicted in pair} == {(true, predicted)}:
        raise ValueError(
            f"the header ({true!r}, {predicted!r}) occurs again among the rows, as when files are "
            "joined; remove those lines, or name the files one by one"
        )
