"""The rule `thin`: an L^p norm from the slices of the domain between values of one node.

The slices within a band are thin, so a crude bound on the residual serves there. On the others
the steep units have switched, and what is left of the residual is small or simple.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import INFINITY, Extended, precision
from verify.kernel.errors import Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.integrals.density import Density
from verify.kernel.integrals.masses import (
    BITS,
    Integrand,
    finding,
    integrand_of,
    on_what_it_reads,
    volume,
)
from verify.kernel.integrals.slices import Slice, Tie
from verify.kernel.intervals import EVERYTHING, NOUGHT, Interval, plus, times
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import difference
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Problem, about


class Share(NamedTuple):
    """What is known of one slice: `heights` bound |residual|^p on it."""

    heights: Interval
    measure: Interval


def tie_problem(ledger: Ledger, integrand: Integrand, nodes: Sequence[int], scale: mpq) -> Problem:
    """The maximum of the first node over `scale`, less the second."""
    graph = integrand.graph
    gap = graph.opened(difference({nodes[0]: 1 / scale}, {nodes[1]: ONE}))
    if integrand.fills_box:
        return on_what_it_reads(graph, gap, dict(enumerate(integrand.box, 1)), "max")[0]
    return about(graph.subgraph([gap], defined=True), ledger.problem.region, "max")


def mass_of(shares: Iterable[Share], room: Extended) -> Interval:
    """The slices are disjoint, so the worst is for the highest to take all the `room` they can."""
    total = NOUGHT
    for heights, (least, most) in sorted(shares, key=lambda each: each.heights[1], reverse=True):
        most = min(most, room)
        total = intervals.add(total, (times(heights[0], least), times(heights[1], most)))
        room = room if isinstance(room, float) else room - mpq(most)
    return total


def crude_height(integrand: Integrand, tick: Callable[[], None]) -> Extended:
    """A bound on |residual|^p on all of the box."""
    return integrand.power(Slice(integrand, 1, {}, EVERYTHING, tick).sizes)[1]


def measure_of(piece: Slice, span: Interval, density: Interval | None, *, is_box: bool) -> Interval:
    if density is not None:
        return intervals.product(density, (volume([span]),) * 2)
    return volume(piece.box) if is_box else ZERO, volume(piece.box)


def _ties(ledger: Ledger, step: Json, integrand: Integrand, lemmas: list[Ledger]) -> dict[int, Tie]:
    ties, last = {}, len(integrand.graph.nodes) - 1
    for entry in items(step["ties"], "ties"):
        tie = fields(entry, "ties", "node scale max min")
        nodes = [integer(node, "ties", 1, last) for node in (tie["node"], step["level"])]
        if not (scale := rational(tie["scale"], "ties")):
            raise Rejected("a tie has the scale 0")
        above = tie_problem(ledger, integrand, nodes, scale)
        below = about(above.network, above.region, "min")
        lemmas += [ledger.lemma(above, tie["max"]), ledger.lemma(below, tie["min"])]
        if (gap := (-lemmas[-1].upper, lemmas[-2].upper))[0] > gap[1]:
            raise Rejected("the domain is empty")
        ties[nodes[0]] = Tie(scale, gap)
    return ties


def _spans(
    ledger: Ledger, step: Json, integrand: Integrand, level: int
) -> tuple[list[tuple[Interval, Interval | None]], Extended]:
    """With the density on those in a band, and the volume of the boxes that it does not hold on.
    Each mark is in a band, so its level set has no volume outside those boxes."""
    spare = NOUGHT[1]
    marks: list[Extended] = [-INFINITY]
    densities: list[Interval | None] = [None]
    for entry in items(step["bands"], "bands"):
        band = fields(entry, "bands", "marks", "cover")
        own = [rational(mark, "marks") for mark in items(band["marks"], "marks")]
        if not own or any(a >= b for a, b in pairwise([marks[-1], *own])):
            raise Rejected("the marks do not rise")
        density = None
        if level > len(integrand.box):
            finder = Density(integrand.graph, level, (own[0], own[-1]), ledger.tick)
            density, more = finder.of_cover(integrand.box, band.get("cover"))
            spare = plus(spare, more)
        marks += own
        densities += [density] * (len(own) - 1) + [None]
    return list(zip(pairwise([*marks, INFINITY]), densities)), spare


def sized_by(piece: Slice, norm: str) -> Problem:
    """Its "max" or "min". A lemma's upper end below 0 keeps the residual that far from 0."""
    whole = piece.supremum()
    return about(whole.network, whole.region, norm)


def _within(integrand: Integrand, sides: object) -> Integrand:
    ends = (items(side, "within", 2) for side in items(sides, "within", len(integrand.box)))
    box = tuple((rational(low, "within"), rational(high, "within")) for low, high in ends)
    inside = all(a <= low < high <= b for (low, high), (a, b) in zip(box, integrand.box))
    if not (inside and integrand.fills_box):
        raise Rejected("the box is not seen to lie within the domain")
    return integrand._replace(box=box)


def check_thin(ledger: Ledger, step: Json) -> Finding:
    """With "within", on that box alone, which bounds the norm from below only."""
    fields(step, "thin", "rule output level ties bands slices", "within")
    output = read_side(ledger.problem, step).output
    integrand, lemmas, shares = integrand_of(ledger, output), list[Ledger](), list[Share]()
    if "within" in step:
        integrand = _within(integrand, step["within"])
    level = integer(step["level"], "level", 1, len(integrand.graph.nodes) - 1)
    ties, total = _ties(ledger, step, integrand, lemmas), NOUGHT
    is_box = level <= len(integrand.box)
    with precision(BITS):
        spans, spare = _spans(ledger, step, integrand, level)
        if spare:
            shares.append(Share((ZERO, crude_height(integrand, ledger.tick)), (ZERO, spare)))
        for (span, density), entry in zip(spans, items(step["slices"], "slices", len(spans))):
            proof = fields(entry, "slices", "", "sup norm max min")
            piece = Slice(integrand, level, ties, span, ledger.tick)
            if "norm" in proof:
                problem, rest = piece.integral(ledger.problem.norm)
                lemmas.append(lemma := ledger.lemma(problem, proof["norm"]))
                known = integrand.power((lemma.lower if is_box else ZERO, lemma.upper))
                total = intervals.add(total, intervals.product(known, (rest, rest)))
                continue
            least, most = piece.sizes
            if "sup" in proof:
                lemmas.append(ledger.lemma(piece.supremum(), proof["sup"]))
                most = min(most, lemmas[-1].upper)
            for norm in ("max", "min"):
                if norm in proof:
                    lemmas.append(ledger.lemma(sized_by(piece, norm), proof[norm]))
                    least = max(least, -lemmas[-1].upper)
            measure = measure_of(piece, span, density, is_box=is_box)
            shares.append(Share(integrand.power((min(least, most), most)), measure))
        low, high = mass_of(shares, volume(integrand.box))
        outline = f"{len(step['bands'])} thin band(s) cut the domain into {len(spans)} slices"
        mass = plus(low, total[0]), INFINITY if "within" in step else plus(high, total[1])
        return finding(integrand, output, mass, lemmas, "thin exceptional sets", outline)
