"""Functions far out, as short sums of coefficients times scales.

A sum is no approximation: at every point of its cell, it equals the function for some values of
its coefficients within their intervals. A remainder is a term like any other.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.algebra import Algebra
from verify.kernel.calculus.coefficients import Coefficient, Coefficients
from verify.kernel.calculus.polynomials import ranges_on
from verify.kernel.calculus.scales import FLAT, LINEAR, LOGARITHM, Scale, Scales
from verify.kernel.derivatives import Derivatives
from verify.kernel.formula import ONE, ZERO, Call, Formula, variables_of
from verify.kernel.functions import FUNCTIONS, INFINITY, Extended
from verify.kernel.graph import Graph, table_formula
from verify.kernel.intervals import EVERYTHING, NOUGHT, Interval
from verify.kernel.nodes import CONSTANT, Apply, Form, Relu, Step, forms_of, scaled
from verify.kernel.smooth.images import Unbounded
from verify.kernel.subgraph import Subgraph

Sum: TypeAlias = dict[Scale, Coefficient]
MOST_TERMS, _FEW_TERMS = 16, 3
_SHARE = Coefficient((ZERO, ONE))
_WIDE = mpq(1, 64)  # of its size: a range from which on a series may be worse than none
_LOOSEST = 16  # times as wide as plain intervals, past which a sum gives way to them


class FarCell(NamedTuple):
    """An input with an infinite end in `box` is s * v times its other end, which is not 0, for one
    s >= 1 and its own v in `parameters`. Any other input is its own parameter."""

    box: tuple[Interval, ...]
    parameters: tuple[Interval, ...]

    @property
    def starts(self) -> dict[int, mpq]:
        """The finite end of each unbounded side."""
        return {
            axis: mpq(low if high == INFINITY else high)
            for axis, (low, high) in enumerate(self.box)
            if high == INFINITY or low == -INFINITY
        }

    @staticmethod
    def covering(box: Sequence[Interval]) -> list["FarCell"]:
        """One for each unbounded input that may be furthest out."""
        far = FarCell(tuple(box), ()).starts

        def parameter(axis: int, lead: int) -> Interval:
            return (ONE, ONE) if axis == lead else (ZERO, ONE) if axis in far else box[axis]

        axes = range(len(box))
        return [FarCell(tuple(box), tuple(parameter(a, lead) for a in axes)) for lead in far]


@lru_cache(maxsize=256)
def _taylor_coefficients(name: str, others: tuple[mpq, ...], count: int) -> Subgraph:
    graph = Graph(1)
    forms = [graph.apply(name, [graph.inputs[0], *map(graph.rational, others)])]
    along = Derivatives(graph)
    for order in range(1, count + 1):
        forms.append(scaled(mpq(1, order), along.of(forms[-1])))
    return graph.subgraph(forms)


class Asymptotics(Algebra[Sum]):
    """The forms of `graph` on `cell`, to about `terms` terms. Raises `Unbounded` unless they are
    seen to be defined. Use inside `with precision(bits)`."""

    def __init__(self, graph: Graph, cell: FarCell, terms: int) -> None:
        self._graph, self._terms, self.scales = graph, terms, Scales()
        self._ranges = ranges_on(graph.clone(), cell.box)
        self._numbers = numbers = Coefficients(cell.parameters, graph.tick)
        self._rates: dict[Hashable, Coefficient] = {1: numbers.rational(ONE)}
        self._nodes: dict[int, Sum] = {CONSTANT: self.rational(ONE)}
        starts, self._is_alone = cell.starts, len(cell.box) == 1
        is_exact = terms > _FEW_TERMS  # which costs far more, and is seldom needed
        for axis, v in enumerate(numbers.inputs if is_exact else map(Coefficient, cell.parameters)):
            far = axis in starts
            own = {LINEAR: self._times(numbers.rational(starts[axis]), v)} if far else {FLAT: v}
            self._nodes[axis + 1] = own

    def of(self, form: Form) -> Sum:
        for index in self._graph.cone(form, self._nodes):
            if index not in self._nodes:
                self._graph.tick()
                self._nodes[index] = self._of_node(index)
        return self._combined(form)

    def plain(self, form: Form) -> Interval | None:
        """By interval evaluation, if that shows `form` to be defined."""
        with suppress(Unbounded):
            return self._ranges.of(form)
        return None

    def _combined(self, form: Form) -> Sum:
        total = self._sum(
            (scale, self._times(self._numbers.rational(c), each))
            for index, c in form.items()
            for scale, each in self._nodes[index].items()
        )
        return self._within(total, self.plain(form)) if total.keys() == {FLAT} else total

    def _within(self, z: Sum, plain: Interval | None) -> Sum:
        """A lone flat term is the function itself, so it lies in the function's interval."""
        if z.keys() != {FLAT} or plain is None:
            return z
        return {FLAT: z[FLAT]._replace(values=intervals.meet(z[FLAT].values, plain))}

    def _of_node(self, index: int) -> Sum:
        node, plain = self._graph.nodes[index], self.plain({index: ONE})
        if plain is not None and Coefficient(plain).rational is not None:
            return self.rational(mpq(plain[0]))
        args = list(map(self._combined, forms_of(node)))
        if isinstance(node, Relu) and (self.plain(forms_of(node)[0]) or EVERYTHING)[0] >= 0:
            return args[0]
        if plain is None or not isinstance(node, Apply | Step):
            return self._within(self.of_node(node, args), plain)
        with suppress(Unbounded):
            found = self.of_node(node, args)
            widest = intervals.times(_width(plain), mpq(_LOOSEST))
            if self.vanishes(found) or _width(self.values(found)) <= widest:
                return found
        return {FLAT: Coefficient(plain)}

    # Bounds

    def _added(self, z: Sum, unit: Scale) -> Interval:
        shares = (
            intervals.product(c.values, self.scales.values(scale.times(unit, -1)))
            for scale, c in z.items()
        )
        return reduce(intervals.add, shares, NOUGHT)

    def leading(self, z: Sum) -> tuple[Scale, Interval]:
        """The largest scale, and the values of z over it."""
        lead = next(iter(z), FLAT)
        return lead, self._added(z, lead)

    def values(self, z: Sum) -> Interval:
        lead, factor = self.leading(z)
        whole = intervals.product(factor, self.scales.values(lead))
        return intervals.meet(whole, self._added(z, FLAT))

    def vanishes(self, z: Sum) -> bool:
        """Whether z is sure to tend to 0."""
        return all(self.scales.trend(m) < 0 and _width(c.values) < INFINITY for m, c in z.items())

    # Arithmetic

    def _times(self, a: Coefficient, b: Coefficient) -> Coefficient:
        return b if a.values == (1, 1) else self._numbers.apply("*", [a, b])

    def _sum(self, terms: Iterable[tuple[Scale, Coefficient]]) -> Sum:
        """In descending order, with the least terms taken into the last one that is kept."""
        total: Sum = {}
        for scale, c in terms:
            total[scale] = self._numbers.apply("+", [total[scale], c]) if scale in total else c
        order = self.scales.descending(m for m, c in total.items() if c.values != NOUGHT)
        kept = {scale: total[scale] for scale in order[: self._terms]}
        for scale in order[self._terms :]:
            last = next(reversed(kept))
            share = self._added({scale: total[scale]}, last)
            if _width(share) < INFINITY:
                kept[last] = self._numbers.apply("+", [kept[last], Coefficient(share)])
            else:
                kept[scale] = total[scale]
        if len(kept) > 2 * MOST_TERMS:
            raise Unbounded(CONSTANT)
        return kept

    def _product(self, a: Sum, b: Sum) -> Sum:
        return self._sum(
            (m.times(n), self._times(c, d)) for m, c in a.items() for n, d in b.items()
        )

    def rational(self, value: mpq) -> Sum:
        return {FLAT: self._numbers.rational(value)} if value else {}

    def formula(self, formula: Formula, values: Mapping[str, Sum]) -> Sum:
        if isinstance(formula, Call) and not variables_of(formula):
            return {FLAT: self._numbers.constant(formula)}
        return super().formula(formula, values)

    def apply(self, op: str, args: Sequence[Sum]) -> Sum:
        z = args[0]
        match op:
            case "+":
                return self._sum(term for arg in args for term in arg.items())
            case "*":
                return reduce(self._product, args)
            case "neg":
                return self._product(self.rational(-ONE), z)
            case "/":
                return self._product(z, self._power(args[1], self.rational(-ONE)))
            case "^":
                return self._power(*args)
            case "exp":
                return self._exp(z)
            case "log":
                return self._log(z)
        if op not in FUNCTIONS:
            return self._enclosed(op, *args)
        lead, (low, high) = self.leading(z)
        if op == "relu":
            bent = {
                lead: self._numbers.apply(
                    op, [z[lead] if len(z) == 1 else Coefficient((low, high))]
                )
            }
            return z if low >= 0 else {} if high <= 0 else bent
        if op == "heaviside":
            return self._sum([(FLAT, self._numbers.apply(op, [Coefficient((low, high))]))])
        function = FUNCTIONS[op]
        if self.scales.trend(lead) <= 0:
            return self._enclosed(op, z) if function.jumps else self._taylor(op, z)
        if function.parity and high < 0:
            opposite = self.apply(op, [self.apply("neg", [z])])
            return self._product(self.rational(mpq(function.parity)), opposite)
        if (text := function.tail or function.identity) and (low > 0 or not function.parity):
            return self.formula(table_formula(text), {"z": z, "y": {FLAT: _SHARE}})
        return self._enclosed(op, z)

    def _enclosed(self, op: str, *args: Sum) -> Sum:
        values = [z[FLAT] if z.keys() == {FLAT} else Coefficient(self.values(z)) for z in args]
        return self._sum([(FLAT, self._numbers.apply(op, values))])

    def _taylor(self, name: str, z: Sum, *others: mpq) -> Sum:
        """About the flat term, with Lagrange's remainder."""
        numbers, rest = self._numbers, {m: c for m, c in z.items() if m != FLAT}
        centre = z.get(FLAT, numbers.rational(ZERO))
        between = intervals.hull([centre.values, self.values(z)])
        fixed = list(map(self.rational, others))
        if rest and _width(between) < INFINITY:
            net = _taylor_coefficients(name, others, self._terms)
            with suppress(Unbounded):
                total = {FLAT: numbers.network(net, [Coefficient(between)])[-1]}
                for c in reversed(numbers.network(net, [centre])[:-1]):
                    total = self.apply("+", [self._product(total, rest), {FLAT: c}])
                if self._is_alone or not self._is_loose(total, self._enclosed(name, z, *fixed)):
                    return total
        return self._enclosed(name, z, *fixed)

    def _is_loose(self, series: Sum, flat: Sum) -> bool:
        """A further input may be as large as the one that is furthest out, however far that is."""
        width = _width(values := self.values(flat))
        is_wide = width > intervals.times(intervals.magnitude(*values)[1], _WIDE)
        return is_wide and _width(self.values(series)) > intervals.times(width, mpq(3, 2))

    def _over_lead(self, z: Sum) -> tuple[Scale, Sum]:
        lead = next(iter(z), FLAT)
        return lead, {scale.times(lead, -1): c for scale, c in z.items()}

    def _power(self, base: Sum, exponent: Sum) -> Sum:
        r = exponent[FLAT].rational if exponent.keys() == {FLAT} else None
        if r is None:
            return self._exp(self._product(exponent, self._log(base)))
        if r in (2, 3, 4):
            return reduce(self._product, [base] * int(r))
        lead, rest = self._over_lead(base)
        return {scale.times(lead, r): c for scale, c in self._taylor("^", rest, r).items()}

    def _log(self, z: Sum) -> Sum:
        """The logarithm of 1 + log s lies between 0 and 1 + log s."""
        (power, logs, exponent), rest = self._over_lead(z)
        number = self._numbers.rational
        terms = [(g, self._times(number(c), self._rates[rate])) for (g, rate), c in exponent]
        terms += [(LOGARITHM, number(power)), (FLAT, number(-power))]
        terms.append((LOGARITHM, self._times(number(logs), _SHARE)))
        return self._sum([*terms, *self._taylor("log", rest).items()])

    def _exp(self, z: Sum) -> Sum:
        unit, rest = FLAT, list[tuple[Scale, Coefficient]]()
        for g, c in z.items():
            if g == LOGARITHM and c.rational is not None:
                unit = unit.times(LINEAR, c.rational)
                rest.append((FLAT, c))
            elif self.scales.trend(g.times(LOGARITHM, -1)) > 0 and _width(c.values) < INFINITY:
                multiple, rate = self._as_rate(c)
                unit = unit.times(Scale(exponent=frozenset({((g, rate), multiple)})))
            else:
                rest.append((g, c))
        return {scale.times(unit): c for scale, c in self._taylor("exp", self._sum(rest)).items()}

    def _as_rate(self, c: Coefficient) -> tuple[mpq, Hashable]:
        if c.rational is not None:
            return c.rational, 1
        key: Hashable = (len(self._rates),)
        multiple = ONE
        if c.exact is not None:
            multiple, monic = c.exact.monic()
            key = monic.key
        rate = self._times(self._numbers.rational(1 / multiple), c)
        self.scales.rates[key] = self._rates.setdefault(key, rate).values
        return multiple, key


def _width(values: Interval) -> Extended:
    low, high = values
    return high - low if isinstance(low, mpq) and isinstance(high, mpq) else math.inf
