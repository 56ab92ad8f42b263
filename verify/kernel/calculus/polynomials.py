"""Quotients of polynomials in generators, each of which stands for a form of a graph."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq_mpoly_ctx
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, bits
from verify.kernel.graph import Graph
from verify.kernel.intervals import EVERYTHING, Interval
from verify.kernel.nodes import UNIT, Form, combined, rational_of
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.ranges import Ranges

Polynomial: TypeAlias = Any  # FLINT's fmpq_mpoly

# No call into FLINT can be interrupted, so each is kept short.
_MOST_PAIRS, _MOST_TERMS, _HIGHEST_DEGREE = 10**6, 20_000, 1024
_FACTORED_TERMS, _FACTORED_DEGREE = 256, 64
TOO_LONG = "the normal form is too long"


class Ratio(NamedTuple):
    """`bottom` is monic, and is 0 at no point of the box."""

    top: Polynomial
    bottom: Polynomial

    @property
    def key(self) -> tuple[str, str]:
        return str(self.top), str(self.bottom)

    @property
    def rational(self) -> mpq | None:
        if not (self.top.is_constant() and self.bottom.is_one()):
            return None
        return _leading(self.top)

    def scaled(self, scale: mpq | int) -> "Ratio":
        return Ratio(self.top * to_fmpq(mpq(scale)), self.bottom)

    def monic(self) -> tuple[mpq, "Ratio"]:
        """(c, rest) with c * rest equal to this, which is not 0."""
        scale = _leading(self.top)
        return scale, self.scaled(1 / scale)


def _leading(polynomial: Polynomial) -> mpq:
    return ZERO if polynomial.is_zero() else from_fmpq(polynomial.leading_coefficient())


class Factor(NamedTuple):
    base: Ratio  # a polynomial
    count: int  # type: ignore[assignment]  # negative in a denominator
    least: mpq | None  # a lower bound that is not negative, if one is seen


def ranges_on(graph: Graph, box: Sequence[Interval]) -> Ranges:
    sides = {node: Limit.closed(*side) for node, side in enumerate(box, 1)}
    return Ranges(GraphCache(graph, graph.tick), sides)


class Quotients:
    """Every operation keeps the value at each point of `box` at which its arguments have one.

    So the polynomial 0 is the function 0, whatever further relations the generators may have.
    Use inside `with precision(bits)`.
    """

    def __init__(self, box: Sequence[Interval], size: int, tick: Callable[[], None]) -> None:
        self.graph = Graph(len(box), tick)
        self._ranges = ranges_on(self.graph, box)
        # Later generators come first in the order of terms, so each leads its own relation.
        self._context = fmpq_mpoly_ctx.get(("g", size + len(box)), "lex")
        self._free = list(self._context.gens())
        self._forms: dict[int, Form] = {}
        self._generators: dict[Hashable, Ratio] = {}
        self._relations: list[tuple[int, int, Polynomial]] = []
        self.one = Ratio(self._context.constant(1), self._context.constant(1))
        self.inputs = [self._new(form) for form in self.graph.inputs]

    def _new(self, form: Form) -> Ratio:
        if (value := rational_of(form)) is not None:
            return self.one.scaled(value)
        if not self._free:
            raise Inapplicable(TOO_LONG)
        variable = self._free.pop()
        self._forms[len(self._free)] = form
        return Ratio(variable, self.one.top)

    def generator(
        self, op: str, *args: Ratio, rule: tuple[int, Callable[[Ratio], Ratio]] | None = None
    ) -> Ratio:
        """For op(*args). A `rule` (n, f) says that its n-th power is the polynomial f(it)."""
        if (key := (op, *(arg.key for arg in args))) not in self._generators:
            new = self._new(self.graph.apply(op, list(map(self.written, args))))
            self._generators[key] = new
            if rule is not None and new.rational is None:
                relation = new.top ** rule[0] - rule[1](new).top
                self._relations.insert(0, (len(self._free), rule[0], relation))
        return self._generators[key]

    def _times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        if a.is_one() or b.is_one():
            return b if a.is_one() else a
        self.graph.tick()
        if len(a) * len(b) > _MOST_PAIRS or a.total_degree() + b.total_degree() > _HIGHEST_DEGREE:
            raise Inapplicable(TOO_LONG)
        product = a * b
        for place, degree, relation in self._relations:
            if len(product) <= _MOST_TERMS and product.degrees()[place] >= degree:
                product %= relation
        if len(product) > _MOST_TERMS or bits(_leading(product)) > limits.NUMBER_BITS // 16:
            raise Inapplicable(TOO_LONG)
        return product

    def quotient(self, top: Polynomial, bottom: Polynomial) -> Ratio:
        if bottom.is_one():
            return Ratio(top, bottom)
        if bottom.is_zero():
            raise Inapplicable("division by zero")
        common = top.gcd(bottom)
        common *= (bottom / common).leading_coefficient()
        return Ratio(top / common, bottom / common)

    def plus(self, a: Ratio, b: Ratio) -> Ratio:
        if a.bottom == b.bottom:
            return self.quotient(a.top + b.top, a.bottom)
        common = a.bottom.gcd(b.bottom)
        left, right = b.bottom / common, a.bottom / common
        top = self._times(a.top, left) + self._times(b.top, right)
        return self.quotient(top, self._times(a.bottom, left))

    def times(self, a: Ratio, b: Ratio) -> Ratio:
        return self.quotient(self._times(a.top, b.top), self._times(a.bottom, b.bottom))

    def inverse(self, value: Ratio) -> Ratio:
        """A constant loses the square roots in its denominator, so that 1/sqrt(2) is sqrt(2)/2."""
        top, bottom = value.bottom, value.top
        for place, degree, _ in self._relations:
            if degree == 2 and bottom.degrees()[place] == 1:
                form = self._written(conjugate := 2 * bottom.subs({place: 0}) - bottom)
                low, high = self.values(form)
                if self.graph.real(form) is not None and (low > 0 or high < 0):
                    top, bottom = self._times(top, conjugate), self._times(bottom, conjugate)
        return self.quotient(top, bottom)

    def whole_power(self, base: Ratio, count: int) -> Ratio:
        total, base = self.one, self.inverse(base) if count < 0 else base
        for digit in bin(abs(count))[2:]:
            total = self.times(total, total)
            total = self.times(total, base) if digit == "1" else total
        return total

    def summands(self, value: Ratio) -> list[tuple[mpq, Ratio]]:
        """Multiples of monic terms that add up to `value`."""
        top, bottom = value
        whole, rest = (top, top * 0) if len(bottom) == 1 else divmod(top, bottom)
        below = bottom if len(bottom) == 1 else self.one.top
        terms = [self.quotient(self._context.term(c, powers), below) for powers, c in whole.terms()]
        return [term.monic() for term in (*terms, Ratio(rest, bottom)) if not term.top.is_zero()]

    def factored(self, value: Ratio) -> tuple[mpq, list[Factor]]:
        """A rational and powers whose product is `value`; each base is turned to be positive."""
        scale, factors = ONE, []
        for polynomial, side in zip(value, (1, -1)):
            if len(polynomial) > _FACTORED_TERMS or polynomial.total_degree() > _FACTORED_DEGREE:
                content, found = 1, [(polynomial, 1)]
            else:
                content, found = polynomial.factor()
                scale *= from_fmpq(content) ** side
            for base, count in sorted(found, key=str):
                low, high = self.values(self._written(base))
                if high <= 0:
                    base, low, scale = -base, -high, scale * (-1) ** int(count)
                least = low if isinstance(low, mpq) and low >= 0 else None
                factors.append(Factor(Ratio(base, self.one.top), side * int(count), least))
        return scale, factors

    def values(self, form: Form) -> Interval:
        with suppress(Unbounded):
            return self._ranges.of(form)
        return EVERYTHING

    def _written(self, polynomial: Polynomial) -> Form:
        graph, used = self.graph, [i for i, n in enumerate(polynomial.degrees()) if n > 0]

        def monomial(powers: Sequence[int]) -> Form:
            factors = (
                graph.power(self._forms[i], graph.rational(mpq(int(powers[i])))) for i in used
            )
            return reduce(graph.product, factors, UNIT)

        return combined((from_fmpq(c), monomial(powers)) for powers, c in polynomial.terms())

    def written(self, value: Ratio) -> Form:
        """As a form of `graph`."""
        return self.graph.apply("/", list(map(self._written, value)))
