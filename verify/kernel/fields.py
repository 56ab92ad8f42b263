"""Typed access to parsed JSON. Every failure is an input error that names its place."""

from collections.abc import Collection
from typing import Any, TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import Real
from verify.kernel.parser import parse_constant

Json: TypeAlias = dict[str, Any]


def fields(value: object, place: str, required: str, optional: str = "") -> Json:
    """An object with all of the `required` keys and no others but the `optional` ones."""
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object, found {quoted(value)}")
    known = (required + " " + optional).split()
    for key in value:
        if key not in known:
            raise InputError(f"{place}: unknown field {quoted(key)}; known: {', '.join(known)}")
    for key in required.split():
        if key not in value:
            raise InputError(f"{place}: the field {key!r} is missing")
    return value


def items(value: object, place: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{place}: expected a list, found {quoted(value)}")
    if length not in (None, len(value)):
        raise InputError(f"{place}: expected {length} entries, found {len(value)}")
    return value


def text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place}: expected text, found {quoted(value)}")
    return value


def choice(value: object, place: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{place}: {quoted(value)} is not one of {', '.join(known)}")
    return value


def real(value: object, place: str) -> Real:
    """A JSON integer, or a constant formula. Readers pass JSON decimals on as their text."""
    if type(value) is int:
        return mpq(value)
    if not isinstance(value, str):
        raise InputError(f"{place}: expected a number or a formula, found {quoted(value)}")
    try:
        return parse_constant(value)
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def rational(value: object, place: str) -> mpq:
    number = real(value, place)
    if not isinstance(number, mpq):
        raise InputError(f"{place}: expected a rational number, found {quoted(value)}")
    return number


def integer(value: object, place: str, least: int, most: int) -> int:
    number = value if type(value) is int else rational(value, place)
    if number.denominator != 1 or not least <= number <= most:
        found = quoted(str(mpq(number)))
        raise InputError(f"{place}: expected a whole number from {least} to {most}, found {found}")
    return int(number)
