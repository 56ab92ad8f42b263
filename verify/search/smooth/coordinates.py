"""Looks for better variables: few forms that the graph reads, a constant direction, units or
phases."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import combinations, islice
from typing import NamedTuple, cast

import gmpy2
from gmpy2 import mpq

from verify.kernel.balls import precision
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import (
    CONSTANT,
    Apply,
    Constant,
    Form,
    Linear,
    Product,
    Relu,
    combined,
    forms_of,
    scaled,
)
from verify.kernel.region import Region
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.smooth.substitution import BITS, PERIODS, NewVariable, range_on
from verify.search.sampling import scattered
from verify.search.smooth.numbers import log_gap, simplest

_MOST_VARIABLES, _MOST_FACETS, _DEEPEST_CUT = 3, 64, 3
_MOST_INPUTS = 8  # in which a constant direction is looked for
_MANY_PERIODS = 11  # the logarithm of an argument's range, from which on its phase is taken
_NEGLIGIBLE = mpq(1, 2**100)


class Change(NamedTuple):
    variables: list[NewVariable]
    bounded: list[Form] = []  # noqa: RUF012
    idle: int | None = None


def _echelon(forms: Iterable[Form], most: float, negligible: mpq = ZERO) -> list[Form] | None:
    """A basis of their span in which no form has another's last node; None if it passes `most`."""
    basis: dict[int, Form] = {}
    for form in forms:
        rest = combined([(ONE, form), *((-form[n], row) for n, row in basis.items() if n in form)])
        if rest := {node: c for node, c in rest.items() if abs(c) > negligible}:
            if len(basis) >= most:
                return None
            last = max(rest)
            rest = scaled(1 / rest[last], rest)
            basis = {n: combined([(ONE, r), (-r.get(last, ZERO), rest)]) for n, r in basis.items()}
            basis[last] = rest
    return [basis[node] for node in sorted(basis)]


def _normal(basis: Sequence[Form], nodes: Iterable[int]) -> Form:
    """A direction on which all the forms of such a basis are 0."""
    free = min(set(nodes) - set(map(max, basis)))
    return {free: ONE} | {max(row): -row[free] for row in basis if free in row}


def _facets(forms: Sequence[Form]) -> list[Form] | None:
    """Combinations whose ranges cut out the image of a box under `forms`, beside their own."""
    inputs = sorted({node for form in forms for node in form})
    columns = [{i: form[node] for i, form in enumerate(forms) if node in form} for node in inputs]
    if math.comb(len(columns), len(forms) - 1) > _MOST_FACETS:
        return None
    facets: list[Form] = []
    for chosen in combinations(columns, len(forms) - 1):
        basis = cast("list[Form]", _echelon(chosen, len(forms)))
        if len(basis) == len(chosen) and len(normal := _normal(basis, range(len(forms)))) > 1:
            facet = combined((c, forms[i]) for i, c in normal.items())
            facets += [facet] * (facet not in facets)
    return facets


def fewer_forms(graph: Graph, roots: Sequence[Form]) -> Change | None:
    """Where all that lies above some depth reads what lies below through a few forms."""
    cone, count = (
        graph.cone([*graph.partial, *(n for root in roots for n in root)]),
        len(graph.inputs),
    )
    depths = {CONSTANT: -1}
    for index in cone:
        node, below = graph.nodes[index], (depths[each] for each in graph.operands[index])
        is_constant = not index or isinstance(node, Constant)
        depth = max(below, default=-1) + (not isinstance(node, Linear))
        depths[index] = -1 if is_constant else depth
    found, most = None, min(count - 1, _MOST_VARIABLES)
    for depth in range(min(_DEEPEST_CUT + 1, max(depths.values(), default=0))):
        above = (graph.nodes[n] for n in cone if depths[n] > depth)
        read = (form for node in above if not isinstance(node, Linear) for form in forms_of(node))
        parts = [
            {n: c for n, c in graph.opened(form).items() if 0 <= depths[n] <= depth}
            for forms in (read, roots)
            for form in forms
        ]
        # Curved forms that share inputs fill no box, and the lemma would be about too much.
        basis = _echelon(parts, min(most, 1) if depth else most)
        if basis and (facets := _facets(basis)) is not None:
            found, most = Change(list(map(NewVariable, basis)), facets), len(basis) - 1
        elif depth == 1 and found is None and _has_curved_kinks(graph, cone, depths):
            basis = _echelon(parts, _MOST_VARIABLES) or []
            read_by = [n for form in basis for n in graph.cone(form) if 0 < n <= count]
            if basis and len(read_by) == len(set(read_by)):
                found = Change(list(map(NewVariable, basis)))
    return found


def _has_curved_kinks(graph: Graph, cone: Iterable[int], depths: Mapping[int, int]) -> bool:
    """Whether all kinks read smooth units of the first layer, so that variables straighten them."""
    return {depths[n] for n in cone if isinstance(graph.nodes[n], Relu)} == {2}


