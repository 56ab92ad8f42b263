"""The rule `antiderivative`: an integral in one input, exactly, by the fundamental theorem."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import precision
from verify.kernel.calculus.inequalities import BITS, Inequality
from verify.kernel.calculus.tie import (
    as_rejection,
    finding_by,
    follow,
    is_zero,
    objectives_of,
    read_sign,
    tends_to_zero,
)
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, items, real, text
from verify.kernel.formula import ONE, ZERO, Formula, Real
from verify.kernel.graph import Graph
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form, combined, difference, scaled
from verify.kernel.parser import parse_formula
from verify.kernel.reals import compare
from verify.kernel.region import Span


class Piece(NamedTuple):
    """On it each integrand has its sign, and their absolute values add up to the derivative of
    `formula`. That is in x1, and tends to 0 at an infinite end."""

    span: Span
    signs: Sequence[int]
    formula: Formula


def whole_span(ledger: Ledger) -> tuple[Span, mpq]:
    """The domain, and the power of the norm that is an integral."""
    problem = ledger.problem
    (first, *others), p = problem.region.parts, problem.measure.p
    if others or first.cuts or first.spans[1:] or problem.outputs > 1 or not isinstance(p, mpq):
        raise Inapplicable("an antiderivative gives the integral of one output over one interval")
    return first.spans[0], p


def claims_on(source: Graph, integrands: Sequence[Form], piece: Piece) -> list[Inequality]:
    graph = Graph(1, source.tick)
    whole = Inequality(graph, {}, (piece.span,), almost=True)
    sizes = list(map(scaled, piece.signs, graph.copied(source, integrands, {1: graph.inputs[0]})))
    slope = whole.slope(graph, graph.formula(piece.formula, {"x1": graph.inputs[0]}), 0)
    gap = difference(slope, combined((ONE, size) for size in sizes))
    forms = [*(scaled(-1, size) for size in sizes), gap, scaled(-1, gap)]
    return [Inequality(graph, form, whole.box, almost=True).tidied() for form in forms]


def require_total(ledger: Ledger, pieces: Sequence[Piece], value: Real, p: mpq) -> None:
    graph, rises = Graph(1, ledger.tick), []
    for span, _, formula in pieces:
        for end, side in zip(span, (-ONE, ONE)):
            own = Graph(1, ledger.tick)
            if end is not None:
                rises.append((side, graph.formula(formula, {"x1": graph.constant(end)})))
            elif not tends_to_zero(own, own.formula(formula, {"x1": {1: side}}), 1):
                raise Rejected("an antiderivative is not seen to tend to 0 at an infinite end")
    power = graph.apply("^", [graph.constant(value), graph.rational(p)])
    if compare(value, ZERO) not in (0, 1) or not is_zero(graph, difference(combined(rises), power)):
        raise Rejected("the pieces are not seen to add up to the value")


def check_antiderivative(ledger: Ledger, step: Json) -> Finding:
    fields(step, "antiderivative", "rule value splits pieces moves")
    (low, high), p = whole_span(ledger)
    ends = [low, *(real(x, "splits") for x in items(step["splits"], "splits")), high]
    if any(a is not None and b is not None and compare(a, b) != -1 for a, b in pairwise(ends)):
        raise Rejected("the splits must rise, within the domain")
    (graph, integrands), pieces = objectives_of(ledger, integral=True), []
    for span, entry in zip(pairwise(ends), items(step["pieces"], "pieces", len(ends) - 1)):
        signs, formula = items(entry, "pieces", 2)
        signs = [read_sign(each, "pieces") for each in items(signs, "pieces", len(integrands))]
        pieces.append(Piece(Span(*span), signs, parse_formula(text(formula, "pieces"), ["x1"])))
    value = real(step["value"], "value")
    with precision(BITS):
        with as_rejection():
            require_total(ledger, pieces, value, p)
            claims = [claim for piece in pieces for claim in claims_on(graph, integrands, piece)]
        lemmas = follow(ledger, claims, step["moves"])
    return finding_by("an antiderivative", ledger, lemmas, value, is_exact=True)
