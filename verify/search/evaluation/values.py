"""A network's outputs at one point."""

from collections.abc import Sequence
from typing import cast

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.balls import Extended, enclose_constant, ends, precision
from verify.kernel.evaluate import VALUES
from verify.kernel.formula import Formula, Real, call
from verify.kernel.network import Net, Row
from verify.kernel.reals import is_narrow, precisions


class _Formulas(Algebra[Formula]):
    def rational(self, value: mpq) -> Formula:
        return value

    def apply(self, op: str, args: Sequence[Formula]) -> Formula:
        return call(op, *args)

    def affine(self, row: Row, bias: Real, values: Sequence[Formula]) -> Formula:
        terms = [values[j] if weight == 1 else call("*", weight, values[j]) for j, weight in row]
        terms += [bias] if bias != 0 or not terms else []
        return call("+", *terms) if len(terms) > 1 else terms[0]


def exact_outputs(net: Net, point: Sequence[Real]) -> list[Real]:
    with precision(64):
        values = VALUES.network(net, list(map(enclose_constant, point)))
    rational = all(isinstance(value, mpq) for value in values)
    return cast(list[Real], values if rational else _Formulas().network(net, point))


def enclose_outputs(
    net: Net, point: Sequence[Real], digits: int
) -> list[tuple[Extended, Extended]]:
    for bits in precisions(4 * digits + 32):
        with precision(bits):
            bounds = list(map(ends, VALUES.network(net, list(map(enclose_constant, point)))))
        if all(is_narrow(low, high, digits) for low, high in bounds):
            break
    return bounds
