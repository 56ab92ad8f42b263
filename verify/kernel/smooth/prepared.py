"""A problem as the rule `taylor` works on it: the functions to bound or to integrate."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.derivatives import smoothness
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.frozen import frozen
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Apply, Form, Relu, Step, combined, forms_of, is_partial, rational_of
from verify.kernel.problem import Problem, Side
from verify.kernel.reals import compare, enclose_at
from verify.kernel.region import Part, Span
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import EVERYTHING, Empty, Limit

SMOOTH, ROUGH = GROUPS = (0, 1)
_MOST_DERIVATIVES = 1000


class Quantity(NamedTuple):
    """The function numbered `place`: the form `whole`, and also the sum of a form from each group.

    The rough group holds the terms with kinks, jumps or poles. It is modelled apart, so that a cell
    can be split at a kink of the target and keep its costly model of a smooth network.
    """

    place: int
    whole: Form
    groups: tuple[Form, Form]


class Objective(NamedTuple):
    """`side` is the largest supremum of sign * quantity among its objectives.

    Or it is a root of the sum of their integrals, and a sign of 0 asks for that of |quantity|.
    """

    side: Side
    quantity: Quantity
    sign: int = 1


@dataclass(frozen=True, eq=False)
class PreparedProblem:
    problem: Problem
    cache: GraphCache
    objectives: tuple[Objective, ...]
    quantities: tuple[Quantity, ...]
    slopes: tuple[Quantity, ...]  # first derivatives, whose jumps add to a variation
    uncrossed: frozenset[int]  # the jumps of those
    partial: tuple[int, ...]  # the nodes that must be shown to be defined
    cuts: tuple[tuple[tuple[mpq, int, mpq], ...], ...]  # scale * (node - threshold) >= 0, by part
    named: int  # moves may name the nodes below this, whose numbers every checker agrees on

    @cached_property
    def dimension(self) -> int:
        return len(self.problem.region.variables)

    @cached_property
    def almost_everywhere(self) -> bool:
        return not self.problem.is_extremum

    @cached_property
    def exponent(self) -> mpq | None:
        """For an integral, the power of the norm that it gives."""
        return _exponent(self.problem)

    def own_graph(self) -> Graph:
        """A copy whose `partial` leaves out the derivatives that the search may have added."""
        graph = self.cache.graph.clone()
        graph.partial = list(self.partial)
        return graph

    def start(self, index: int, bits: int) -> dict[int, Limit] | None:
        """Limits that every point of a part meets; None if it is seen to have none that count."""
        nudge = int(self.almost_everywhere)
        spans = outer_box(self.problem.region.parts[index], bits)
        limits = {i: Limit((low, nudge), (high, -nudge)) for i, (low, high) in enumerate(spans, 1)}
        with suppress(Empty):
            for scale, node, threshold in self.cuts[index]:
                allowed = Limit.closed(ZERO, INFINITY).image(1 / scale, threshold)
                limits[node] = limits.get(node, EVERYTHING).meet(allowed)
            # A limit that is empty does not even meet itself.
            return {node: limit.meet(limit) for node, limit in limits.items()}
        return None


def _exponent(problem: Problem) -> mpq | None:
    p = problem.measure.p
    return ONE if problem.norm == "variation" else p if isinstance(p, mpq) else None


def prepare(ledger: Ledger) -> PreparedProblem:
    """Use as `ledger.shared(prepare)`."""
    problem, (shared, residuals) = ledger.problem, ledger.shared(residuals_of)
    graph = shared.clone()
    cache, partial = GraphCache(graph, lambda: ledger.tick()), tuple(graph.partial)
    _require_supported(problem, graph, residuals)
    for node in graph.nodes[:]:
        # Such an argument gets a node of its own, for cells to be split on.
        is_broken = isinstance(node, Apply) and (is_partial(node) or node.function == "floor")
        if is_broken and rational_of(argument := forms_of(node)[0]) is None:
            graph.normalised(argument)
    cuts = tuple(tuple(_cut(graph, cut) for cut in part.cuts) for part in problem.region.parts)
    named = len(graph.nodes)

    try:
        wanted = [
            (Side(output, side_sign), form, sign)
            for output, residual in enumerate(residuals)
            for side_sign, form, sign in _objectives(problem, cache, residual)
        ]
    except Unbounded:
        raise Inapplicable("a derivative has no value anywhere") from None
    has_kinks = problem.norm == "variation" and smoothness(graph, residuals) < 1
    slopes = [cache.derivative(residual, 1) for residual in residuals] if has_kinks else []
    forms = {id(form): form for form in (*(form for _, form, _ in wanted), *slopes)}
    rough, quantities = _rough_nodes(graph), {}
    for place, (key, form) in enumerate(forms.items()):
        parts = [{n: c for n, c in form.items() if (n in rough) == group} for group in GROUPS]
        quantities[key] = frozen(Quantity(place, form, (parts[0], parts[1])))
    return PreparedProblem(
        problem,
        cache,
        tuple(Objective(side, quantities[id(form)], sign) for side, form, sign in wanted),
        tuple(quantities.values()),
        tuple(quantities[id(form)] for form in slopes),
        frozenset(cache.cone(*(node for form in slopes for node in form))),
        partial,
        cuts,
        named,
    )


def _cut(graph: Graph, cut: tuple[mpq, ...]) -> tuple[mpq, int, mpq]:
    form = {node: c for node, c in enumerate(cut) if c}
    if rational_of(form) is None:
        return graph.normalised(form)
    # A cut without slopes is one on the constant 1.
    return ONE, 0, ONE - cut[0]


def _rough_nodes(graph: Graph) -> set[int]:
    """Those at or after a kink, a jump or a partial node."""
    rough: set[int] = set()
    for index, node in enumerate(graph.nodes):
        is_broken = type(node) in (Relu, Step) or (type(node) is Apply and node.function == "floor")
        if is_broken or is_partial(node) or (rough and not rough.isdisjoint(graph.operands[index])):
            rough.add(index)
    return rough


def _objectives(problem: Problem, cache: GraphCache, residual: Form) -> list[tuple[int, Form, int]]:
    """For one output: the sign of the side, the form, and the sign of the objective."""
    norm, graph = problem.measure, cache.graph
    forms = _derivatives(cache, residual, (2,) if problem.norm == "variation" else norm.orders)
    if norm.euclidean and len(forms) > 1:
        square = combined((ONE, graph.product(form, form)) for form in forms)
        if graph.real(square) is not None:
            square = graph.apply("abs", [square])  # a ball around a hidden 0 has no root
        return [(1, graph.apply("sqrt", [square]), 1)]
    if (p := _exponent(problem)) is None:
        has_two_sides = norm.pointwise or norm.is_signed
        return [(sign if has_two_sides else 1, f, sign) for f in forms for sign in norm.signs]
    bases = forms if p.denominator == 1 else [graph.apply("abs", [form]) for form in forms]
    powers = (graph.apply("^", [base, graph.rational(p)]) for base in bases)
    return [(1, form, int(p % 2 != 1)) for form in powers]


def _derivatives(cache: GraphCache, form: Form, orders: tuple[int, ...]) -> list[Form]:
    """One for each choice of inputs, whatever their order."""
    found, level = [], [(1, form)]
    for order in range(max(orders) + 1):
        if order:
            choices = [(i, each) for last, each in level for i in range(last, cache.dimension + 1)]
            if order > 1 and len(choices) > _MOST_DERIVATIVES:
                raise Inapplicable(f"the norm has more than {_MOST_DERIVATIVES} derivatives")
            level = [(node, cache.derivative(each, node)) for node, each in choices]
        found += [each for _, each in level] * (order in orders)
    return found


def _around(span: Span, bits: int) -> tuple[Interval, Interval]:
    """`span` with its ends rounded outward, and inward."""
    low = (-INFINITY, -INFINITY) if span.low is None else enclose_at(span.low, bits)
    high = (INFINITY, INFINITY) if span.high is None else enclose_at(span.high, bits)
    return (low[0], high[1]), (low[1], high[0])


def outer_box(part: Part, bits: int) -> tuple[Interval, ...]:
    return tuple(_around(span, bits)[0] for span in part.spans)


def inner_box(part: Part, bits: int) -> tuple[Interval, ...]:
    """A rational box within the part's spans; a side may be empty."""
    return tuple(_around(span, bits)[1] for span in part.spans)


