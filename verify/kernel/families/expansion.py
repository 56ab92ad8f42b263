"""Taylor expansions in a step size h, whose remainders keep their power of h.

The coefficients are exact sums in the other symbols. So a difference quotient is divided exactly:
its negative powers of h must cancel, and what is left has a value at h = 0.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import BALLS, Extended, above, ball
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.evaluate import VALUES
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.families.taylor import coefficients_at
from verify.kernel.families.translation import Translation
from verify.kernel.smooth.series import analytic, power

HIGHEST_ORDER = 64
_POWERS = {"/": mpq(-1), "sqrt": mpq(1, 2)}


class Series(NamedTuple):
    """The value is within radius * h^len(terms) of the sum of terms[j] * h^j."""

    terms: Sequence[Sum]
    radius: arb


def is_zero(space: Space, f: Sum) -> bool:
    """As a polynomial, once its denominators are cleared."""
    while quotients := [name for name in f.names if space.symbols[name].op == "/"]:
        name = space.latest(quotients)
        below, descending = space.symbols[name].arguments[1], f.coefficients(name)[::-1]
        f = Sum.total(c * below**j for j, c in enumerate(descending))
    return not space.reduced(f)


def _ball_of(low: Extended, high: Extended) -> arb:
    is_finite = isinstance(low, mpq) and isinstance(high, mpq)
    return ball(mpq(low)).union(ball(mpq(high))) if is_finite else arb.nan()


class Expansion:
    """For positive values of the symbol `step`, with each unknown in its range of the `box`."""

    def __init__(self, space: Space, step: str, box: Mapping[str, tuple[Extended, Extended]]):
        space.require(Sum.symbol(step), f"{step} is not shown to be positive", strict=True)
        space.notes.trusts.add(BALLS)
        balls = {name: _ball_of(*ends) for name, ends in box.items()}
        self._space, self._step, self._longest = space, step, balls[step].upper()
        self._balls = Translation(space, VALUES, balls)
        self._series: dict[tuple[str, int], Series] = {}
        self._sizes: dict[Sum, arb] = {}

    def _size(self, f: Sum) -> arb:
        if f not in self._sizes:
            self._sizes[f] = ball(self._balls.of(f)).abs_upper()
        return self._sizes[f]

    def _reach(self, terms: Sequence[Sum], radius: arb | int = 0) -> arb:
        """At least the size of the series, for every h."""
        return reduce(
            lambda rest, c: rest * self._longest + self._size(c), terms[::-1], arb(radius)
        )

    def _times(self, a: Series, b: Series) -> Series:
        self._space.tick()
        order, radius = len(a.terms), a.radius * self._reach(*b) + b.radius * self._reach(a.terms)
        terms = [NOTHING] * order
        for i, c in enumerate(a.terms):
            if c:
                terms[i:] = (t + c * d for t, d in zip(terms[i:], b.terms))
                radius += self._size(c) * self._reach(b.terms[order - i :])
        return Series(list(map(self._space.reduced, terms)), radius)

    def _coefficients(self, op: str, centre: Sum, order: int) -> list[Sum]:
        scratch = self._space.copy()
        z = scratch.declare(Symbol(lows=closed(centre), highs=closed(centre)))
        (name,), found = z.names, coefficients_at(scratch, op, z, order)
        return list(map(Translation(scratch, self._space, {name: centre}).of, found))

    def _function(self, name: str, order: int) -> Series:
        """g(c + d) is its Taylor polynomial in d, within |d|^n * sup |g^(n)| / n!."""
        if (name, order) not in self._series:
            op, arguments = self._space.symbols[name].op, self._space.symbols[name].arguments
            if (function := power(_POWERS[op]) if op in _POWERS else analytic(op)) is None:
                raise Inapplicable(f"{op} has no expansion in {self._step}")
            (centre, *rest), radius = self.of(arguments[-1], order)
            move, speed = Series([NOTHING, *rest], radius), self._reach(rest, radius)
            result = Series([NOTHING] * order, arb(0))
            for c in self._coefficients(op, centre, order)[::-1]:
                result = self._times(move, result)
                result = result._replace(terms=[c, *result.terms[1:]])
            around = ball(self._balls.of(centre)) + speed * self._longest * arb(0, 1)
            last = function.coefficient(around, order).abs_upper() * speed**order
            self._series[name, order] = Series(result.terms, result.radius + last)
        return self._series[name, order]

    def of(self, f: Sum, order: int) -> Series:
        space, step = self._space, self._step
        if order > HIGHEST_ORDER:
            raise Inapplicable(f"an expansion may have at most {HIGHEST_ORDER} terms")
        terms, radius = dict[int, Sum](), arb(0)
        for term, c in f.grouped(lambda name: step in space.sources(Sum.symbol(name))).items():
            shift = sum(times for name, times, _ in term if name == step)
            if any(base != 1 or (times < 0 and name != step) for name, times, base in term):
                raise Inapplicable(f"a power has no expansion in {step}")
            length = max(order - shift, 1)
            series = Series([c, *[NOTHING] * (length - 1)], arb(0))
            for name in (name for name, times, _ in term if name != step for _ in range(times)):
                series = self._times(series, self._function(name, length))
            if shift >= order:
                radius += self._reach(*series) * self._longest ** (shift - order)
            else:
                radius += series.radius
                terms |= {j: terms.get(j, NOTHING) + t for j, t in enumerate(series.terms, shift)}
        terms = {j: t for j, t in terms.items() if not is_zero(space, t)}
        if min(terms, default=0) < 0:
            raise Inapplicable(f"the terms in {step}^{min(terms)} are not shown to cancel")
        return Series([terms.get(j, NOTHING) for j in range(order)], radius)

    def at_most(self, f: Sum, order: int) -> Sum:
        """A polynomial in h that is at least f."""
        terms, radius = self.of(f, order)
        if not isinstance(most := above(radius), mpq):
            raise Rejected(f"the remainder of the expansion in {self._step} has no bound")
        h = Sum.symbol(self._step)
        return Sum.total(c * h**j for j, c in enumerate([*terms, Sum.of(most)]))
