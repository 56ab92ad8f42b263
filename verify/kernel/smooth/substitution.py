"""The rule `substitution`: forms of the graph become the variables of a lemma.

Each point of the domain gives the lemma a point, with the same value. So the lemma's upper bounds
are the problem's. It is worth having if it has fewer variables, or fewer periods.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, precision
from verify.kernel.derivatives import Derivatives, smoothness
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, choice, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.intervals import Interval, hull
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import CONSTANT, UNIT, Apply, Form, Linear, combined, forms_of, scaled
from verify.kernel.parser import parse_constant
from verify.kernel.problem import Problem, about
from verify.kernel.region import Part, Region, Span
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.prepared import outer_box
from verify.kernel.smooth.ranges import Ranges

BITS = 192
PERIODS = {name: function.period for name, function in FUNCTIONS.items() if function.period}
_MOST_FORMS = 256


class NewVariable(NamedTuple):
    """It has the value of `form`, and takes the place of the last node of that. With a `period`
    it has that value modulo the period, and takes its place inside the functions of that period."""

    form: Form
    period: str = ""


class Lemmas(NamedTuple):
    """`kept` has the variables of `main`: an input as its node, a new one as 0, -1, -2 ..."""

    main: Problem
    kept: tuple[int, ...]
    slope: Problem | None  # of the derivative along an idle input, which must be 0


def range_on(cache: GraphCache, part: Part, form: Form) -> Interval:
    """Raises `Unbounded` unless `form` is defined all over the part's box."""
    box = {node: Limit.closed(*side) for node, side in enumerate(outer_box(part, BITS), 1)}
    with precision(BITS):
        return Ranges(cache, box).tight(form)


def _rewriting(
    source: Graph, graph: Graph, variables: Sequence[NewVariable], roots: Sequence[Form]
) -> Callable[[Form], Form]:
    """From forms of `source` to equal ones of `graph`, whose last inputs are the new variables."""
    count = len(source.inputs)
    new = list(zip(variables, graph.inputs[count:]))
    replaced = {
        max(variable.form): (variable.form, u) for variable, u in new if not variable.period
    }
    values = {CONSTANT: UNIT}

    def value(form: Form) -> Form:
        return graph.opened(combined((c, values[index]) for index, c in form.items()))

    def shifted(node: Apply) -> Form:
        argument, given = value(node.args[0]), source.opened(node.args[0])
        for (form, period), phase in new:
            last = max(form)
            # The function does not change by a whole multiple of form - phase.
            n = mpq(math.floor(given.get(last, ZERO) / form[last] + ONE / 2))
            if n and period == PERIODS[node.function]:
                argument = combined([(ONE, argument), (n, phase), (-n, value(form))])
        return argument

    # The variables' own forms are worked out first, whatever their place in the graph.
    early = dict.fromkeys(source.cone(node for form, _ in variables for node in form))
    later = source.cone([*source.partial, *(node for form in roots for node in form)])
    for index in {**early, **dict.fromkeys(later)}:
        node = source.nodes[index]
        if index in replaced:
            form, u = replaced[index]
            rest = value({each: c for each, c in form.items() if each != index})
            values[index] = scaled(1 / form[index], combined([(ONE, u), (-ONE, rest)]))
        elif index <= count:
            values[index] = graph.inputs[index - 1] if index else UNIT
        elif isinstance(node, Linear):
            values[index] = value(node.form)
        elif isinstance(node, Apply) and node.function in PERIODS and index not in early:
            values[index] = graph.of_node(node, [shifted(node)])
        else:
            values[index] = graph.of_node(node, list(map(value, forms_of(node))))
    return value