def _require_supported(problem: Problem, graph: Graph, residuals: list[Form]) -> None:
    name, norm, parts = problem.norm, problem.measure, problem.region.parts
    if norm.pointwise:
        return
    if not norm.orders and name != "variation":
        raise Inapplicable(f"Taylor models do not bound the norm {name}")
    spans = [span for part in parts for span in part.spans]
    if any(compare(a, b) != -1 for a, b in spans if a is not None and b is not None):
        raise Inapplicable(f"Taylor models bound {name} on domains of full dimension only")
    if (order := max(norm.orders or [1])) and order > smoothness(graph, residuals) + 1:
        broken = "jumps" if order == 1 else f"jumps in the derivatives below order {order}"
        raise Inapplicable(f"Taylor models bound {name} only without {broken}")
    if (norm.euclidean or not norm.orders) and len(parts) > 1:
        raise Inapplicable(f"Taylor models bound {name} only on a convex domain")
    if name == "variation" and len(problem.region.variables) > 1:
        raise Inapplicable("the total variation of the derivative needs one variable")
    if _exponent(problem) is not None:
        if any(end is None for span in spans for end in span):
            raise Inapplicable(f"Taylor models bound {name} on bounded domains only")
        if not all(_apart(a, b) for i, a in enumerate(parts) for b in parts[:i]):
            raise Inapplicable("the boxes of the domain's parts overlap")


def _apart(a: Part, b: Part) -> bool:
    pairs = (pair for p, q in zip(a.spans, b.spans) for pair in ((p.high, q.low), (q.high, p.low)))
    return any(x is not None and y is not None and compare(x, y) in (-1, 0) for x, y in pairs)
