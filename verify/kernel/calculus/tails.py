"""The rule `tails`: a lemma bounds the core of an unbounded domain, and asymptotics the rest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended, precision
from verify.kernel.calculus.asymptotics import MOST_TERMS, Asymptotics, FarCell, Sum
from verify.kernel.calculus.scales import LINEAR
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import EVERYTHING, Interval
from verify.kernel.ledger import Finding, Ledger, Point
from verify.kernel.problem import Problem, Side
from verify.kernel.region import Part, Span
from verify.kernel.smooth.images import Unbounded, image, root
from verify.kernel.smooth.prepared import PreparedProblem, outer_box, prepare

BITS = 256
MOST_UNBOUNDED = 4


class Tail(NamedTuple):
    """`is_inside` if all of the cell lies in the domain, and reaches along one input only."""

    cell: FarCell
    is_inside: bool

    @property
    def corner(self) -> Point:
        """A point of a cell that `is_inside`."""
        starts = self.cell.starts
        return tuple(mpq(starts.get(axis, low)) for axis, (low, _) in enumerate(self.cell.box))

    def halves(self, axis: int) -> tuple["Tail", "Tail"]:
        box, parameters = self.cell
        low, high = map(mpq, parameters[axis])
        if low == high:
            raise Rejected("a parameter with one value cannot be halved")

        def half(side: Interval) -> Tail:
            sides = box if axis in self.cell.starts else (*box[:axis], side, *box[axis + 1 :])
            narrowed = (*parameters[:axis], side, *parameters[axis + 1 :])
            return Tail(FarCell(sides, narrowed), self.is_inside)

        return half((low, (low + high) / 2)), half(((low + high) / 2, high))


def core_of(problem: Problem, reach: mpq) -> Problem:
    """With -reach and reach for the infinite ends."""
    if not problem.measure.orders:
        raise Inapplicable(f"asymptotics do not bound the norm {problem.norm}")
    parts = []
    for part in problem.region.parts:
        sides = [side for span, side in zip(part.spans, outer_box(part, BITS)) if None in span]
        if len(sides) > MOST_UNBOUNDED:
            raise Inapplicable(f"asymptotics take at most {MOST_UNBOUNDED} unbounded inputs")
        if reach <= 0 or any(
            isinstance(x, mpq) and reach <= abs(x) for side in sides for x in side
        ):
            raise Rejected("the reach must be positive, and past the end of each half-line")
        spans = (Span(-reach if a is None else a, reach if b is None else b) for a, b in part.spans)
        parts.append(Part(tuple(spans), part.cuts))
    return replace(problem, region=replace(problem.region, parts=tuple(parts)))


def tails_of(problem: Problem, reach: mpq) -> list[Tail]:
    """They cover what the core leaves of the domain."""

    def pieces(span: Span, side: Interval) -> list[Interval]:
        core = -reach if span.low is None else side[0], reach if span.high is None else side[1]
        ends: list[Interval] = [(-INFINITY, -reach), (reach, INFINITY)]
        if INFINITY in map(abs, core):
            raise Inapplicable("an end of the domain is too large")
        return [core, *(far for far, end in zip(ends, span) if end is None)]

    return [
        Tail(cell, len(cell.starts) == 1 and not part.cuts and part.is_rational)
        for part in problem.region.parts
        for box in product(*map(pieces, part.spans, outer_box(part, BITS)))
        for cell in FarCell.covering(box)
    ]


def enclose_tail(prepared: PreparedProblem, tail: Tail, terms: int) -> list[Interval]:
    """For each objective, bounds on its supremum or on its integral over the cell."""
    far = Asymptotics(prepared.cache.graph, tail.cell, terms)
    try:
        for node in prepared.partial:
            if far.plain({node: ONE}) is None:
                far.of({node: ONE})
        found = []
        for _, quantity, sign in prepared.objectives:
            z = far.of(quantity.whole)
            if prepared.exponent is None:
                found.append(_supremum(far, z, far.plain(quantity.whole) or EVERYTHING, sign))
            else:
                found.append(_integral(far, z, tail.cell))
    except Unbounded:
        return [EVERYTHING] * len(prepared.objectives)
    return [(low if tail.is_inside else -INFINITY, high) for low, high in found]


def _supremum(far: Asymptotics, z: Sum, plain: Interval, sign: int) -> Interval:
    lead, factor = far.leading(z)
    if far.scales.trend(lead) > 0 and intervals.scale(mpq(sign), factor)[0] > 0:
        return INFINITY, INFINITY
    return intervals.scale(mpq(sign), intervals.meet(far.values(z), plain))


def _integral(far: Asymptotics, z: Sum, cell: FarCell) -> Interval:
    """Of |z|. With k unbounded inputs, the Jacobian is s^(k - 1) times their finite ends."""
    starts, (lead, factor) = cell.starts, far.leading(z)
    slowest = lead.times(LINEAR)
    if intervals.magnitude(*factor)[0] > 0 and (far.scales.trend(slowest) > 0 or not any(slowest)):
        return INFINITY, INFINITY
    size = math.prod(map(abs, starts.values()), start=ONE)
    size *= math.prod((mpq(b) - mpq(a) for a, b in cell.parameters if a != b), start=ONE)
    shares = (
        intervals.times(
            intervals.magnitude(*c.values)[1],
            far.scales.integral(scale.times(LINEAR, len(starts) - 1)),
        )
        for scale, c in z.items()
    )
    return intervals.weighted((size, (ZERO, share)) for share in shares)


def joined(
    prepared: PreparedProblem, core: dict[Side, Extended], cells: Iterable[Sequence[Interval]]
) -> tuple[Extended, dict[Side, Extended]]:
    """The lower bound that the cells give, and the upper bounds with those of the `core`."""
    p, uppers = prepared.exponent, dict(core)
    lower: Extended = -INFINITY
    if p is not None:
        uppers = {side: image(0, "^", (ZERO, high), (p, p))[1] for side, high in core.items()}
    for bounds in cells:
        for (side, *_), (low, high) in zip(prepared.objectives, bounds):
            lower = max(lower, low)
            uppers[side] = (
                max(uppers[side], high) if p is None else intervals.plus(uppers[side], high)
            )
    if p is not None:
        uppers = {side: root((ZERO, high), p)[1] for side, high in uppers.items()}
    return lower, uppers


def check_tails(ledger: Ledger, step: Json) -> Finding:
    fields(step, "tails", "rule reach terms halvings lemma")
    reach, terms = rational(step["reach"], "reach"), integer(step["terms"], "terms", 1, MOST_TERMS)
    core = ledger.lemma(core_of(ledger.problem, reach), step["lemma"])
    prepared, pending, cells = core.shared(prepare), tails_of(ledger.problem, reach)[::-1], []
    witnesses: dict[Extended, Point] = {}
    with precision(BITS):
        for entry in items(step["halvings"], "halvings"):
            if not pending:
                raise Rejected("a halving has no cell left to act on")
            if node := integer(entry, "halvings", 0, prepared.dimension):
                pending += reversed(pending.pop().halves(node - 1))
            else:
                cells.append(enclose_tail(prepared, tail := pending.pop(), terms))
                # A finite lower bound holds at every point of the cell.
                if ledger.problem.is_extremum and tail.is_inside:
                    witnesses |= {low: tail.corner for low, _ in cells[-1] if isinstance(low, mpq)}
        if pending:
            raise Rejected(f"the halvings leave {len(pending)} cell(s) of the domain unvisited")
        lower, uppers = joined(prepared, dict(core.uppers), cells)
    return Finding(
        method=", and ".join(["asymptotics", *["; ".join(core.methods)] * bool(core.methods)]),
        uppers=uppers,
        lower=max(lower, core.lower if core.has_points else -INFINITY),
        witness=core.witness if core.lower >= lower else witnesses.get(lower),
        trusts=tuple(sorted({RATIONALS, BALLS, *core.trusts}, reverse=True)),
        outline=tuple(core.outline),
    )
