"""The rule `ridge`: a norm of a function of one linear form u of the inputs is a norm in u alone.

An essential supremum carries over as it is. An integral takes the density of u as a weight.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended, precision
from verify.kernel.derivatives import Derivatives
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.limits import PRECISION_BITS
from verify.kernel.nodes import UNIT, Form, Linear, combined, forms_of, ratio, scaled
from verify.kernel.problem import Problem, Side, about
from verify.kernel.region import Part, Region, Span
from verify.kernel.smooth.images import root
from verify.kernel.smooth.prepared import outer_box, prepare

_MOST_KNOTS = 300  # of the density


class Lemmas(NamedTuple):
    """Output k of `main` belongs to `sides[k]`. `defined` must have a finite upper bound."""

    main: Problem
    sides: tuple[Side, ...]
    defined: Problem | None


def _direction(graph: Graph, roots: Sequence[Form]) -> Form:
    """The form of the inputs, a multiple of which is all that any unit or root reads of them."""
    cone = graph.cone([*graph.partial, *(node for form in roots for node in form)])
    nodes = (graph.nodes[index] for index in cone)
    found: Form = {}
    for form in (*(f for n in nodes if type(n) is not Linear for f in forms_of(n)), *roots):
        graph.tick()
        part = {n: c for n, c in graph.opened(form).items() if 0 < n <= len(graph.inputs)}
        if part and ratio(part, found := found or part) is None:
            raise Inapplicable("")
    return scaled(1 / found[min(found)], found) if found else graph.inputs[0]


def _density(line: Graph, start: mpq, lengths: Sequence[mpq]) -> Form:
    """Of `start` plus uniform variables from 0 to each length: a difference of truncated powers."""
    degree = len(lengths) - 1
    knots = {start: 1 / math.prod(lengths, start=mpq(math.factorial(degree)))}
    for length in lengths:
        for knot, weight in list(knots.items()):
            knots[knot + length] = knots.get(knot + length, ZERO) - weight
        if len(knots) > _MOST_KNOTS:
            raise Inapplicable(f"the density of the ridge has more than {_MOST_KNOTS} pieces")
    del knots[max(knots)]  # the end of the range

    def truncated(knot: mpq) -> Form:
        past = line.relu(combined([(ONE, line.inputs[0]), (-knot, UNIT)]))
        return line.power(past, line.rational(mpq(degree)))

    return combined((weight, truncated(knot)) for knot, weight in knots.items())


def lemmas_of(ledger: Ledger) -> Lemmas:
    """Use as `ledger.shared(lemmas_of)`."""
    problem, (part, *others) = ledger.problem, ledger.problem.region.parts
    if problem.is_extremum or others or part.cuts or not part.is_rational or len(part.spans) < 2:
        raise Inapplicable("")
    (source, residuals), line = ledger.shared(residuals_of), Graph(1, ledger.tick)
    weights = _direction(source, residuals)
    prepared, box = ledger.shared(prepare), outer_box(part, PRECISION_BITS)
    terms = [intervals.scale(c, box[node - 1]) for node, c in weights.items()]
    low, high = intervals.weighted((ONE, term) for term in terms)
    span = Span(*(end if isinstance(end, mpq) else None for end in (low, high)))
    region = Region(("u",), (Part((span,)),))

    # The derivatives are functions of u too. All are read off the axis on which u has weight 1.
    axis = {n: line.inputs[0] if n == min(weights) else {} for n in range(1, len(box) + 1)}
    lower, along = line.copied(source, residuals, axis), Derivatives(line)
    # A derivative says nothing of a jump at a point where the one before it has no value.
    for _ in range(1, order := max(problem.measure.orders)):
        lower = list(map(along.of, lower))
    has_doubt = line.partial and order
    defined = about(line.subgraph([{}]), region, "max") if has_doubt else None
    wholes = [objective.quantity.whole for objective in prepared.objectives]
    forms = zip(prepared.objectives, line.copied(prepared.own_graph(), wholes, axis))
    if prepared.exponent is None:
        outputs = [scaled(objective.sign, form) for objective, form in forms]
        sides = tuple(objective.side for objective in prepared.objectives)
        return Lemmas(about(line.subgraph(outputs), region, "essmax"), sides, defined)

    totals: dict[Side, Form] = {side: {} for side in problem.sides}
    for (side, _, sign), form in forms:
        totals[side] = line.apply("+", [totals[side], form if sign else line.apply("abs", [form])])
    density = _density(line, cast(mpq, low), list(map(_length, terms)))
    weight = scaled(math.prod(map(_length, box)), density)
    outputs = [line.product(total, weight) for total in totals.values()]
    return Lemmas(about(line.subgraph(outputs), region, "l1"), tuple(totals), defined)


def _length(side: Interval) -> mpq:
    return cast(mpq, side[1]) - cast(mpq, side[0])


def check_ridge(ledger: Ledger, step: Json) -> Finding:
    fields(step, "ridge", "rule bits lemma", "defined")
    bits = integer(step["bits"], "bits", 8, PRECISION_BITS)
    (main, sides, defined), p = ledger.shared(lemmas_of), ledger.shared(prepare).exponent
    if defined is not None and ledger.lemma(defined, step.get("defined", [])).upper == INFINITY:
        raise Rejected("the ridge is not shown to be defined")
    lemma = ledger.lemma(main, step["lemma"])
    lower, uppers = lemma.lower, dict[Side, Extended]((side, -INFINITY) for side in sides)
    for (output, _), upper in lemma.uppers.items():
        uppers[sides[output]] = max(uppers[sides[output]], upper)
    if p is not None:
        with precision(bits):
            lower = root((lower, INFINITY), p)[0]
            uppers = {side: root((ZERO, upper), p)[1] for side, upper in uppers.items()}
    return Finding(
        method=f"a ridge, then {'; '.join(lemma.methods) or 'nothing'}",
        uppers=uppers,
        lower=lower,
        trusts=(RATIONALS, BALLS),
        outline=tuple(lemma.outline),
    )
