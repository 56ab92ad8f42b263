"""A problem in the form that the rule `taylor` works on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable, located
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem, Side
from verify.kernel.reals import compare, enclose_at
from verify.kernel.region import Part, Span
from verify.kernel.smooth.derivatives import Derivatives
from verify.kernel.smooth.expansion import Expander
from verify.kernel.smooth.graph import Form, Graph, combination
from verify.kernel.smooth.ranges import EVERYTHING, Empty, Interval, Limit

INTEGRALS = ("l1", "l2", "variation")
SLOPES = ("lipschitz", "partial", "w1inf")
SMOOTH, ROUGH = GROUPS = (0, 1)


class Quantity(NamedTuple):
    """A function, which is the form `whole` and also the sum of one form from each group.

    The rough group holds the terms with kinks, jumps or poles. It is modelled apart, so that a cell
    can be split at a kink of the target and keep its costly model of a smooth network.
    """

    whole: int
    groups: tuple[int, int]


class Objective(NamedTuple):
    """`side` is the supremum of sign * quantity, the largest if it has several; or an integral."""

    side: Side
    quantity: Quantity
    sign: int = 1


class PreparedProblem:
    def __init__(self, problem: Problem, tick: Callable[[], None]) -> None:
        self.problem, self.tick = problem, tick
        self.dimension = len(problem.region.variables)
        self.graph = graph = Graph(self.dimension)
        # Integrals and derivatives ignore sets of measure zero.
        self.almost_everywhere = not problem.is_extremum
        with located("the target is undefined everywhere"):
            residuals = list(map(graph.number, problem.residuals(graph, graph.inputs)))
        self.partial = tuple(graph.number(Form(((node, ONE),))) for node in graph.partial)
        if self.almost_everywhere:
            _require_supported(problem, graph.has_jumps(*residuals))
        self.derivatives = Derivatives(graph)
        self.objectives = tuple(
            objective
            for output, residual in enumerate(residuals)
            for objective in self._objectives(output, residual)
        )
        self.slopes: tuple[Quantity, ...] = ()  # first derivatives, whose jumps add to a variation
        if problem.norm == "variation" and graph.rough:
            self.slopes = tuple(self._quantity(self.derivatives.of(form, 0)) for form in residuals)
        quantities = [*(objective.quantity for objective in self.objectives), *self.slopes]
        smooth, rough = (tuple(dict.fromkeys(q.groups[g] for q in quantities)) for g in GROUPS)
        self.forms = smooth, rough + self.partial
        self._cuts = [list(map(self._cut, part.cuts)) for part in problem.region.parts]
        gauges = (*range(self.dimension), *(scaled.gauge for scaled in graph.scaled.values()))
        self.gauges = tuple(dict.fromkeys(gauges))

    def __setattr__(self, name: str, value: object) -> None:
        if "gauges" in vars(self):
            raise AttributeError("a prepared problem cannot be changed")
        vars(self)[name] = value

    def _objectives(self, output: int, residual: int) -> list[Objective]:
        graph, norm, side = self.graph, self.problem.norm, Side(output, 1)
        if self.problem.is_extremum:
            quantity = self._quantity(residual)
            return [Objective(s, quantity, s.sign) for s in self.problem.sides if s[0] == output]
        if norm in ("l1", "l2"):
            form = graph.forms[residual]
            integrand = form if norm == "l1" else graph.times(form, form)
            return [Objective(side, self._quantity(graph.number(integrand)))]
        slopes = [self.derivatives.of(residual, axis) for axis in range(self.dimension)]
        if norm == "variation":
            return [Objective(side, self._quantity(self.derivatives.of(slopes[0], 0)))]
        if norm == "lipschitz" and self.dimension > 1:
            gradient = (graph.forms[slope] for slope in slopes)
            square = combination((ONE, graph.times(slope, slope)) for slope in gradient)
            return [Objective(side, self._quantity(graph.number(graph.apply("sqrt", [square]))))]
        quantities = map(self._quantity, [*slopes, residual] if norm == "w1inf" else slopes)
        return [Objective(side, quantity, sign) for quantity in quantities for sign in (1, -1)]

    def _quantity(self, whole: int) -> Quantity:
        graph, (terms, offset) = self.graph, self.graph.forms[whole]
        smooth = Form(tuple(term for term in terms if term[0] not in graph.rough), offset)
        rough = Form(tuple(term for term in terms if term[0] in graph.rough))
        return Quantity(whole, (graph.number(smooth), graph.number(rough)))

    def _cut(self, cut: tuple[mpq, ...]) -> int:
        return self.graph.gauged(combination(zip(cut[1:], self.graph.inputs), cut[0]))

    def expander(self) -> Expander:
        return Expander(self.graph, self.derivatives, self.tick)

    def start(self, index: int, bits: int) -> dict[int, Limit] | None:
        """Limits that every point of a part meets; None if it is seen to have none that count."""
        nudge = int(self.almost_everywhere)
        spans = (_around(span, bits)[0] for span in self.problem.region.parts[index].spans)
        limits = {i: Limit((low, nudge), (high, -nudge)) for i, (low, high) in enumerate(spans)}
        with suppress(Empty):
            for form in self._cuts[index]:
                gauge, scale, offset = self.graph.scaled[form]
                allowed = Limit.closed(ZERO, INFINITY).image(1 / scale, -offset / scale)
                limits[gauge] = limits.get(gauge, EVERYTHING).meet(allowed)
            # A limit that is empty does not even meet itself.
            return {gauge: limit.meet(limit) for gauge, limit in limits.items()}
        return None


def _around(span: Span, bits: int) -> tuple[Interval, Interval]:
    """`span` with its ends rounded outward, and inward."""
    low = (-INFINITY, -INFINITY) if span.low is None else enclose_at(span.low, bits)
    high = (INFINITY, INFINITY) if span.high is None else enclose_at(span.high, bits)
    return (low[0], high[1]), (low[1], high[0])


def inner_box(part: Part, bits: int) -> tuple[Interval, ...]:
    """A rational box within the part's spans; a side may be empty."""
    return tuple(_around(span, bits)[1] for span in part.spans)


def _require_supported(problem: Problem, has_jumps: bool) -> None:
    norm, parts = problem.norm, problem.region.parts
    if norm not in (*INTEGRALS, *SLOPES):
        raise Inapplicable(f"Taylor models do not bound the norm {norm}")
    spans = [span for part in parts for span in part.spans]
    if any(low is None or high is None or compare(low, high) != -1 for low, high in spans):
        raise Inapplicable(f"Taylor models bound {norm} on bounded domains of full dimension only")
    if norm in ("l1", "l2"):
        if not all(_apart(a, b) for i, a in enumerate(parts) for b in parts[:i]):
            raise Inapplicable("the boxes of the domain's parts overlap")
    elif has_jumps or len(parts) > 1:
        raise Inapplicable(f"Taylor models bound {norm} only without jumps, on a convex domain")
    if norm == "variation" and len(problem.region.variables) > 1:
        raise Inapplicable("the total variation of the derivative needs one variable")


def _apart(a: Part, b: Part) -> bool:
    pairs = (pair for p, q in zip(a.spans, b.spans) for pair in ((p.high, q.low), (q.high, p.low)))
    return any(x is not None and y is not None and compare(x, y) in (-1, 0) for x, y in pairs)


def prepare(ledger: Ledger) -> PreparedProblem:
    return PreparedProblem(ledger.problem, ledger.tick)
