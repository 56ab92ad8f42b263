"""What these rules share. A mass is the integral of |residual|^p over some set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel.balls import BALLS, RATIONALS, Extended
from verify.kernel.definedness import is_plainly_defined
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import integer, items, rational
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, Residuals
from verify.kernel.intervals import Interval, hull, plus, times
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import Form
from verify.kernel.problem import Problem, Side, about
from verify.kernel.region import Part, Region, Span
from verify.kernel.smooth.images import image, root
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.prepared import outer_box

BITS = 192
Box: TypeAlias = tuple[Interval, ...]


class Integrand(NamedTuple):
    graph: Graph
    form: Form
    p: mpq
    box: Box  # around the domain
    fills_box: bool  # otherwise a lower bound on the box says nothing

    def power(self, sizes: Interval) -> Interval:
        return image(0, "^", sizes, (self.p, self.p))


class _ShortGraph(Graph):
    """What a function reads is one node, as it is for a ReLU, so that a step can name it."""

    def _applied(self, function: str, args: Sequence[Form]) -> Form:
        return super()._applied(function, list(map(self.shortened, args)))


def _residuals_of(ledger: Ledger) -> Residuals:
    graph = _ShortGraph(ledger.problem.network.inputs, lambda: ledger.tick())
    return Residuals(graph, ledger.problem.residuals(graph, graph.inputs))


def integrand_of(ledger: Ledger, output: int) -> Integrand:
    problem = ledger.problem
    parts, p = problem.region.parts, problem.measure.p
    if problem.measure.orders != (0,) or not isinstance(p, mpq):
        raise Inapplicable(f"this rule does not bound the norm {problem.norm}")
    # A unit that has no value somewhere may be dropped, so the lemmas would not notice it.
    if not ledger.shared(is_plainly_defined):
        raise Inapplicable("a value is not seen to be defined on the whole domain")
    box = tuple(map(hull, zip(*(outer_box(part, BITS) for part in parts))))
    if any(low == high for low, high in box):
        raise Inapplicable("the domain has no volume")
    graph, forms = ledger.shared(_residuals_of)
    fills_box = len(parts) == 1 and parts[0].is_rational and not parts[0].cuts
    return Integrand(graph, forms[output], p, box, fills_box)


def volume(sides: Iterable[Interval]) -> Extended:
    return reduce(times, (plus(high, -low) for low, high in sides), cast(Extended, ONE))


def with_side(box: Box, axis: int, side: Interval) -> Box:
    return (*box[:axis], side, *box[axis + 1 :])


def interior(box: Box) -> dict[int, Limit]:
    """The faces of a box have no volume."""
    return {node: Limit((low, 1), (high, -1)) for node, (low, high) in enumerate(box, 1)}


def leaves(box: Box, tree: object, place: str) -> Iterator[tuple[Box, object]]:
    """`tree` is in preorder: [axis, value] cuts a box in two, and any other entry is a leaf."""
    pending = [box]
    for entry in items(tree, place):
        if not pending:
            raise Rejected(f"{place}: the tree goes on past its last leaf")
        box = pending.pop()
        if not isinstance(entry, list):
            yield box, entry
            continue
        axis = integer(items(entry, place, 2)[0], place, 0, len(box) - 1)
        (low, high), at = box[axis], rational(entry[1], place)
        if not low < at < high:
            raise Rejected(f"{place}: the cut at {at} misses its box")
        pending += [with_side(box, axis, (at, high)), with_side(box, axis, (low, at))]
    if pending:
        raise Rejected(f"{place}: a box has no entry")


def on_what_it_reads(
    graph: Graph, form: Form, sides: Mapping[int, Interval], norm: str
) -> tuple[Problem, Extended]:
    """`form` as a function of those nodes of `sides` that it reads, and the volume of the rest."""
    read = sorted(sides.keys() & graph.cone(form, sides)) or [1]
    spans = (Span(*(end if isinstance(end, mpq) else None for end in sides[n])) for n in read)
    region = Region(tuple(f"u{k}" for k in range(len(read))), (Part(tuple(spans)),))
    problem = about(graph.subgraph([form], read, defined=True), region, norm)
    return problem, volume(side for node, side in sides.items() if node not in read)


def finding(
    integrand: Integrand,
    output: int,
    mass: Interval,
    lemmas: Sequence[Ledger],
    method: str,
    outline: str,
) -> Finding:
    lower, upper = root(mass, integrand.p)
    return Finding(
        method=methods_of(method, lemmas),
        uppers={Side(output, 1): upper},
        lower=lower if integrand.fills_box else mpq(0),
        trusts=tuple({RATIONALS, BALLS, *(name for each in lemmas for name in each.trusts)}),
        outline=(outline,),
    )
