"""Plans the rule `thin`: a band around each jump, refined until it fits, and lemmas between."""

import time
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, pairwise
from typing import cast

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import INFINITY, Extended, precision
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import residuals_of
from verify.kernel.integrals.density import Density
from verify.kernel.integrals.masses import BITS, Box, Integrand, integrand_of, volume
from verify.kernel.integrals.slices import Slice, Tie
from verify.kernel.integrals.thin import Share, crude_height, mass_of, measure_of, sized_by
from verify.kernel.intervals import Interval, times
from verify.kernel.nodes import Apply, Relu, Step, may_jump
from verify.kernel.problem import about
from verify.kernel.smooth.images import Unbounded
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.integrals.budget import (
    Samples,
    height_for,
    mass_allowed,
    steps_of,
    uncertainty,
)
from verify.search.integrals.covers import Cover
from verify.search.integrals.levels import find_ties, jumps_of, kinks_of, ramps_of
from verify.search.lemmas import lemma_for, upper_steps
from verify.search.smooth.numbers import along, simplest

_MOST_CELLS, _MOST_SLICES, _MOST_LEMMAS = 1500, 600, 24
_HALVINGS, _BISECTIONS, _GUESSES = 300, 6, 3
_CRUDE = 2  # times the jump; intervals that give more than that give way to a lemma
_SPECKS = 4096  # boxes without a direction, which would take all the mass that is allowed
_FEW_INPUTS, _FEW_NODES = 3, 24
_QUARTERS, _COVER_CUTS = (mpq(-1, 2), ZERO, mpq(1, 2)), 15
_FAR_OFF, _HUNT_ROUNDS, _REACH = 4, 10, mpq(1, 8)
_SLACKS = (ONE, mpq(1, 8))


@dataclass
class _Band:
    marks: list[mpq]
    cover: Cover | None

    @property
    def spans(self) -> list[Interval]:
        return list(pairwise(self.marks))


def _spans(marks: list[mpq]) -> list[Interval]:
    ends: list[Extended] = [-INFINITY, *marks, INFINITY]
    return list(pairwise(ends))


def _last_true(test: Callable[[mpq], bool], known: list[mpq], most: mpq) -> mpq:
    """About the least width that passes, given that `most` does. `known` ones are likely."""
    widths = sorted(
        {ZERO, *(w for w in known if 0 < w < most)} | {most / 2**k for k in range(_HALVINGS)}
    )
    place = bisect_left(widths, True, key=test)
    if not place or place == len(widths):
        return most if place else ZERO
    failing, passing = widths[place - 1 : place + 1]
    for _ in range(0 if passing in known else _BISECTIONS):
        middle = (failing + passing) / 2
        failing, passing = (failing, middle) if test(middle) else (middle, passing)
    return passing


