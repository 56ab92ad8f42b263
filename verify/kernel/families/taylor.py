"""Taylor's theorem as a rule for signs: exp(-1/n) >= 1 - 1/n, and (1 + 1/n)^n <= e, for all n."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from math import prod

from gmpy2 import mpq

from verify.kernel.errors import Rejected
from verify.kernel.families.signs import Option
from verify.kernel.families.space import Space
from verify.kernel.families.sums import UNITY, Sum
from verify.kernel.families.symbols import End, Symbol, closed
from verify.kernel.families.translation import ExactSlopes, Translation
from verify.kernel.formula import ZERO
from verify.kernel.functions import FUNCTIONS
from verify.kernel.parser import parse_formula

_ORDERS = (2, 3)  # of the remainder
_MOST_ALIKE = 3  # a value, and the two ends of its chord
# Bounds that hold on the whole line, and are close at one end of it.
_TAILS = {
    "tanh": (("1 - 2*exp(-2*z)", "1"), ("-1", "2*exp(2*z) - 1")),
    "sigmoid": (("1 - exp(-z)", "1"), ("0", "exp(z)")),
}


def coefficients_at(space: Space, op: str, z: Sum, count: int) -> list[Sum]:
    """The first Taylor coefficients of a function, at the symbol z."""
    found = [space.inverse(z) if op == "/" else space.function(op, z)]
    slopes = ExactSlopes(space, dict.fromkeys(z.names, UNITY))
    for j in range(1, count):
        found.append(slopes.of(found[-1]) * mpq(1, j))
    return found


class SmoothSpace(Space):
    def _end(self, points: Sequence[Sum], sign: int) -> mpq | None:
        """A number beyond them all. The extent of a sum in parameters misses that j/N <= 1."""
        if isinstance(most := max(self.extent(each * sign)[1] for each in points), mpq):
            return most * sign
        ends = (mpq(sign * 2**j) for j in range(4))
        return next((c for c in ends if all(self.holds((x - c) * -sign) for x in points)), None)

    def _interpolated(self, op: str, z: Sum, *nodes: Sum) -> tuple[Sum, Sum] | None:
        """Two polynomials in z between which the function lies: Taylor's if the nodes are equal,
        and else the chord between two, each with an end of Lagrange's remainder."""
        if (key := ("interpolated", op, z, nodes)) in self._known:
            known: tuple[Sum, Sum] | None = self._known[key]
            return known
        self._known[key], a, b = None, nodes[0], nodes[-1]
        low, high = (self._end((z, a, b), sign) for sign in (-1, 1))
        scratch = Space(self.tick)
        scratch.notes.trusts = self.notes.trusts
        between = scratch.declare(Symbol(lows=closed(low), highs=closed(high)))
        with suppress(Rejected):
            *first, last = coefficients_at(scratch, op, between, len(nodes) + 1)
            first = list(map(Translation(scratch, self, dict.fromkeys(between.names, a)).of, first))
            if a != b:
                first[1] = (self.function(op, b) - first[0]) * self.inverse(b - a)
            start = Sum.total(c * (z - a) ** j for j, c in enumerate(first))
            rest, (least, most) = (
                prod((z - node for node in nodes), start=UNITY),
                scratch.extent(last),
            )
            if isinstance(least, mpq) and isinstance(most, mpq):
                self._known[key] = start + rest * least, start + rest * most
        return self._interpolated(op, z, *nodes)

    def _enclosures(self, f: Sum, name: str) -> Iterator[tuple[Sum, Sum] | None]:
        """A function is expanded where f has it first, or else about a number. A power is the
        exponential of a logarithm."""
        op, arguments = self.symbols[name].op, self.symbols[name].arguments
        z, number = arguments[0], Sum.of(arguments[0].terms.get((), ZERO))
        if op == "^" and z != number and self.holds(z, strict=True) and self.holds(number - 1):
            for ends in (self._interpolated("log", z, *[number] * order) for order in _ORDERS):
                if ends is not None:
                    low, high = (self.function("exp", end * arguments[1]) for end in ends)
                    yield low, high
        elif op in FUNCTIONS and FUNCTIONS[op].series and z != number:
            alike = (self.symbols[n] for n in f.names - {name} if self.symbols[n].op == op)
            others = [each.arguments[0] for each in sorted(alike, key=lambda each: each.rank)]
            if len(others) == 2:
                yield self._interpolated(op, z, *others)
            for order in _ORDERS:
                yield self._interpolated(op, z, *[next(iter(others), number)] * order)

    def _tails(self, f: Sum) -> Iterator[tuple[str, tuple[Sum, Sum]]]:
        """Beside an exponential, whichever of the two was written first."""
        tailed = {each for each in f.names if self.symbols[each].op in _TAILS}
        if tailed and any(self.symbols[each].op == "exp" for each in f.names):
            symbol = self.symbols[name := self.latest(tailed)]
            scope = {"z": symbol.arguments[0]}
            for texts in _TAILS[symbol.op]:
                low, high = (self.formula(parse_formula(e, "z"), scope) for e in texts)
                yield name, (low, high)

    def _expansions(self, f: Sum, name: str) -> Iterator[Option]:
        if not (self._opening and self.symbols[name].arguments):
            return
        # Each expansion multiplies the terms of the others, and of those that it reads.
        symbol = self.symbols[name]
        inner, beside = (
            sum(self.symbols[each].op == symbol.op for each in names)
            for names in (symbol.arguments[0].names, f.names)
        )
        if inner > 1 or beside > _MOST_ALIKE:
            return
        with suppress(Rejected):
            own = ((name, ends) for ends in self._enclosures(f, name) if ends)
            for each, ends in chain(self._tails(f), own):
                # The terms that come of it take fuel, or expansions within expansions never end.
                self._fuel -= len(f.terms) * len(ends[0].terms) ** max(f.factors_of(each))[0]
                if self._fuel > 0:
                    yield from self._on_segment(f.coefficients(each), *map(End, ends))
