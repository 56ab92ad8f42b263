"""Plans the rule `strips`, for a `floor` of an input that has too many jumps to treat singly."""

import math
from dataclasses import replace

from gmpy2 import mpq

from verify.kernel.balls import precision
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO
from verify.kernel.integrals.masses import BITS, Integrand, integrand_of, volume
from verify.kernel.integrals.slices import Slice
from verify.kernel.integrals.strips import off_strips, strip_measure
from verify.kernel.intervals import EVERYTHING
from verify.kernel.nodes import CONSTANT, Apply
from verify.kernel.region import Strips
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.integrals.budget import height_for, mass_allowed
from verify.search.integrals.levels import kinks_of
from verify.search.integrals.thin import Plan
from verify.search.lemmas import lemma_for, upper_steps

_SLIGHT = mpq(1, 2**256)  # of a side, for the strip that every input must have


def _grids(integrand: Integrand) -> dict[int, tuple[mpq, mpq]]:
    """For each input that a `floor` reads: one of the finest such jumps, and their period."""
    graph, grids = integrand.graph, dict[int, tuple[mpq, mpq]]()
    for node in map(graph.nodes.__getitem__, graph.cone(integrand.form)):
        if not (isinstance(node, Apply) and node.function == "floor"):
            continue
        if (read := max(z := node.args[0])) <= len(graph.inputs):
            grid = -z.get(CONSTANT, ZERO) / z[read], 1 / abs(z[read])
            grids[read] = min(grid, grids.get(read, grid), key=lambda each: each[1])
    return grids


def _strips(
    attempt: Attempt, integrand: Integrand, node: int, grid: tuple[mpq, mpq] | None
) -> Strips:
    """All are taken to be like the band around one jump, near a kink if there is any."""
    low, high = map(mpq, integrand.box[node - 1])
    slight = (high - low) * _SLIGHT
    if grid is not None:
        (at, period), kinks = grid, kinks_of(integrand)
        near = min(kinks[node] | {high}, key=lambda kink: abs(2 * kink - low - high))
        at += math.floor((near - at) / period + mpq(1, 2)) * period
        plan = Plan(attempt, integrand, node, {})
        plan.find_bands([at, at + period], kinks, high - low)
        marks = plan.bands[0].marks
        width = max(marks[-1] - marks[0], min(slight, period))
        start = marks[0] + math.ceil((low - marks[0]) / period) * period
        if (number := math.floor((high - start - width) / period) + 1) > 0:
            return Strips(start, width, period, int(number))
    return Strips(low, slight, slight, 1)


def find_by_strips(attempt: Attempt) -> None:
    for output in range(attempt.problem.outputs):
        integrand = integrand_of(attempt.ledger, output)
        room, p = volume(integrand.box), integrand.p
        if not ((grids := _grids(integrand)) and integrand.fills_box and isinstance(room, mpq)):
            raise Inapplicable("")
        with precision(BITS):
            nodes = range(1, len(integrand.box) + 1)
            strips = tuple(_strips(attempt, integrand, node, grids.get(node)) for node in nodes)
            allowed, measure = mass_allowed(attempt, integrand), strip_measure(integrand, strips)
            crude = Slice(integrand, 1, {}, EVERYTHING, attempt.tick).sizes[1]
            step: Json = {"strips": [[str(entry) for entry in each] for each in strips]}
            if crude > (height := height_for(allowed, measure, p)) * (1 + mpq(1, 2**40)):
                whole = replace(attempt.problem, norm="esssup")
                lemma = lemma_for(attempt, whole, Goal("<=", height * 7 / 8))
                crude, step["on"] = lemma.upper, upper_steps(lemma)
            taken = integrand.power((ZERO, crude))[1]
        if not isinstance(taken, mpq) or taken * measure > allowed:
            raise Inapplicable("")
        goal = Goal("<=", height_for(allowed - taken * measure, room, p))
        step["off"] = upper_steps(lemma_for(attempt, off_strips(attempt.problem, strips), goal))
        attempt.ledger.apply({"rule": "strips", "output": output, **step})
