"""A network's outputs at one point."""

from collections.abc import Sequence
from typing import cast

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.balls import Extended, Value, enclose_constant, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.evaluate import Values
from verify.kernel.formula import Formula, Real, call
from verify.kernel.network import RELU_DERIVATIVE, Activation, Net, Row
from verify.kernel.reals import is_narrow, precisions


class _OffKinks(Values):
    def activate(self, activation: Activation, z: Value) -> Value:
        if activation == RELU_DERIVATIVE and z == 0:
            raise InputError("a unit is at its kink at this point, so the derivative may not exist")
        return super().activate(activation, z)


_VALUES = _OffKinks()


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
        values = _VALUES.network(net, list(map(enclose_constant, point)))
    rational = all(isinstance(value, mpq) for value in values)
    return cast(list[Real], values if rational else _Formulas().network(net, point))


def enclose_outputs(
    net: Net, point: Sequence[Real], digits: int
) -> list[tuple[Extended, Extended]]:
    for bits in precisions(4 * digits + 32):
        with precision(bits):
            bounds = list(map(ends, _VALUES.network(net, list(map(enclose_constant, point)))))
        if all(is_narrow(low, high, digits) for low, high in bounds):
            break
    return bounds
