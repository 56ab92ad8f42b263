"""Values as they are typed on the command line: lists, NAME=VALUE, and those of --set."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from gmpy2 import mpq

from verify.kernel.errors import InputError, located, quoted
from verify.kernel.parser import parse_constant
from verify.kernel.problem import Problem

Overrides = Mapping[str, tuple[Any, ...]]
_MOST_VALUES = 10**6
_WORDS = {"True": True, "true": True, "False": False, "false": False, "None": None}


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside parentheses."""
    entries, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            entries.append("")
        else:
            entries[-1] += character
    return [entry.strip() for entry in entries]


def split_assignment(text: str, example: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise InputError(f"expected the form {example}, found {quoted(text)}")
    return name, value


def _values(text: str) -> Iterable[object]:
    if text in _WORDS:
        return [_WORDS[text]]  # as text, "False" would be true
    first, dots, last = text.partition("..")
    if dots:
        low, high = parse_constant(first), parse_constant(last)
        if not (isinstance(low, mpq) and isinstance(high, mpq) and low % 1 == high % 1 == 0):
            raise InputError("a range runs between whole numbers")
        if high < low:
            raise InputError("the range is empty, as it runs backwards")
        if high - low >= _MOST_VALUES:
            raise InputError(f"a range may hold at most {_MOST_VALUES} values")
        return range(int(low), int(high) + 1)
    try:
        value = parse_constant(text)
    except InputError:
        if not text[:1].isalpha():
            raise
        return [text]  # a word or a formula, which the claim itself makes sense of
    if not isinstance(value, mpq):
        return [text]
    return [
        int(value) if value % 1 == 0 else Fraction(int(value.numerator), int(value.denominator))
    ]


@lru_cache(maxsize=1)  # each claim of a run asks
def parse_settings(settings: tuple[str, ...]) -> Overrides:
    values: dict[str, tuple[Any, ...]] = {}
    for setting in settings:
        with located(f"--set {setting}"):
            name, text = split_assignment(setting, "m=64")
            more = (value for entry in split_list(text) for value in _values(entry))
            values[name] = tuple(dict.fromkeys((*values.get(name, ()), *more)))
    return values


def require_one_output(problem: Problem, option: str) -> None:
    """The largest of the outputs' Lipschitz constants is less than that of the whole map."""
    if problem.norm == "lipschitz" and problem.outputs > 1:
        raise InputError(
            f"the Lipschitz constant is that of one output, and there are {problem.outputs}; "
            f"pick one with {option}"
        )
