"""Changes of variable that straighten a kink or a tie, or take a parameter out."""

from collections.abc import Collection, Iterator
from typing import Any

from gmpy2 import mpq

from verify.kernel.calculus.inequalities import Inequality
from verify.kernel.derivatives import Derivatives
from verify.kernel.formula import ONE, ZERO, call
from verify.kernel.ledger import Point
from verify.kernel.nodes import CONSTANT, Apply, Form, Product, forms_of, rational_of, scaled
from verify.kernel.region import Part, Region
from verify.kernel.smooth.cache import GraphCache
from verify.search.calculus.probing import Probe, axes_of, is_zero
from verify.search.smooth.coordinates import constant_direction, fewer_forms, sole_readers

_FEW_KINKS = 8
_WIDE = 64  # the ratio of a parameter's ends, from which on it is worth taking out


def _is_wide(claim: Inequality, node: int) -> bool:
    low, high = claim.sides[node - 1]
    return 0 < low * _WIDE < high or low < high * _WIDE < 0


def _input_of(claim: Inequality, form: Form) -> int | None:
    return max(form) if len(form) == 1 and 1 <= max(form) <= len(claim.box) else None


def _powers(claim: Inequality) -> Iterator[tuple[Form, mpq]]:
    for node in map(claim.graph.nodes.__getitem__, claim.graph.cone(claim.form)):
        if isinstance(node, Apply) and node.function == "^" and (r := rational_of(node.args[1])):
            yield node.args[0], r


def far_inputs(claim: Inequality) -> int:
    return sum(None in span for span in claim.box)


def is_vast(claim: Inequality) -> bool:
    """Whether two inputs are unbounded, or it reads three."""
    return far_inputs(claim) > 1 or len(axes_of(claim)) > 2


def poles_nearby(claim: Inequality) -> bool:
    """Whether it divides by a power of an input that comes near 0, beside another input."""
    graph, inputs = claim.graph, range(1, len(claim.box) + 1)
    read = [node for node in graph.cone(claim.form) if node in inputs]
    for base, exponent in _powers(claim) if read[1:] else ():
        below = [n for n in graph.cone(base) if not isinstance(graph.nodes[n], Product)]
        if exponent < 0 and len(below) == 1 and below[0] in inputs and _is_wide(claim, below[0]):
            return True
    return False


def is_clipped(claim: Inequality) -> bool:
    """Whether several inputs are unbounded, and have a few kinks that each read only one."""
    inputs = {*range(1, len(claim.box) + 1)}
    if far_inputs(claim) < 2 or not 0 < len(claim.switches) <= _FEW_KINKS:
        return False
    return all(len(inputs.intersection(claim.graph.cone([node]))) == 1 for node in claim.switches)


def is_vast_quotient(claim: Inequality) -> bool:
    """Whether its only units are roots and reciprocals, on a box that is too much for cells."""
    units = sum(isinstance(claim.graph.nodes[n], Apply) for n in claim.graph.cone(claim.form))
    is_algebraic = 0 < units == len(list(_powers(claim))) and not claim.switches
    return is_algebraic and is_vast(claim)


def has_idle_direction(claim: Inequality) -> bool:
    """Whether it has a few kinks in three inputs or more, and is constant along some direction."""
    if len(axes_of(claim)) < 3 or not 0 < len(claim.switches) <= _FEW_KINKS:
        return False
    cache = GraphCache(claim.graph.clone(), claim.graph.tick)
    return constant_direction(cache, [claim.form], _region_of(claim)) is not None


def has_better_variables(claim: Inequality) -> bool:
    """Whether a substitution would take unbounded inputs away, which only an extremum can do."""
    return sole_readers(claim.graph, [claim.form], _region_of(claim)) is not None


def has_fewer_variables(claim: Inequality) -> bool:
    """Whether three inputs or more are unbounded, and it is constant along some direction."""
    if far_inputs(claim) < 3:
        return False
    graph, forms = claim.graph, [claim.form]
    cache = GraphCache(graph.clone(), graph.tick)
    change = fewer_forms(graph, forms) or constant_direction(cache, forms, _region_of(claim))
    return bool(change and all(max(form) <= len(claim.box) for form, _ in change.variables))


def _region_of(claim: Inequality) -> Region:
    return Region(tuple(f"x{axis}" for axis in range(len(claim.box))), (Part(claim.box),))


