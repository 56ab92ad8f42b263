"""The rule `rival`: an L^p norm from boxes on which a part of the residual is nearly constant.

Write the residual as f + q, where the rival q is within d of c on a box of volume v. By Minkowski's
inequality its norm there is within d v^(1/p) of that of f + c, which a lemma gives. Boxes on which
f looks the same share their lemmas. If the rival is everything, its range alone bounds the norm.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import Extended, precision
from verify.kernel.cutting.local import LocalGraph
from verify.kernel.cutting.tiles import Axis, Placement, Tile
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.integrals.masses import (
    BITS,
    Box,
    Integrand,
    finding,
    integrand_of,
    interior,
    leaves,
    on_what_it_reads,
    volume,
)
from verify.kernel.intervals import EVERYTHING, NOUGHT, Interval, plus
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import UNIT, Form, combined
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Problem
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.ranges import Ranges


class Rivalry:
    """The residual in two parts: `own` has its terms in the nodes `deep`, and `rival` the rest."""

    def __init__(
        self, integrand: Integrand, deep: Collection[int], tick: Callable[[], None]
    ) -> None:
        graph, form = integrand.graph, integrand.form
        if deep and not isinstance(volume(integrand.box), mpq):
            raise Inapplicable("the domain is unbounded")
        self.integrand, self._cache = integrand, GraphCache(graph.clone(), tick)
        self.own = {node: c for node, c in form.items() if node in deep}
        self.rival = {node: c for node, c in form.items() if node not in deep}
        self._read = set(graph.cone(self.own))
        self._local = LocalGraph(len(graph.inputs), tick, null_sets=True)
        self._forms: dict[tuple[Interval, ...], Form] = {}
        self._problems: dict[object, Problem] = {}

    def values(self, box: Box) -> Interval:
        """Of the rival."""
        with suppress(Unbounded):
            ranges = Ranges(self._cache, interior(box))
            return intervals.meet(ranges.of(self.rival), ranges.of(ranges.resolved(self.rival)))
        return EVERYTHING

    def extremum(self, box: Box, norm: str) -> Problem:
        """Of the rival."""
        return on_what_it_reads(self.integrand.graph, self.rival, dict(enumerate(box, 1)), norm)[0]

    def mean(self, box: Box, shift: mpq, norm: str) -> Problem:
        """The norm of `own` + `shift`, with `box` scaled to the unit box."""
        sides = tuple(side if j in self._read else (ZERO, ONE) for j, side in enumerate(box, 1))
        if sides not in self._forms:
            origin, size = zip(*((mpq(low), mpq(high) - mpq(low)) for low, high in sides))
            tile, place = Tile((Axis(ZERO, ONE),) * len(box)), Placement(origin, size)
            source = self.integrand.graph
            (self._forms[sides],) = self._local.localised(source, [self.own], tile, place)
        form = combined([(ONE, self._forms[sides]), (shift, UNIT)])
        if (key := (frozenset(form.items()), norm)) not in self._problems:
            unit = dict.fromkeys(range(1, len(box) + 1), (ZERO, ONE))
            self._problems[key] = on_what_it_reads(self._local, form, unit, norm)[0]
        return self._problems[key]

    def mass(self, box: Box, values: Interval, shift: mpq, mean: Interval) -> Interval:
        """From the rival's `values` on the box, and bounds on the `mean` at `shift`."""
        near, far = intervals.magnitude(*intervals.add(values, (-shift, -shift)))
        least: Extended = max(plus(mean[0], -far), plus(near, -mean[1]), ZERO)
        heights = self.integrand.power((least, plus(mean[1], far)))
        return intervals.product(heights, (volume(box),) * 2)


def check_rival(ledger: Ledger, step: Json) -> Finding:
    fields(step, "rival", "rule output deep boxes lemmas")
    output, proofs = read_side(ledger.problem, step).output, items(step["lemmas"], "lemmas")
    integrand, total = integrand_of(ledger, output), NOUGHT
    deep = {integer(node, "deep", 1, 10**9) for node in items(step["deep"], "deep")}
    rivalry, lemmas = Rivalry(integrand, deep, ledger.tick), dict[tuple[Problem, int], Ledger]()

    def lemma(problem: Problem, number: object) -> Ledger:
        if (key := (problem, integer(number, "boxes", 0, len(proofs) - 1))) not in lemmas:
            lemmas[key] = ledger.lemma(problem, proofs[key[1]])
        return lemmas[key]

    with precision(BITS):
        boxes = list(leaves(integrand.box, step["boxes"], "boxes"))
        for box, entry in boxes:
            leaf = fields(entry, "boxes", "", "max min sup shift mean")
            values, shift = rivalry.values(box), rational(leaf.get("shift", 0), "shift")
            for norm in leaf.keys() & {"max", "min", "sup"}:
                top = lemma(rivalry.extremum(box, norm), leaf[norm]).upper
                ends = (values[0] if norm == "max" else -top, values[1] if norm == "min" else top)
                values = intervals.meet(values, ends)
            mean = intervals.magnitude(shift, shift)
            if rivalry.own:
                if "mean" not in leaf:
                    raise Rejected("a box has no lemma for the deep part")
                known = lemma(rivalry.mean(box, shift, ledger.problem.norm), leaf["mean"])
                mean = known.lower, known.upper
            total = intervals.add(total, rivalry.mass(box, values, shift, mean))
        method = (
            "a rival that is nearly constant on boxes" if deep else "the error's range on boxes"
        )
        outline = f"{len(boxes)} box(es) rest on {len(lemmas)} lemma(s)"
        return finding(integrand, output, total, list(lemmas.values()), method, outline)
