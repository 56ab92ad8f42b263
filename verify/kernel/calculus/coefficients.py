"""Numbers that are known to lie in an interval, and exactly for as long as that stays short."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.algebra import Algebra
from verify.kernel.balls import enclose_constant
from verify.kernel.calculus.normal import Normal
from verify.kernel.calculus.polynomials import Ratio
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import Real
from verify.kernel.intervals import Interval
from verify.kernel.smooth.images import image, jump_image, short_ends, shortened
from verify.kernel.smooth.limits import Limit

_GENERATORS, _LONGEST = 24, 16


class Coefficient(NamedTuple):
    """A function of the point. Only an exact one can cancel."""

    values: Interval
    exact: Ratio | None = None

    @property
    def rational(self) -> mpq | None:
        low, high = self.values
        return low if low == high and isinstance(low, mpq) else None


class Coefficients(Algebra[Coefficient]):
    """Of the nodes of a graph, in parameters that range over `box`. Raises `Unbounded` unless a
    function is seen to be defined. Use inside `with precision(bits)`."""

    def __init__(self, box: Sequence[Interval], tick: Callable[[], None]) -> None:
        self._normal = Normal(box, _GENERATORS, tick, expanded=False)
        self._constants: dict[Real, Coefficient] = {}
        self.inputs = list(map(Coefficient, box, self._normal.inputs))

    def rational(self, value: mpq) -> Coefficient:
        return Coefficient((value, value))

    def constant(self, value: Real) -> Coefficient:
        if isinstance(value, mpq):
            return self.rational(value)
        if value not in self._constants:
            values = short_ends(enclose_constant(value))
            self._constants[value] = self._with(values, lambda: self._normal.constant(value))
        return self._constants[value]

    def _with(self, values: Interval, exactly: Callable[[], Ratio]) -> Coefficient:
        with suppress(Inapplicable, InputError):
            exact = exactly()
            if (value := exact.rational) is not None:
                return self.rational(value)
            if len(exact.top) + len(exact.bottom) <= _LONGEST:
                return Coefficient(values, exact)
        return Coefficient(values)

    def apply(self, op: str, args: Sequence[Coefficient]) -> Coefficient:
        ranges = [arg.values for arg in args]
        if op in ("+", "*"):
            values = reduce(intervals.add if op == "+" else intervals.product, ranges)
            values = intervals.square(ranges[0]) if op == "*" and _is_square(args) else values
        elif op in ("heaviside", "floor"):
            values = jump_image(op, Limit.closed(*ranges[0]))
        else:
            values = image(0, op, *ranges)
        found = Coefficient(shortened(values))
        if found.rational is not None or any(a.exact is None and a.rational is None for a in args):
            return found
        normal = self._normal
        exact = [normal.rational(mpq(a.values[0])) if a.exact is None else a.exact for a in args]
        return self._with(found.values, lambda: normal.apply(op, exact))


def _is_square(args: Sequence[Coefficient]) -> bool:
    return len(args) == 2 and args[0].exact is not None and args[0] == args[1]
