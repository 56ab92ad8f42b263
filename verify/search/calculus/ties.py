"""Engines for the rule `tie`: one that looks before the others do, and one for what they leave."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, precision
from verify.kernel.calculus.inequalities import BITS
from verify.kernel.calculus.tie import as_rejection, claims_of, require_reached
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO, Call, Real
from verify.kernel.graph import NO_POLYNOMIAL, residuals_of
from verify.kernel.nodes import Apply, Constant, Relu, Step
from verify.kernel.witness import describe_point
from verify.search.attempt import Attempt
from verify.search.calculus.probing import Probe, approximately, nearly_vanishes
from verify.search.calculus.tactics import Tactics, Untrue, handed_over
from verify.search.calculus.variables import (
    has_better_variables,
    has_fewer_variables,
    has_idle_direction,
    is_clipped,
    is_vast_quotient,
    poles_nearby,
    rescalings,
    slides,
)
from verify.search.smooth.numbers import simplest
from verify.search.summaries.forest import Survey

_SMALL, _MEDIUM, _LARGE = 40, 200, 4000  # nodes
_WITNESS_BITS = 2048
_ABOVE_ALL = mpq(2**64)


def find_at_ties(attempt: Attempt) -> None:
    """Declines unless a few points show a tie, or a change of variable is sure to help."""
    graph, roots = attempt.ledger.shared(residuals_of)
    kinds = {type(node) for node in graph.nodes}
    is_polynomial, size = not kinds & {Apply, Constant}, len(graph.nodes)
    degree = graph.degree(node for root in roots for node in root)
    if size > _LARGE or not _is_supremum(attempt):
        raise Inapplicable("")
    # The exact engines know better what to do with kinks, unless those cancel.
    has_pieces = bool(kinds & {Relu, Step}) and (is_polynomial or Apply not in kinds)
    if size > _MEDIUM and Survey(graph, roots).long_chains[0]:
        raise Inapplicable("")
    is_simple = len(graph.inputs) == 1 and attempt.problem.region.parts[0].is_bounded_box
    is_thorough = not has_pieces and size <= (_SMALL if is_simple else _MEDIUM)
    seeks_size = attempt.goal.bound is None and attempt.problem.norm == "sup"
    if seeks_size and not (
        (is_thorough and is_polynomial) or attempt.ledger.shared(nearly_vanishes)
    ):
        raise Inapplicable("")
    value = _value_sought(attempt)
    with precision(BITS), as_rejection():
        probes = _probes(attempt, value, is_thorough=is_thorough)
        if attempt.goal.bound is None and is_polynomial and is_thorough and degree < NO_POLYNOMIAL:
            value = _rational_peak(attempt)
            probes = _probes(attempt, value, is_thorough=True)
    if has_pieces and not all(probe.vanishes for probe in probes):
        raise Inapplicable("")
    if any(probe.is_tied or _has_structure(attempt, probe) for probe in probes):
        _prove(attempt, value, probes)
    elif attempt.within_bound(-INFINITY) and any(is_vast_quotient(p.claim) for p in probes):
        # Without its denominators it may be plain. If it is not, asymptotics do better as it is.
        with suppress(Inapplicable):
            _prove(attempt, value, probes, has_lemmas=False)
    else:
        raise Inapplicable("")


def find_at_last(attempt: Attempt) -> None:
    """The other engines have left the goal open, perhaps at a tie that was not seen before."""
    ledger, value = attempt.ledger, _value_sought(attempt)
    if len(ledger.shared(residuals_of).graph.nodes) > _LARGE or not _is_supremum(attempt):
        raise Inapplicable("")
    with precision(BITS), as_rejection():
        probes = _probes(attempt, value, is_thorough=True)
    for probe in probes:
        for point in probe.ties[:2] if attempt.problem.is_extremum else ():
            attempt.offer(point, _WITNESS_BITS)
    if not any(probe.is_tied for probe in probes):
        raise Inapplicable("")
    if not attempt.decided:
        _prove(attempt, value, probes)


def _is_supremum(attempt: Attempt) -> bool:
    problem, norm = attempt.problem, attempt.problem.measure
    is_ours = bool(norm.orders) and not isinstance(norm.p, mpq)
    return is_ours and not (handed_over and problem in handed_over)


def _value_sought(attempt: Attempt) -> Real:
    bound = attempt.goal.bound
    return ZERO if bound is None else -bound if attempt.problem.measure.is_infimum else bound


def _probes(attempt: Attempt, value: Real, *, is_thorough: bool) -> list[Probe]:
    """None if a point is above `value`."""
    found = []
    for claim in claims_of(attempt.ledger, value):
        found.append(Probe(claim, is_thorough=is_thorough))
        if found[-1].counterexample is not None:
            return []
    return found


def _has_structure(attempt: Attempt, probe: Probe) -> bool:
    claim = probe.claim
    is_helped = is_clipped(claim) or poles_nearby(claim) or any(rescalings(claim, ()))
    is_helped |= any(None in span for span in claim.box) and any(slides(probe))
    if not attempt.problem.is_extremum:
        is_helped |= has_better_variables(claim) or has_fewer_variables(claim)
    is_helped = is_helped or has_idle_direction(claim)
    return is_helped and attempt.within_bound(-INFINITY)


def _rational_peak(attempt: Attempt) -> mpq:
    """The highest value that climbing finds, as the simplest rational that it may be."""
    peaks = []
    for claim in claims_of(attempt.ledger, _ABOVE_ALL):
        probe = Probe(claim)
        best = sorted(probe.samples, key=lambda sample: -approximately(sample[0]))[:4]
        peaks += [approximately(probe.at(probe.peak(p, to_the_top=True)[0])) for _, p in best]
    top = max(peaks, default=ZERO) + _ABOVE_ALL
    value = simplest(top - mpq(1, 2**120), top + mpq(1, 2**120))
    if value.denominator > 2**48:
        raise Inapplicable("")
    return value


def _prove(
    attempt: Attempt, value: Real, probes: Sequence[Probe], *, has_lemmas: bool = True
) -> None:
    with precision(BITS):
        is_strict = attempt.goal.relation in "<>"
        if not any(probe.is_tied for probe in probes) and (is_strict or isinstance(value, Call)):
            # A value that is not reached is kept only as a rational above it.
            value = simplest(*(approximately(value) - mpq(k, 2**128) for k in (2, 1)))
            probes = list(map(Probe, claims_of(attempt.ledger, value)))
        step: Json = {"rule": "tie", "value": str(value)}
        tactics = Tactics(attempt, probes, has_lemmas=has_lemmas)
        hardest_first = sorted(probes, key=lambda probe: not probe.is_tied)
        try:
            proofs = {probe: tactics.proof(probe.claim) for probe in hardest_first}
        except Untrue:
            raise Inapplicable("") from None
        except Rejected as error:
            raise Inapplicable(f"{_where(attempt, hardest_first[0])}, and {error}") from None
        step["moves"] = [move for probe in probes for move in proofs[probe]]
        for reached in islice(_places(attempt, probes), 24):
            with suppress(Rejected), as_rejection():
                require_reached(attempt.ledger, value, reached)
                step["reached"] = reached
                break
    attempt.ledger.apply(step)
    if attempt.problem.is_extremum and "reached" not in step:
        for probe in probes:
            for _, point in sorted(probe.samples, key=lambda sample: -sample[0].mid())[:2]:
                attempt.offer(point)


def _where(attempt: Attempt, probe: Probe) -> str:
    names = attempt.problem.region.variables
    if probe.vanishes:
        return "the two sides seem to be equal everywhere"
    if probe.ties:
        return f"the bound seems to be attained at {describe_point(attempt.problem, probe.ties[0])}"
    for _, axis, sign in probe.far_ties:
        return f"the bound seems to be the limit as {names[axis]} goes to {'-' * (sign < 0)}inf"
    return "the bound seems to be attained at a place for which no formula was found"


def _places(attempt: Attempt, probes: Sequence[Probe]) -> Iterator[Json]:
    """Where the value may be taken, and then where it may be a limit."""
    numbered = [(i // len(attempt.problem.region.parts), probe) for i, probe in enumerate(probes)]

    def place(objective: int, point: Sequence[Real]) -> Json:
        return {"objective": objective, "point": list(map(str, point))}

    yield from (place(i, tie) for i, probe in numbered for tie in probe.ties[:3])
    for i, probe in numbered:
        for point, axis, sign in probe.far_ties:
            yield place(i, point) | {"input": axis + 1, "towards": "inf" if sign > 0 else "-inf"}
    for i, probe in numbered:
        for point, axis, sign in probe.near_ties:
            yield place(i, point) | {"input": axis + 1, "towards": "above" if sign > 0 else "below"}
