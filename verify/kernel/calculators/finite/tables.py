"""Exact values at many points at once, as integer arrays over one denominator.

Every operation first bounds its result from the measured sizes of its operands, and works in 64-bit
integers only if that bound fits. Otherwise it works in Python's integers. So no 64-bit entry is
-2^63, and `abs` cannot wrap.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeAlias

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import ONE, Real, rational_value
from verify.kernel.network import Row
from verify.kernel.shallow.units import extreme_by_relu

Integers: TypeAlias = NDArray[Any]
TABLE_BITS = 2**32


def integer_type(bound: int, entries: int) -> type:
    """A type for `entries` integers, none of which passes `bound` in absolute value."""
    if bound < 2**63:
        return np.int64
    _require_room(bound.bit_length(), entries)
    return object


def _require_room(bits: int, entries: int) -> None:
    # A Python integer takes some 256 bits beside its digits.
    if bits > limits.NUMBER_BITS or (bits + 256) * entries > TABLE_BITS:
        raise Inapplicable("the exact values are too long to hold in a table")


def rational(value: Real) -> mpq:
    if not isinstance(value, mpq):
        raise Inapplicable("a constant is irrational")
    return value


@dataclass(frozen=True, eq=False)
class Table:
    """tops[i] / bottom at point i, with bottom > 0. A single entry stands for every point."""

    tops: Integers
    bottom: int = 1

    @staticmethod
    def of(values: Iterable[Real]) -> Table:
        numbers = list(map(rational, values))
        bottom = math.lcm(*{int(number.denominator) for number in numbers})
        _require_room(bottom.bit_length(), len(numbers))
        tops = [int(number * bottom) for number in numbers]
        return Table(np.array(tops, integer_type(max(map(abs, tops)), len(tops))), bottom)

    @cached_property
    def bound(self) -> int:
        """At least 1, so that a bound on a product also bounds each factor."""
        return max(int(self.tops.max()), -int(self.tops.min()), 1)

    def at(self, index: int) -> mpq:
        return mpq(int(self.tops[index]), self.bottom)

    def typed(self, kind: type) -> Integers:
        return self.tops.astype(kind, copy=False)

    def total(self, entries: int) -> mpq:
        """The sum over `entries` points."""
        tops = self.typed(integer_type(self.bound * entries, len(self.tops)))
        return mpq(int(np.broadcast_to(tops, entries).sum()), self.bottom)


def combined(terms: Sequence[tuple[mpq, Table]]) -> Table:
    bottoms = [int(weight.denominator) * table.bottom for weight, table in terms]
    bottom = math.lcm(*bottoms)
    scales = [int(w.numerator) * (bottom // own) for (w, _), own in zip(terms, bottoms)]
    tables = [table for _, table in terms]
    entries = max(len(table.tops) for table in tables)
    bound = sum(max(abs(scale), 1) * table.bound for scale, table in zip(scales, tables))
    kind = integer_type(bound, entries)
    tops: Integers = np.zeros(entries, kind)
    for scale, table in zip(scales, tables):
        tops += scale * table.typed(kind)
    return Table(tops, bottom)


def product(a: Table, b: Table) -> Table:
    _require_room(a.bottom.bit_length() + b.bottom.bit_length(), 1)
    kind = integer_type(a.bound * b.bound, max(len(a.tops), len(b.tops)))
    return Table(a.typed(kind) * b.typed(kind), a.bottom * b.bottom)


_UNIT = Table(np.ones(1, np.int64))


class Tables(Algebra[Table]):
    """Piecewise-polynomial functions with rational coefficients. It declines all others."""

    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick = tick

    def rational(self, value: mpq) -> Table:
        return Table.of([value])

    def affine(self, row: Row, bias: Real, values: Sequence[Table]) -> Table:
        self._tick()
        terms = [(rational(weight), values[column]) for column, weight in row]
        return combined([(rational(bias), _UNIT), *terms])

    def apply(self, op: str, args: Sequence[Table]) -> Table:
        self._tick()
        if all(len(arg.tops) == 1 for arg in args):
            with suppress(InputError):
                if (value := rational_value(op, [arg.at(0) for arg in args])) is not None:
                    return self.rational(value)
            raise Inapplicable("a value is irrational, undefined or too large")
        first, last = args[0], args[-1].at(0) if len(args[-1].tops) == 1 else None
        match op:
            case "+":
                return combined([(ONE, arg) for arg in args])
            case "neg":
                return combined([(-ONE, first)])
            case "*":
                return reduce(product, args)
            case "/" if last:
                return combined([(1 / last, first)])
            case "^" if last is not None and last in range(limits.POLYNOMIAL_DEGREE + 1):
                return reduce(product, [first] * int(last), _UNIT)
            case "relu":
                return Table(np.maximum(first.tops, 0), first.bottom)
            case "abs":
                return Table(abs(first.tops), first.bottom)
            case "heaviside":
                return Table((first.tops >= 0).astype(np.int64))
            case "floor":
                kind = integer_type(max(first.bound, first.bottom), len(first.tops))
                return Table(first.typed(kind) // first.bottom)
            case "max" | "min":
                return extreme_by_relu(self, op, args)
        raise Inapplicable(f"this use of {op} is not piecewise polynomial")