class Plan:
    def __init__(
        self, attempt: Attempt, integrand: Integrand, level: int, ties: dict[int, Tie]
    ) -> None:
        self._attempt, self._integrand, self._level, self._ties = attempt, integrand, level, ties
        self.allowed, self._room = mass_allowed(attempt, integrand), volume(integrand.box)
        self._is_box = level <= len(integrand.box)
        self._negligible = height_for(self.allowed, self._room, integrand.p) / 64
        self.slice = cache(lambda span: Slice(integrand, level, ties, span, attempt.tick))
        self.bands: list[_Band] = []
        self._crude: dict[Interval, tuple[Extended, Json]] = {}

    @cached_property
    def _crude_height(self) -> Extended:
        return crude_height(self._integrand, self._attempt.tick)

    @property
    def _speck(self) -> mpq:
        height = self._crude_height
        return self.allowed / height / _SPECKS if isinstance(height, mpq) and height else ZERO

    # Where the bands lie

    def _unsettled(self, span: Interval) -> int:
        piece, count = self.slice(span), 0
        for index in piece.graph.cone(piece.form):
            if isinstance(node := piece.graph.nodes[index], Apply):
                with suppress(Unbounded):
                    count -= uncertainty(piece.ranges.node(index)) <= self._negligible
            count += isinstance(node, Relu | Step | Apply)
        return count

    def _width(self, at: mpq, sign: int, most: mpq, marks: list[mpq]) -> mpq:
        """How far from a jump the units have switched that will have by `most`."""

        def unsettled(width: mpq) -> int:
            near, far = at + sign * width, at + sign * most * 17 / 16
            return self._unsettled((min(near, far), max(near, far)))

        fewest = unsettled(most)
        known = [sign * (mark - at) for mark in marks]
        return _last_true(lambda width: unsettled(width) <= fewest, known, most)

    def find_bands(self, jumps: list[mpq], kinks: dict[int, set[mpq]], spread: mpq) -> None:
        integrand, level = self._integrand, self._level
        marks = [*kinks[level]]
        for node, (scale, gap) in self._ties.items():
            marks += [kink / scale - mpq(end) for kink in kinks[node] for end in gap]
        # Halfway, in orders of magnitude, from the width that the bound allows to the whole range.
        share = self.allowed / self._room if isinstance(self._room, mpq) else self.allowed
        widest = spread * min(max(height_for(share, ONE, mpq(2)), mpq(1, 2**200)) * 4, mpq(1, 8))
        widest = min([widest, *((b - a) * 7 / 16 for a, b in pairwise(jumps))])
        axes = [
            node - 1 for node in integrand.graph.cone([level]) if 0 < node <= len(integrand.box)
        ]
        for at in jumps:
            low, high = (at + sign * self._width(at, sign, widest, marks) for sign in (-1, 1))
            cover = None
            if not self._is_box:
                density = Density(integrand.graph, level, (low, high), self._attempt.tick)
                cover = Cover(density, integrand.box, axes, self._speck)
                for _ in range(_MOST_CELLS):
                    if (box := cover.unmeasured) is None:
                        break
                    cover.refine(1)
                else:
                    place = ", ".join(f"{float(along(side, ZERO)):.3g}" for side in box or ())
                    raise Rejected(
                        "the target jumps on a surface whose neighbourhood could not be measured"
                        f" near ({place}); it must be bounded, with a gradient other than 0"
                    )
            self.bands.append(_Band(sorted({low, at, high}), cover))

    @property
    def gaps(self) -> list[Interval]:
        return _spans([band.marks[end] for band in self.bands for end in (0, -1)])[::2]

    # The mass in the bands

    def _share(self, span: Interval, density: Interval | None) -> Share:
        piece = self.slice(span)
        least, most = piece.sizes
        if span in self._crude:
            most = min(most, self._crude[span][0])
        heights = self._integrand.power((min(least, most), most))
        return Share(heights, measure_of(piece, span, density, is_box=self._is_box))

    def _shares(self) -> dict[Interval, Share]:
        densities = [None if band.cover is None else band.cover.total for band in self.bands]
        return {
            span: self._share(span, density)
            for band, density in zip(self.bands, densities)
            for span in band.spans
        }

    def _improve_crude(self, span: Interval, height: mpq) -> None:
        """Intervals lose much where a unit may still switch."""
        piece = self.slice(span)
        nodes = map(piece.graph.nodes.__getitem__, piece.graph.cone(piece.form))
        has_failed = INFINITY in (most for most, _ in self._crude.values())
        if not has_failed and any(isinstance(node, Relu | Step) for node in nodes):
            for _ in range(_GUESSES):
                lemma = lemma_for(self._attempt, piece.supremum(), Goal("<=", height))
                if not height < lemma.lower < INFINITY or lemma.upper <= _CRUDE * height:
                    break
                height = 2 * mpq(lemma.lower)
            self._crude[span] = lemma.upper, {"sup": upper_steps(lemma)}

    def refine(self, target: mpq, jump: mpq) -> Interval:
        """Until the mass is at most `target`, or more than is allowed, or little more is gained."""
        history: list[Extended] = []
        # The kernel needs about as long again.
        latest = (2 * time.monotonic() + self._attempt.deadline) / 3
        while True:
            shares = self._shares()
            low, high = mass = mass_of(shares.values(), self._room)
            if high <= target or low > self.allowed:
                return mass
            loose = [s for s in shares if self.slice(s).sizes[1] > _CRUDE * jump > 0]
            if loose := [s for s in loose if s not in self._crude][
                : _MOST_LEMMAS - len(self._crude)
            ]:
                known = len(self._crude)
                for span in loose:
                    self._improve_crude(span, jump * 9 / 8)
                if INFINITY in (most for most, _ in self._crude.values()):
                    return mass
                if len(self._crude) > known:
                    continue
            history.append(uncertainty(mass))
            stalls = len(history) > 6 and history[-1] >= times(history[-7], mpq(15, 16))
            if stalls or time.monotonic() > latest or not self._narrow(shares):
                return mass

    def _narrow(self, shares: dict[Interval, Share]) -> bool:
        """Works on the heights or on the measures, whichever are less certain."""
        by_height = {s: times(uncertainty(h), m[1]) for s, (h, m) in shares.items()}
        by_measure = [times(uncertainty(m), h[1]) for h, m in shares.values()]
        heights, measures = (
            intervals.weighted((ONE, (ZERO, each)) for each in doubts)[1]
            for doubts in (by_height.values(), by_measure)
        )
        covers = [b.cover for b in self.bands if b.cover and len(b.cover) < _MOST_CELLS]
        covers = covers if measures > times(heights, mpq(1, 3)) else []
        for cover in covers:
            cover.refine(1 + len(cover) // 2)
        if len(shares) >= _MOST_SLICES or heights <= times(measures, mpq(1, 8)):
            return bool(covers)
        worst = times(max(by_height.values()), mpq(1, 4))
        for band in self.bands:
            cut = [span for span in band.spans if by_height[span] >= worst]
            band.marks = sorted([*band.marks, *((mpq(a) + mpq(b)) / 2 for a, b in cut)])
        return True

    def heavy_slice(self, jump: mpq) -> dict[Interval, Json]:
        """One on which the error stays so far from 0 that it has too much mass, if that is seen."""
        for band in self.bands:
            band.marks = sorted(
                {*band.marks, *(along(s, t) for s in band.spans for t in _QUARTERS)}
            )
            if band.cover is not None:
                band.cover.refine(_COVER_CUTS)
        for span, (_, (measure, _)) in self._shares().items():
            height = height_for(self.allowed, measure, self._integrand.p) * 17 / 16
            for norm, goal in (("max", Goal("<=", -height)), ("min", Goal(">=", height))):
                if 0 < height < jump:
                    lemma = lemma_for(self._attempt, sized_by(self.slice(span), norm), goal)
                    if lemma.upper <= -height:
                        return {span: {norm: upper_steps(lemma)}}
        return {}

    # The mass between them

    def is_negligible(self, span: Interval) -> bool:
        return self.slice(span).sizes[1] <= 4 * self._negligible

    def prove_gap(self, span: Interval, mass: mpq) -> Json:
        """A unit that has saturated is seen to only if its argument is an input of the lemma."""
        attempt, piece, p = self._attempt, self.slice(span), self._integrand.p
        nodes = [piece.graph.nodes[index] for index in piece.graph.cone(piece.form)]
        saturates = self._unsettled(span) < sum(isinstance(n, Relu | Step | Apply) for n in nodes)
        if saturates and not (self._is_box or any(map(may_jump, nodes))):
            goal = Goal("<=", height_for(mass, self._room, p))
            return {"sup": upper_steps(lemma_for(attempt, piece.supremum(), goal))}
        problem, rest = piece.integral(attempt.problem.norm)
        return {
            "norm": steps_of(lemma_for(attempt, problem, Goal("<=", height_for(mass, rest, p))))
        }

    def step(self, proofs: dict[Interval, Json]) -> Json:
        marks = [mark for band in self.bands for mark in band.marks]
        proofs = proofs | {span: proof for span, (_, proof) in self._crude.items()}
        return {
            "level": self._level,
            "bands": [
                {"marks": list(map(str, band.marks))}
                | ({} if band.cover is None else {"cover": band.cover.entries})
                for band in self.bands
            ],
            "slices": [proofs.get(span, {}) for span in _spans(marks)],
        }

    def proof(self, levels: int, jump: mpq) -> Json:
        """The bands leave room for those of the other `levels`, which the lemmas will find."""
        open_gaps = [span for span in self.gaps if not self.is_negligible(span)]
        small = [self._share(span, None) for span in self.gaps if span not in open_gaps]
        spare = sum((band.cover.spare for band in self.bands if band.cover is not None), ZERO)
        small.append(Share((ZERO, self._crude_height), (ZERO, spare)))
        left = self.allowed - mpq(mass_of(small, self._room)[1])
        high = self.refine(left / max(mpq(levels), mpq(5, 4)) if open_gaps else left, jump)[1]
        if not high < left:
            return self.step({})
        self._attempt.open_lemma = ""  # the bands fit without it
        share = (left - mpq(high)) / max(len(open_gaps), 1)
        proofs = {}
        for span in open_gaps:
            proofs[span] = self.prove_gap(span, share)
            if self._attempt.open_lemma:
                break
        return self.step(proofs)


def _jump_size(integrand: Integrand, samples: Samples) -> mpq:
    """A guess: how much the terms that jump vary."""
    graph = integrand.graph
    jumpy = {
        node: c
        for node, c in integrand.form.items()
        if any(may_jump(graph.nodes[index]) for index in graph.cone([node]))
    }
    size = samples.spread(jumpy) or max(map(abs, jumpy.values()), default=ONE)
    return simplest(size, size * 17 / 16)


def _worst_box(attempt: Attempt, integrand: Integrand) -> Box:
    """A small one around the largest error that a short hunt finds."""
    from verify.search.refuting.hunt import Hunt

    whole = about(integrand.graph.subgraph([integrand.form]), attempt.problem.region, "sup")
    hunter = Attempt(whole, Goal(), attempt.options)
    hunt = Hunt(hunter, hunter.ledger.shared(residuals_of))
    for _ in islice(hunt.rounds(), _HUNT_ROUNDS):
        attempt.tick()
    hunt.offer_best()
    if (point := hunter.ledger.witness) is None:
        raise Inapplicable("")
    box = []
    for x, (low, high) in zip(cast("tuple[mpq, ...]", point), integrand.box):
        reach = _REACH * (ONE if isinstance(width := uncertainty((low, high)), float) else width)
        near = simplest(x - reach / 2, x + reach / 2)
        box.append((max(low, near - reach), min(high, near + reach)))
    return tuple(box)


def _settle(attempt: Attempt, output: int, *, locally: bool = False) -> None:
    """A jump that shrinks to 0 somewhere has a lower bound only `locally`."""
    integrand = integrand_of(attempt.ledger, output)
    if locally:
        integrand = integrand._replace(box=_worst_box(attempt, integrand))
    kinks = kinks_of(integrand)
    if not (jumps := jumps_of(integrand) or ramps_of(kinks, integrand)):
        raise Inapplicable("")
    level = min(jumps, key=lambda node: (len(integrand.graph.cone([node])), node))
    samples, others = Samples(attempt, integrand), sorted(kinks.keys() - {level})
    jump, before = _jump_size(integrand, samples), None
    for slack in _SLACKS:
        found = find_ties(attempt, integrand, samples, [level, *others], slack)
        if (ties := {node: tie for node, (tie, _) in found.items()}) == before:
            return
        with precision(BITS):
            plan, before = Plan(attempt, integrand, level, ties), ties
            plan.find_bands(sorted(jumps[level]), kinks, samples.spread({level: ONE}) or ONE)
            if locally:
                within = [list(map(str, side)) for side in integrand.box]
                proof = plan.step(plan.heavy_slice(jump)) | {"within": within}
            else:
                proof = plan.proof(len(jumps.keys() - ties.keys()), jump)
        entries = [entry for _, entry in found.values()]
        step = {"rule": "thin", "output": output, "ties": entries, **proof}
        upper = max(attempt.ledger.apply(step).uppers.values())
        if locally or attempt.within_bound(upper) or attempt.decided:
            return
        is_far_off = not attempt.within_bound(times(upper, ONE / _FAR_OFF))
        if slack == _SLACKS[0] and is_far_off and integrand.fills_box:
            with suppress(Rejected):
                _settle(attempt, output, locally=True)
            if attempt.decided:
                return


def _is_small(attempt: Attempt) -> bool:
    """Then exact integration is mostly quick, and it gives the value."""
    inputs, graph = attempt.problem.network.inputs, attempt.ledger.shared(residuals_of).graph
    return inputs == 1 or (inputs <= _FEW_INPUTS and len(graph.nodes) <= _FEW_NODES)


def find_if_large(attempt: Attempt) -> None:
    if not _is_small(attempt):
        find_by_thin_sets(attempt)


def find_if_small(attempt: Attempt) -> None:
    if _is_small(attempt):
        find_by_thin_sets(attempt)


def find_by_thin_sets(attempt: Attempt) -> None:
    for output in range(attempt.problem.outputs):
        if not attempt.decided:
            _settle(attempt, output)
