"""Engines for networks that take maxima and minima, and keep them whole."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.lattice import Difference, differences_of
from verify.kernel.dense.level_set import trees_of
from verify.kernel.dense.maxima import MISFIT, minus
from verify.kernel.dense.zero_one import corners_of_cone, corners_of_cube
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO, Real, uses
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Point
from verify.kernel.network import Net
from verify.kernel.nodes import Form, Relu, combined
from verify.kernel.region import Part
from verify.search.attempt import Attempt
from verify.search.dense.shape import has_short_outputs, is_fully_connected, is_piecewise_linear
from verify.search.sampling import corners, inner_span

_FEW_INPUTS = 2  # up to here cells are cheap, and sums of maxima are left to them
_SOME_INPUTS = 3  # and up to here, cells serve on unbounded domains
_GLANCE_SECONDS, _SECONDS_PER_NODE = 0.01, 0.0005
_MOST_LEVEL_INPUTS = 6
_LEAST_LEVEL_UNITS = 32
_SHARE = 1 / 2  # of the time that is left, for each rule
_MIXING_SECONDS = 3.0  # if many forms need a linear program each, branching does better
_IMPORT_SECONDS = 0.2  # the first linear program loads NumPy
_FAR = 2**40


def _offer_corner(attempt: Attempt, part: Part, affine: Form) -> None:
    """Where `affine` is largest."""
    point = []
    for node, span in enumerate(part.spans, 1):
        side = affine.get(node, ZERO) > 0
        end = span[side]
        point.append(inner_span(span)[side] if end is None else end)
    attempt.offer(tuple(point))
    if attempt.ledger.witness is None and part.cuts:
        for corner in corners(part)[:1]:
            attempt.offer(corner)


def _require_sharp(attempt: Attempt, upper: Extended) -> None:
    """A loose bound could settle the goal, and hide the value from better engines."""
    ledger = attempt.ledger
    if ledger.witness is None or (ledger.lower < upper and attempt.options.sharpen):
        raise Inapplicable("maxima of affine forms give only a loose bound")


def _by_single_maxima(attempt: Attempt) -> None:
    """Deep networks of another kind are declined at the first units that do not fit."""
    gaps = [
        (each.maxima.enclose_above(gap), each.part, gap)
        for each in differences_of(attempt.ledger, sums=False)
        for gap in each.gaps(attempt.ledger.tick, {})
    ]
    upper, part, gap = max(gaps, key=lambda each: each[0])
    _offer_corner(attempt, part, gap)
    _require_sharp(attempt, upper)
    attempt.ledger.apply({"rule": "lattice"})


def _mixture(attempt: Attempt, each: Difference, form: Form) -> tuple[Extended, list[list[object]]]:
    """The least bound on `form` - max `each.less`, and the mixture that gives it."""
    from verify.search.dense.summits import summits

    columns = range(len(each.part.spans) + 1)
    gaps = [minus(form, rival) for rival in each.less]
    functions = [[gap.get(column, ZERO) for column in columns] for gap in gaps]
    for point, weights in summits(functions, each.part, attempt.ledger.tick):
        attempt.offer(point)
        upper = each.maxima.enclose_above(combined(zip(weights, gaps)))
        if upper < INFINITY or attempt.decided:
            return upper, [[index, str(w)] for index, w in enumerate(weights) if w]
    return INFINITY, []


def _by_sums_of_maxima(attempt: Attempt) -> None:
    problem, (graph, residuals) = attempt.problem, attempt.ledger.shared(residuals_of)
    if graph.degree(node for form in residuals for node in form) > 1:
        raise Inapplicable(MISFIT)
    # Sums of unrelated maxima only grow. That costs time which other engines would not need.
    is_bounded = all(part.cuts or part.is_bounded_box for part in problem.region.parts)
    is_promising = (
        isinstance(problem.target, Net)
        or any(uses(formula, op) for formula in problem.target for op in ("max", "min"))
        or (not is_bounded and problem.network.inputs > _SOME_INPUTS)
    )
    glance = _GLANCE_SECONDS + _SECONDS_PER_NODE * len(graph.nodes)
    with _limited(attempt, INFINITY if is_promising else glance):
        differences = differences_of(attempt.ledger, sums=True)
    with _limited(attempt, _MIXING_SECONDS if is_promising else glance + _IMPORT_SECONDS):
        mixtures = _find_mixtures(attempt, differences)
    if mixtures is not None:
        attempt.ledger.apply({"rule": "lattice", "sums": True, "mixtures": mixtures})


def _find_mixtures(attempt: Attempt, differences: list[Difference]) -> list[object] | None:
    """None if a point decides the goal first."""
    ledger, mixtures = attempt.ledger, list[object]()
    highest: Extended = -INFINITY
    for place, each in enumerate(differences):
        for index, gap in enumerate(each.gaps(ledger.tick, {})):
            if (upper := each.maxima.enclose_above(gap)) > ledger.lower or ledger.witness is None:
                _offer_corner(attempt, each.part, gap)
            if upper > ledger.lower and (
                attempt.options.sharpen or not attempt.within_bound(upper)
            ):
                better, shares = _mixture(attempt, each, each.plus[index])
                if better < upper:
                    upper = better
                    mixtures.append([place, index, shares])
            if attempt.decided and (upper == INFINITY or not attempt.options.sharpen):
                return None
            if upper == INFINITY:
                raise Inapplicable("maxima of affine forms give no bound")
            highest = max(highest, upper)
    _require_sharp(attempt, highest)
    return mixtures


def _nearest(part: Part, point: list[mpq]) -> Point:
    nearest: list[Real] = []
    for x, span in zip(point, part.spans):
        low, high = inner_span(span)
        x = x if span.low is None else max(x, low)
        nearest.append(x if span.high is None else min(x, high))
    return tuple(nearest)


def _by_corners(attempt: Attempt, *, cone: bool) -> None:
    ledger = attempt.ledger
    best = max(ledger.shared(corners_of_cone if cone else corners_of_cube).values())
    for scale in (1, _FAR) if cone else (1,):
        for part in attempt.problem.region.parts:
            if not attempt.decided:
                attempt.offer(_nearest(part, [scale * x for x in best.point]))
    _require_sharp(attempt, best.value)
    ledger.apply({"rule": "zero_one", "cone": cone})


def _by_levels(attempt: Attempt) -> None:
    graph = attempt.ledger.shared(residuals_of).graph
    stages = [node.stage for node in graph.nodes if type(node) is Relu]
    # A tree is wide. Small or narrow networks have few cells, or fold.
    if len(stages) >= max(_LEAST_LEVEL_UNITS, 4 * max(stages, default=0)):
        attempt.ledger.shared(trees_of)  # declines before NumPy is loaded
        from verify.search.dense.levels import find_by_levels

        find_by_levels(attempt)


@contextmanager
def _limited(attempt: Attempt, seconds: float) -> Iterator[None]:
    """In processor time, so that load has no say in which engine answers."""
    ledger, tick, due = attempt.ledger, attempt.ledger.tick, time.process_time() + seconds

    def limited_tick() -> None:
        tick()
        if time.process_time() > due:
            raise Inapplicable("the maxima and minima take too long to compare")

    ledger.tick = limited_tick
    try:
        yield
    finally:
        ledger.tick = tick


def find_by_structure(attempt: Attempt) -> None:
    net, engines = attempt.problem.network, list[Callable[[Attempt], None]]()
    if not is_piecewise_linear(net) or is_fully_connected(net):
        raise Inapplicable(MISFIT)
    is_short, is_many = has_short_outputs(net), net.inputs > _FEW_INPUTS
    engines += [_by_single_maxima] * is_short
    engines += [partial(_by_corners, cone=cone) for cone in (False, True)] * is_many
    engines += [_by_levels] * (is_short and net.inputs <= _MOST_LEVEL_INPUTS)
    engines += [_by_sums_of_maxima] * is_many
    for engine in engines:
        attempt.ledger.shared(residuals_of)  # outside the limit, as other engines need it too
        seconds = (attempt.deadline - time.monotonic()) * _SHARE
        with suppress(Inapplicable), _limited(attempt, seconds):
            engine(attempt)
            if attempt.decided:
                return
    raise Inapplicable(MISFIT)
