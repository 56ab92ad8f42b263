"""Typed access to parsed JSON. Every failure is an input error that names its place."""

from collections.abc import Collection
from typing import Any, TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import Real
from verify.kernel.parser import Allowance, parse_constant

Json: TypeAlias = dict[str, Any]


def _described(value: object) -> str:
    """In the words of JSON, and without a walk through what may be most of the file."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return quoted(value)


def fields(value: object, place: str, required: str, optional: str = "") -> Json:
    """An object with all of the `required` keys and no others but the `optional` ones."""
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object, found {_described(value)}")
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
        raise InputError(f"{place}: expected a list, found {_described(value)}")
    if length not in (None, len(value)):
        raise InputError(f"{place}: expected {length} entries, found {len(value)}")
    return value


def text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place}: expected text, found {_described(value)}")
    return value


def choice(value: object, place: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{place}: {_described(value)} is not one of {', '.join(known)}")
    return value


def real(value: object, place: str, shared: Allowance | None = None) -> Real:
    """A JSON integer, or a constant formula. Readers pass JSON decimals on as their text."""
    if type(value) is int:
        return mpq(value)
    if not isinstance(value, str):
        raise InputError(f"{place}: expected a number or a formula, found {_described(value)}")
    try:
        return parse_constant(value, shared)
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def rational(value: object, place: str) -> mpq:
    number = real(value, place)
    if not isinstance(number, mpq):
        raise InputError(f"{place}: expected a rational number, found {_described(value)}")
    return number


def integer(value: object, place: str, least: int, most: int) -> int:
    number = value if type(value) is int else rational(value, place)
    if number.denominator != 1 or not least <= number <= most:
        found = quoted(str(mpq(number)))
        raise InputError(f"{place}: expected a whole number from {least} to {most}, found {found}")
    return int(number)


def require_format(value: object, newest: int) -> None:
    if (version := integer(value, "format", 1, 10**9)) > newest:
        raise InputError(f"format: version {version} needs a newer netproof")
