"""Evaluation in mpmath: rounded, so a second opinion and never part of a proof."""

from collections.abc import Callable, Sequence
from typing import Any

import mpmath
from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.formula import Call
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import table_formula
from verify.kernel.network import Net

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "pi": lambda: +mpmath.pi,
    "e": lambda: +mpmath.e,
    "+": lambda *terms: mpmath.fsum(terms),
    "*": lambda *factors: mpmath.fprod(factors),
    "neg": mpmath.fneg,
    "/": mpmath.fdiv,
    "^": mpmath.power,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "relu": lambda z: max(z, mpmath.mpf(0)),
    "heaviside": lambda z: mpmath.mpf(int(z >= 0)),
}


class Multiprecision(Algebra[Any]):
    """Use inside `with mpmath.workdps(digits)`."""

    def rational(self, value: mpq) -> Any:
        return mpmath.fdiv(int(value.numerator), int(value.denominator))

    def apply(self, op: str, args: Sequence[Any]) -> Any:
        name = FUNCTIONS[op].mpmath if op in FUNCTIONS else None
        if name == "":
            return self.formula(table_formula(FUNCTIONS[op].meaning), {"z": args[0]})
        try:
            value = (_OPERATIONS.get(op) or getattr(mpmath, name or op))(*args)
        except ZeroDivisionError:
            return mpmath.nan
        return mpmath.nan if isinstance(value, mpmath.mpc) else value


def mpmath_outputs(net: Net, point: Sequence[Any], digits: int) -> list[Any]:
    algebra = Multiprecision()
    with mpmath.workdps(digits):
        values = [algebra.constant(x) if isinstance(x, mpq | Call) else x for x in point]
        return algebra.network(net, values)