def lemmas_of(
    ledger: Ledger, variables: Sequence[NewVariable], bounded: Sequence[Form], idle: int | None
) -> Lemmas:
    """The ranges of the forms `bounded` become cuts. The input `idle` is set to 0."""
    problem, (source, residuals) = ledger.problem, ledger.shared(residuals_of)
    if not problem.is_extremum:
        raise Inapplicable(f"a substitution does not bound the norm {problem.norm}")
    count, cache = len(source.inputs), GraphCache(source.clone(), ledger.tick)
    graph = Graph(count + len(variables), ledger.tick)
    inputs = [{node: ONE} for node in range(1, count + 1)]
    value = _rewriting(source, graph, variables, [*residuals, *bounded, *inputs])
    roots = list(map(value, residuals))
    read = graph.cone([*graph.partial, *(node for root in roots for node in root)])
    kept = [node for node in read if 0 < node <= len(graph.inputs) and node != idle] or [count + 1]

    def spans(part: Part) -> tuple[Span, ...]:
        # A node that is replaced has its only check here that it is defined, kept or not.
        ranges = [(range_on(cache, part, form), period) for form, period in variables]
        new = (Span(ZERO, parse_constant(p)) if p else _span(values) for values, p in ranges)
        every = [*part.spans, *new]
        return tuple(every[node - 1] for node in kept)

    def cuts(part: Part) -> tuple[tuple[mpq, ...], ...]:
        """Those that the lemma's variables can express."""
        signed = [{node: c for node, c in enumerate(cut) if c} for cut in part.cuts]
        for form in bounded:
            for end, sign in zip(range_on(cache, part, form), (ONE, -ONE)):
                if isinstance(end, mpq):
                    signed.append(combined([(sign, form), (-sign * end, UNIT)]))
        rows = (row for row in map(value, signed) if row.keys() - {CONSTANT})
        columns = (CONSTANT, *kept)
        return tuple(tuple(r.get(n, ZERO) for n in columns) for r in rows if r.keys() <= {*columns})

    try:
        parts = [Part(spans(part), cuts(part)) for part in problem.region.parts]
    except Unbounded:
        raise Rejected("a form to be substituted is not shown to be defined") from None
    names = tuple(f"u{place}" for place in range(1, len(kept) + 1))
    region, slope = Region(names, tuple(dict.fromkeys(parts))), None
    labels = tuple(node if node <= count else count + 1 - node for node in kept)
    if idle is None:
        return Lemmas(about(graph.subgraph(roots, kept), region, problem.norm), labels, slope)

    if smoothness(graph, roots) < 0:
        raise Rejected("an input is shown to be idle only where nothing jumps")
    sides = (outer_box(part, BITS)[idle - 1] for part in problem.region.parts)
    along = _span(hull([(ZERO, ZERO), *sides]))
    wider = Region((*names, "t"), tuple(_widened(part, along) for part in region.parts))
    at_zero = Graph(len(kept), ledger.tick)
    fixed = at_zero.copied(graph, roots, {idle: {}, **dict(zip(kept, at_zero.inputs))})
    slopes = list(map(Derivatives(graph, idle - 1).of, roots))
    slope = about(graph.subgraph(slopes, [*kept, idle]), wider, "sup")
    return Lemmas(about(at_zero.subgraph(fixed), region, problem.norm), labels, slope)


def _span(values: Interval) -> Span:
    low, high = (end if isinstance(end, mpq) else None for end in values)
    return Span(low, high)


def _widened(part: Part, span: Span) -> Part:
    return Part((*part.spans, span), tuple((*cut, ZERO) for cut in part.cuts))


def write_form(form: Form) -> list[list[object]]:
    return [[node, str(c)] for node, c in sorted(form.items())]


def _read_form(graph: Graph, entry: object, place: str) -> Form:
    terms = (items(term, place, 2) for term in items(entry, place))
    form = {integer(n, place, 1, len(graph.nodes) - 1): rational(c, place) for n, c in terms}
    if not (form and all(form.values())):
        raise Rejected(f"{place}: a form needs terms, and none of them 0")
    return form


def check_substitution(ledger: Ledger, step: Json) -> Finding:
    fields(step, "substitution", "rule variables bounded lemma", "idle")
    graph, variables = ledger.shared(residuals_of).graph, []
    for entry in items(step["variables"], "variables"):
        given = fields(entry, "variables", "form", "period")
        period = choice(given["period"], "period", {*PERIODS.values()}) if "period" in given else ""
        variables.append(NewVariable(_read_form(graph, given["form"], "variables"), period))
    bounded = [_read_form(graph, entry, "bounded") for entry in items(step["bounded"], "bounded")]
    if not variables or len(variables) + len(bounded) > _MOST_FORMS:
        raise Rejected(f"a substitution has a variable, and at most {_MOST_FORMS} forms")
    idle = fields(step["idle"], "idle", "input lemma") if "idle" in step else None
    node = None if idle is None else integer(idle["input"], "idle", 1, len(graph.inputs))
    main, _, slope = lemmas_of(ledger, variables, bounded, node)
    lemmas = [ledger.lemma(main, step["lemma"])]
    if idle is not None and slope is not None:
        lemmas.append(ledger.lemma(slope, idle["lemma"]))
        if lemmas[1].upper > 0:
            raise Rejected("the derivative along the idle input is not shown to be 0")
    is_exact = all(part.is_rational for part in ledger.problem.region.parts) and all(
        max(form) <= len(graph.inputs) for form in (*bounded, *(each.form for each in variables))
    )
    trusts = {RATIONALS, *([] if is_exact else [BALLS]), *(t for x in lemmas for t in x.trusts)}
    return Finding(
        method=f"a change of variables, then {'; '.join(lemmas[0].methods) or 'nothing'}",
        uppers={side: upper for side, upper in lemmas[0].uppers.items() if upper < INFINITY},
        trusts=tuple(sorted(trusts, reverse=True)),
        outline=tuple(line for lemma in lemmas for line in lemma.outline),
    )