def rescalings(claim: Inequality, fixed: Collection[int]) -> Iterator[list[Any]]:
    """Where a unit reads K * x or x / h, for a parameter of many sizes, that becomes the input."""
    graph, seen = claim.graph, set[tuple[int, int, str]]()
    units = (graph.nodes[index] for index in graph.cone(claim.form))
    for unit in (each for each in units if isinstance(each, Apply) and each.function != "^"):
        for node in map(graph.nodes.__getitem__, graph.opened(unit.args[0])):
            if not isinstance(node, Product):
                continue
            for own, other in ((node.left, node.right), (node.right, node.left)):
                inverse, ops = graph.nodes[max(other)], "*/"
                if isinstance(inverse, Apply) and inverse.args[1:] == ({CONSTANT: -ONE},):
                    other, ops = inverse.args[0], "/*"
                x, k = _input_of(claim, own), _input_of(claim, other)
                if x and k and x != k and _is_wide(claim, k) and not {x - 1, k - 1} & {*fixed}:
                    seen.add((x, k, ops))
    for x, k, ops in sorted(seen):
        yield ["change", x, *(f"x{x} {op} x{k}" for op in ops)]


def shear(claim: Inequality, form: Form, fixed: Collection[int]) -> Iterator[list[Any]]:
    """Makes an input of an affine form in several, in place of the one that is least confined."""
    form = claim.graph.opened(form)
    nodes = sorted(form.keys() - {CONSTANT})
    free = [node for node in nodes if node - 1 not in fixed]
    if nodes[1:] and free and nodes[-1] <= len(claim.box):
        x = max(free, key=lambda node: (claim.box[node - 1].count(None), node))
        rest = " + ".join(f"({form[node] / form[x]})*x{node}" for node in nodes if node != x)
        yield ["change", x, f"x{x} + {rest}", f"x{x} - ({rest})"]


def completed_squares(claim: Inequality, form: Form, fixed: Collection[int]) -> Iterator[list[Any]]:
    """Each takes the mixed and linear terms off an input whose square counts down in `form`."""
    if claim.graph.degree(form) != 2:
        return
    graph, inputs = claim.graph.clone(), range(len(claim.box) + 1)
    axes = [axis for axis in axes_of(claim) if axis not in fixed]
    for axis in sorted(axes, key=lambda axis: -claim.box[axis].count(None)):
        slope, x = graph.opened(Derivatives(graph, axis).of(form)), axis + 1
        if slope.get(x, ZERO) < 0 and len(slope) > 1 and max(slope) in inputs:
            terms = (f"({c / slope[x]})" + f"*x{n}" * bool(n) for n, c in slope.items() if n != x)
            rest = " + ".join(terms)
            yield ["change", x, f"x{x} + {rest}", f"x{x} - ({rest})"]


def rounder_bases(claim: Inequality, fixed: Collection[int]) -> Iterator[list[Any]]:
    """Asymptotics see that a quadratic below a bar or a root is large only without mixed terms."""
    confined = [axis for axis, span in enumerate(claim.box) if span != (None, None)]
    for index in reversed(claim.graph.cone(claim.graph.partial)):
        for base in forms_of(claim.graph.nodes[index]):
            yield from completed_squares(claim, scaled(-1, base), {*fixed, *confined})


def slides(probe: Probe) -> Iterator[list[Any]]:
    """Onto one axis, if samples say that only the distance from 0 counts."""
    axes, (claim, points) = probe.axes, (probe.claim, [point for _, point in probe.samples])
    points = [p for p in points if all(p[axis] != 0 for axis in axes)][:3]
    if not (axes[1:] and points) or probe.vanishes:
        return

    def on_axis(point: Point) -> Point:
        radius = call("sqrt", sum((point[axis] * point[axis] for axis in axes), ZERO))
        return tuple(
            radius if a == axes[0] else ZERO if a in axes else x for a, x in enumerate(point)
        )

    if all(is_zero(probe.at(point) - probe.at(on_axis(point))) for point in points):
        images = ["0" if a in axes else f"x{a + 1}" for a in range(len(claim.box))]
        images[axes[0]] = f"sqrt({' + '.join(f'x{axis + 1}^2' for axis in axes)})"
        yield ["slide", images]


def roots_at_ends(claim: Inequality, fixed: Collection[int]) -> Iterator[list[Any]]:
    """A root that has no derivative at an end of its input becomes the input."""
    for base, exponent in _powers(claim):
        form = claim.graph.opened(base)
        x = _input_of(claim, {node: c for node, c in form.items() if node != CONSTANT} or form)
        if x and x - 1 not in fixed and exponent > 0 and exponent.denominator <= 12:
            slope, offset, q = form[x], form.get(CONSTANT, ZERO), exponent.denominator
            if -offset / slope in claim.box[x - 1]:
                new = f"(({slope})*x{x} + ({offset}))^(1/{q})"
                yield ["change", x, new, f"(x{x}^{q} - ({offset}))/({slope})"]