def constant_direction(cache: GraphCache, roots: Sequence[Form], region: Region) -> Change | None:
    """One that no form shows, since exponentials cancel along it. It is guessed from gradients."""
    nodes, inputs = cache.graph.nodes, range(1, cache.dimension + 1)
    has_exponentials = any(isinstance(node, Apply) and node.function == "exp" for node in nodes)
    if not (has_exponentials and cache.graph.partial and 1 < len(inputs) <= _MOST_INPUTS):
        return None
    arguments = (cache.graph.opened(node.args[0]) for node in nodes if isinstance(node, Apply))
    steepest = max([ONE, *(abs(form.get(n, ZERO)) for form in arguments for n in inputs)])
    gradients = []
    with precision(BITS), suppress(Unbounded):
        for point in islice(scattered(region), len(inputs) + 2):
            # A steep unit is flat at most points, and then every direction seems constant.
            near = (x / steepest for x in point)
            at = Ranges(cache, {node: Limit.closed(x, x) for node, x in enumerate(near, 1)})
            for root in roots:
                ends = {node: at.of(cache.derivative(root, node))[0] for node in inputs}
                gradients.append({n: end for n, end in ends.items() if isinstance(end, mpq)})
    if not (basis := _echelon(gradients, len(inputs) - 1, _NEGLIGIBLE)):
        return None
    play = ONE / 2**40
    direction = {n: simplest(c - play, c + play) for n, c in _normal(basis, inputs).items()}
    idle, *moved = sorted(node for node, c in direction.items() if c)
    forms = [{idle: -direction[node] / direction[idle], node: ONE} for node in moved]
    if not forms or any(c.denominator > 2**16 for c in direction.values()):
        return None
    return Change(list(map(NewVariable, forms)), _facets(forms) or [], idle)


def sole_readers(graph: Graph, roots: Sequence[Form], region: Region) -> Change | None:
    """Where several inputs are unbounded, the units that are alone in reading one. A tanh makes it
    bounded, and an exponential turns slanted lines into rays."""
    far = {n for part in region.parts for n, span in enumerate(part.spans, 1) if None in span}
    if len(far) < 2 or any(part.cuts for part in region.parts):
        return None
    measured = [*graph.partial, *(node for root in roots for node in root)]
    readers: dict[int, set[int]] = {node: {CONSTANT} for root in roots for node in root}
    for index in graph.cone(measured):
        for operand in graph.operands[index]:
            readers.setdefault(operand, set()).add(index)
    units: dict[int, int] = {}
    for start in sorted(far):
        node = start
        while len(readers.get(node, ())) == 1 and (reader := min(readers[node])) != CONSTANT:
            if any(n != node and graph.real({n: ONE}) is None for n in graph.operands[reader]):
                break
            if isinstance(graph.nodes[node := reader], Apply):
                units[start] = node
    return Change([NewVariable({node: ONE}) for node in units.values()]) if units else None


def gate_factors(graph: Graph, roots: Sequence[Form]) -> Change | None:
    """The last units, if a product reads one. As variables they forget what ties them together."""
    units, seen, is_gated = set[int](), set[tuple[int, bool]](), False
    pending = [(index, False) for root in roots for index in root]
    while pending:
        seen.add(top := pending.pop())
        index, is_factor = top
        node = graph.nodes[index]
        if graph.real({index: ONE}) is not None:
            continue
        if isinstance(node, Apply) and node.function != "^":
            units.add(index)
            is_gated |= is_factor
            continue
        if isinstance(node, Product):
            is_factor |= all(graph.real(form) is None for form in (node.left, node.right))
        pending += {(each, is_factor) for each in graph.operands[index]} - seen
    if not is_gated or len(units) > _MOST_INPUTS:
        return None
    return Change([NewVariable({index: ONE}) for index in sorted(units)])


def phases(cache: GraphCache, region: Region) -> Change | None:
    """One for each direction along which periodic functions run through many periods."""
    graph, scales = cache.graph, dict[tuple[str, frozenset[tuple[int, mpq]]], list[mpq]]()
    for node in graph.nodes[:]:
        if isinstance(node, Apply) and node.function in PERIODS:
            opened = graph.opened(node.args[0])
            form = {n: c for n, c in opened.items() if graph.real({n: ONE}) is None}
            if form and _width(cache, region, form) > _MANY_PERIODS:
                scale = form[max(form)]
                key = PERIODS[node.function], frozenset(scaled(1 / scale, form).items())
                scales.setdefault(key, []).append(abs(scale))
    variables = []
    for (period, terms), found in scales.items():
        common = scaled(reduce(_common_divisor, found), dict(terms))
        is_fast = _width(cache, region, common) > _MANY_PERIODS - 4
        variables.append(
            NewVariable(common if is_fast else scaled(min(found), dict(terms)), period)
        )
    return Change(variables) if 0 < len(variables) <= _MOST_VARIABLES else None


def _common_divisor(a: mpq, b: mpq) -> mpq:
    return mpq(gmpy2.gcd(a.numerator, b.numerator), gmpy2.lcm(a.denominator, b.denominator))


def _width(cache: GraphCache, region: Region, form: Form) -> float:
    try:
        return max(log_gap(*range_on(cache, part, form)) for part in region.parts)
    except Unbounded:
        return -math.inf
