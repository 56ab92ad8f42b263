"""Finds antiderivatives with SymPy, for an integral that is tied, or runs through many periods."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, cast

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import ball, precision
from verify.kernel.calculus.antiderivative import Piece, claims_on, require_total, whole_span
from verify.kernel.calculus.inequalities import BITS, Inequality
from verify.kernel.calculus.tie import as_rejection, objectives_of
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.formula import ONE, ZERO, Formula, Real, call
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.nodes import Form, argument_of, combined
from verify.kernel.reals import enclose_real, is_narrow
from verify.kernel.region import Span
from verify.kernel.smooth.cache import GraphCache
from verify.search.attempt import Attempt
from verify.search.calculus import probing
from verify.search.calculus.naming import closed_form
from verify.search.calculus.probing import Probe, approximately
from verify.search.calculus.tactics import Tactics
from verify.search.smooth.coordinates import phases

_LARGEST, _HALVINGS, _TIE_DIGITS = 200, 200, 3
_NO_CLOSED_FORM = "the bound is the value of the integral, or nearly, and {}"


def find_antiderivative(attempt: Attempt) -> None:
    ledger, value = attempt.ledger, attempt.goal.bound
    if value is None or not is_narrow(ledger.lower, ledger.upper, _TIE_DIGITS):
        raise Inapplicable("")
    if not ledger.lower <= enclose_real(value, 60)[0] <= ledger.upper:
        raise Inapplicable("")
    try:
        _integrate(attempt, value)
    except Rejected as error:
        raise Inapplicable(str(error) and _NO_CLOSED_FORM.format(error)) from None


def find_across_waves(attempt: Attempt) -> None:
    """Cells would have to follow every period, but an even power needs no sign for any."""
    problem, graph = attempt.problem, attempt.ledger.shared(residuals_of).graph
    is_even = isinstance(p := problem.measure.p, mpq) and p % 2 == 0
    if not (is_even and len(graph.inputs) == 1 and len(graph.nodes) <= _LARGEST):
        raise Inapplicable("")
    is_bounded = problem.region.parts[0].is_bounded_box
    if not (is_bounded and phases(GraphCache(graph.clone(), attempt.tick), problem.region)):
        raise Inapplicable("")
    try:
        _integrate(attempt, None)
    except Rejected:
        raise Inapplicable("") from None


def _integrate(attempt: Attempt, value: Real | None) -> None:
    """Without a `value` to confirm, it is worked out on a bounded domain."""
    ledger = attempt.ledger
    try:
        (span, p), (graph, integrands) = whole_span(ledger), objectives_of(ledger, integral=True)
    except Inapplicable:
        raise Inapplicable("") from None
    if len(graph.nodes) > _LARGEST:
        raise Inapplicable("")
    with precision(BITS), as_rejection():
        places = {x for form in integrands for x in _breaks(Inequality(graph, form, (span,)))}
        splits = sorted(places or [ZERO] * (span == (None, None)), key=approximately)
        spans = (Span(*ends) for ends in pairwise([span.low, *splits, span.high]))
        pieces = [_piece(graph, integrands, each) for each in spans]
        value = call("^", _total(pieces), 1 / p) if value is None else value
        require_total(ledger, pieces, value, p)
        claims = [claim for piece in pieces for claim in claims_on(graph, integrands, piece)]
        moves = [move for claim in claims for move in Tactics(attempt).proof(claim)]
    step = {
        "value": str(value),
        "splits": list(map(str, splits)),
        "pieces": [[piece.signs, str(piece.formula)] for piece in pieces],
    }
    ledger.apply({"rule": "antiderivative", **step, "moves": moves})


def _total(pieces: Sequence[Piece]) -> Real:
    graph = Graph(1)
    rises = (
        (side, graph.formula(formula, {"x1": graph.constant(cast(Real, end))}))
        for span, _, formula in pieces
        for end, side in zip(span, (-ONE, ONE))
    )
    return cast(Real, graph.real(combined(rises)))


def _breaks(claim: Inequality) -> Iterator[Real]:
    """Where a switch or the form itself changes its sign, as far as a grid shows."""
    (low, high), switches = claim.sides[0], claim.switches.values()
    kinks = [kink[2] for kink in map(claim.kink_of, switches) if kink]
    yield from (at for at in kinks if low < approximately(at) < high)
    grid = sorted(Probe(claim, is_thorough=False).grid(0))
    for form in (claim.form, *(argument_of(n) for n in switches if claim.kink_of(n) is None)):
        with precision(probing.BITS):
            at = probing.evaluator(Inequality(claim.graph, form, claim.box))
            signed = [(ball(x), y > 0) for x in grid if (y := at([ball(x)])) > 0 or y < 0]
            for (a, rises), (b, _) in (p for p in pairwise(signed) if p[0][1] != p[1][1]):
                for _ in range(_HALVINGS):
                    middle = ((a + b) / 2).mid()
                    a, b = (middle, b) if (at([middle]) > 0) == rises else (a, middle)
                if not any(abs(a - ball(approximately(x))) < arb(2) ** -150 for x in kinks):
                    yield _named(claim, a)


def _named(claim: Inequality, x: arb) -> Real:
    if (found := closed_form(claim, 0, x)) is None:
        raise Rejected(f"no formula was found for the change of sign near {x.str(6, radius=False)}")
    return found


def _piece(graph: Graph, integrands: Sequence[Form], span: Span) -> Piece:
    whole = Inequality(graph, {}, (span,))
    grid = sorted(Probe(whole, is_thorough=False).grid(0))

    def is_positive(form: Form) -> bool:
        at = probing.evaluator(Inequality(graph, form, (span,)))
        return not any(at([ball(x)]) < 0 for x in grid)

    signs = [1 if is_positive(form) else -1 for form in integrands]
    settled = {
        index: is_positive(argument_of(node)) for index, node in _switches(graph, integrands)
    }
    own = Graph(1, graph.tick)
    size = combined(zip(map(mpq, signs), integrands))
    forms = own.copied(graph, [size], {1: own.inputs[0]}, settled)
    return Piece(span, signs, _integrated(own.subgraph(forms, defined=True), span))


def _switches(graph: Graph, forms: Sequence[Form]) -> Any:
    return Inequality(graph, {n: mpq(1) for form in forms for n in form}, ()).switches.items()


def _integrated(net: Any, span: Span) -> Formula:
    import sympy

    from verify.search.evaluation.symbolic import formula_from_sympy, network_to_sympy

    x = sympy.Symbol("x1", real=True)
    (integrand,) = network_to_sympy(net, [x])
    try:
        found = sympy.integrate(integrand.rewrite(sympy.tanh, sympy.exp), x)
        if found.has(sympy.Integral):
            found = sympy.integrate(sympy.expand(integrand), x)
        found = found.rewrite(sympy.erfc, sympy.erf)
        if None in span:
            found -= sympy.limit(found, x, sympy.oo if span.high is None else -sympy.oo)
        return formula_from_sympy(found, ["x1"])
    except (InputError, NotImplementedError, ValueError, sympy.PolynomialError, sympy.PoleError):
        raise Rejected(f"no antiderivative was found on {span}") from None
