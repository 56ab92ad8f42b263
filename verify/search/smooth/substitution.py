"""Settles an extremum in other variables, and carries the lemma's witness back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, precision
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Form
from verify.kernel.parser import parse_constant
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.region import Part
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.smooth.substitution import BITS, NewVariable, lemmas_of, write_form
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import settled, upper_steps
from verify.search.sampling import RationalPoint, corners, inner_span, mixture, offer_samples
from verify.search.smooth.coordinates import (
    Change,
    constant_direction,
    fewer_forms,
    gate_factors,
    phases,
    sole_readers,
)
from verify.search.smooth.numbers import simplest

_IDENTITY_SECONDS = 1.0
_SHARE = 0.75  # of the time left, since the lemma may be about more than the problem
_STEPS = 200
_GATED_NODES, _GATED_SAMPLES, _GATED_SECONDS = 200, 16, 2.0


def find_by_substitution(attempt: Attempt) -> None:
    (graph, roots), region = attempt.ledger.shared(residuals_of), attempt.problem.region
    cache = GraphCache(graph.clone(), attempt.tick)
    change = len(graph.inputs) > 1 and (
        fewer_forms(graph, roots)
        or constant_direction(cache, roots, region)
        or sole_readers(graph, roots, region)
    )
    if not (change := change or phases(cache, region)):
        raise Inapplicable("")
    try:
        _settle_after(attempt, cache, change)
    except InputError:
        raise Inapplicable("") from None  # of a point that only the lemma has
    if not attempt.decided:
        raise Inapplicable("")


def find_by_ranges_of_gates(attempt: Attempt) -> None:
    """For a bound that holds whatever the gates are, as that on a weighted mean does."""
    graph, roots = attempt.ledger.shared(residuals_of)
    is_ours = len(graph.nodes) <= _GATED_NODES and attempt.within_bound(-INFINITY)
    if not (is_ours and (change := gate_factors(graph, roots))):
        raise Inapplicable("")
    with suppress(InputError, Rejected):
        main = lemmas_of(attempt.ledger, *change).main
        if not _is_bounded(main):
            return
        rough = Attempt(main, attempt.goal, attempt.options, owner=attempt)
        offer_samples(rough, _GATED_SAMPLES)
        if attempt.within_bound(rough.ledger.lower):
            lemma = settled(attempt, main, attempt.goal, _GATED_SECONDS)
            if attempt.within_bound(lemma.upper):
                attempt.ledger.apply(_step(change) | {"lemma": upper_steps(lemma)})
    if not attempt.decided:
        attempt.open_lemma = ""


def _step(change: Change) -> Json:
    return {
        "rule": "substitution",
        "variables": [
            {"form": write_form(form)} | ({"period": period} if period else {})
            for form, period in change.variables
        ],
        "bounded": list(map(write_form, change.bounded)),
    }


def _settle_after(attempt: Attempt, cache: GraphCache, change: Change) -> None:
    step = _step(change)
    main, kept, slope = lemmas_of(attempt.ledger, *change)
    if slope is not None:
        identity = settled(attempt, slope, Goal("<=", ZERO), _IDENTITY_SECONDS)
        if identity.upper <= 0:
            step["idle"] = {"input": change.idle, "lemma": upper_steps(identity)}
        else:
            main, kept, _ = lemmas_of(attempt.ledger, change.variables, change.bounded, None)
    # A phase beside an unbounded input is a variable more, and says nothing new of the tails.
    if len(kept) > cache.dimension and not _is_bounded(main):
        return
    seconds = max((attempt.deadline - time.monotonic()) * _SHARE, 0.01)
    lemma = settled(attempt, main, attempt.goal, seconds, sharpen=attempt.options.sharpen)
    attempt.ledger.apply(step | {"lemma": upper_steps(lemma)})
    with precision(BITS), suppress(Unbounded):
        for point in _points_for(lemma, kept, change.variables, cache, attempt.problem):
            attempt.offer(point, BITS)


def _is_bounded(problem: Problem) -> bool:
    return all(None not in span for part in problem.region.parts for span in part.spans)


def _points_for(
    lemma: Ledger,
    kept: Sequence[int],
    variables: Sequence[NewVariable],
    cache: GraphCache,
    problem: Problem,
) -> Iterator[RationalPoint]:
    """Points of the problem that stand for the lemma's witness, or nearly."""
    if lemma.witness is None:
        return
    given = {label: enclose_real(x, 40)[0] for label, x in zip(kept, lemma.witness)}
    wanted = [(variables[-label], x) for label, x in given.items() if label <= 0]
    for part in problem.region.parts:
        sides = list(map(inner_span, part.spans))
        if len(given) > 1 and all(not p and max(f) <= len(sides) for (f, p), _ in wanted):
            forms = [variables[-n].form if n <= 0 else {n: ONE} for n in given]
            rows = [
                (-x, *(form.get(node, ZERO) for node in range(1, len(sides) + 1)))
                for form, x in zip(forms, given.values())
            ]
            opposite = (tuple(-c for c in row) for row in rows)
            yield from corners(Part(part.spans, (*part.cuts, *rows, *opposite)))[:1]
            continue
        point = tuple(given.get(node, simplest(*side)) for node, side in enumerate(sides, 1))
        for variable, value in wanted:
            point = _moved(cache, part, point, variable, value)
        yield point


def _value(cache: GraphCache, form: Form, point: RationalPoint) -> mpq:
    low, _ = Ranges(cache, {n: Limit.closed(x, x) for n, x in enumerate(point, 1)}).of(form)
    if not isinstance(low, mpq):
        raise Unbounded(max(form))
    return low


def _moved(
    cache: GraphCache, part: Part, point: RationalPoint, variable: NewVariable, value: mpq
) -> RationalPoint:
    """A point at which the variable has that value, by preference on an axis through `point`."""
    form, here = variable.form, _value(cache, variable.form, point)
    values = [value]
    if variable.period:
        period = enclose_real(parse_constant(variable.period), 60)[0]
        values = [here + (value - here) % period - k * period for k in (0, 1)]
    sides = list(map(inner_span, part.spans))
    on_axes = [(*point[:i], end, *point[i + 1 :]) for i, side in enumerate(sides) for end in side]
    # An affine form is least and greatest at the corners that lie along its weights.
    slanted = [
        tuple(side[(form.get(node, ZERO) > 0) == up] for node, side in enumerate(sides, 1))
        for up in (False, True)
    ]
    others = [(_value(cache, form, end), end) for end in (*on_axes, *slanted, *corners(part))]
    for there, end in others:
        for each in values:
            if min(here, there) <= each <= max(here, there):
                return _on_segment(cache, form, each, (here, point), (there, end))
    return min(others, key=lambda other: abs(other[0] - value))[1]


def _on_segment(
    cache: GraphCache, form: Form, value: mpq, *ends: tuple[mpq, RationalPoint]
) -> RationalPoint:
    """By one secant, which is exact for an affine form, and then by halving."""
    low, high = sorted(ends)
    for step in range(_STEPS):
        cache.tick()
        if min(value - low[0], high[0] - value) <= abs(value) / 2**120:
            break
        weights = [high[0] - value, value - low[0]] if step == 0 else [ONE, ONE]
        point = mixture([low[1], high[1]], weights)
        found = _value(cache, form, point), point
        low, high = (found, high) if found[0] <= value else (low, found)
    return min(low, high, key=lambda end: abs(end[0] - value))[1]
