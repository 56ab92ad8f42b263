"""Chooses the lemmas and the boxes of a proof by summaries."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, count, islice
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import INFINITY, Extended
from verify.kernel.graph import residuals_of
from verify.kernel.intervals import plus
from verify.kernel.ledger import Ledger
from verify.kernel.reals import enclose_real
from verify.kernel.subgraph import Subgraph
from verify.kernel.summaries.blocks import Block, write_block
from verify.kernel.summaries.enclosures import Undefined
from verify.kernel.summaries.lemmas import Summary
from verify.kernel.summaries.rewriting import Rewriting
from verify.kernel.summaries.rule import (
    Box,
    Cell,
    Misfit,
    Summarised,
    covering_box,
    halves,
    require_supported,
)
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import settled, upper_steps
from verify.search.sampling import inner_span, scattered
from verify.search.summaries.forest import Survey
from verify.search.summaries.lemmas import proofs_of, summary_of, with_range, with_zeros
from verify.search.summaries.parts import Parts

_ORDERS = {1: 16, 2: 8, 3: 5, 4: 4, 5: 3, 6: 3}  # of the models, by inputs; then 2
_PLAIN_BOXES, _MOST_BOXES, _DEEPEST = 96, 1500, 160
_SIGNED_ERRORS = 200  # past that many, shares cost more than they seem to be worth at first
_ROUGH_DIGITS = 2


class _Leaf(NamedTuple):
    box: Box
    outcome: Cell | Rejected
    depth: int


class _Cover:
    """Boxes that cover the domain, split where the errors add most."""

    def __init__(self, attempt: Attempt, found: Summarised, order: int, bits: int, signed: bool):
        self._attempt, self._found = attempt, found
        self.order, self.bits, self.signed = order, bits, signed
        self._roots = [covering_box(part) for part in attempt.problem.region.parts]
        self._splits: dict[Box, tuple[int, mpq]] = {}
        self._kinks, self._serials = _kinks(found), count()
        self.failure: _Leaf | None = None  # a point at which it falls short
        self._heap: list[tuple[Extended, int, _Leaf]] = []
        for box in self._roots:
            self._push(box)

    def _outcome(self, box: Box) -> tuple[Extended, Cell | Rejected]:
        try:
            cell = self._found.enclose(box, self.order, self.bits, signed=self.signed)
        except (Misfit, Undefined) as failure:
            return INFINITY, failure
        return max(self._found.added([cell], side) for side in self._attempt.problem.sides), cell

    def _push(self, box: Box, depth: int = 0) -> None:
        added, outcome = self._outcome(box)
        heapq.heappush(self._heap, (-added, -next(self._serials), _Leaf(box, outcome, depth)))

    @property
    def added(self) -> Extended:
        return -self._heap[0][0]

    @property
    def worst(self) -> _Leaf:
        return self._heap[0][2]

    @property
    def cells(self) -> list[Cell]:
        return [leaf.outcome for _, _, leaf in self._heap if isinstance(leaf.outcome, Cell)]

    def refine(self, allowed: Extended, most: int) -> bool:
        """Whether the errors now add no more than `allowed`."""
        while self.added == INFINITY or self.added > allowed:
            box, splits = self.worst.box, len(self._splits)
            if splits >= most or self.worst.depth == _DEEPEST or all(a == b for a, b in box):
                return False
            # If a single point fails, no split will help.
            for point in self._points(box) if not splits & (splits + 1) else ():
                added, outcome = self._outcome(point)
                if added == INFINITY or added > allowed:
                    self.failure = _Leaf(point, outcome, 0)
                    return False
            self._splits[box] = self._split(box)
            depth = heapq.heappop(self._heap)[2].depth
            for half in halves(box, *self._splits[box]):
                self._push(half, depth + 1)
        return True

    def _points(self, box: Box) -> Iterator[Box]:
        """The middle; and two corners, where a part is most often fed too much."""
        middle = tuple(map(_middle, box))
        corners = zip(*box) if isinstance(self.worst.outcome, Misfit) else ()
        for point in (middle, *corners):
            if all(isinstance(x, mpq) for x in point):
                yield tuple((x, x) for x in point)

    def _split(self, box: Box) -> tuple[int, mpq]:
        """At a kink first: past it a unit may be exactly 0."""
        inside = [
            kinks[bisect_right(kinks, low) : bisect_left(kinks, high)]
            for kinks, (low, high) in zip(self._kinks, box)
        ]
        axis = max(range(len(box)), key=lambda axis: (len(inside[axis]), self._share(box, axis)))
        return axis, inside[axis][len(inside[axis]) // 2] if inside[axis] else _middle(box[axis])

    def _share(self, box: Box, axis: int) -> Extended:
        (low, high), (least, most) = box[axis], self._roots[0][axis]
        if not (isinstance(low, mpq) and isinstance(high, mpq)):
            return 1 / (1 + abs(_middle(box[axis])))
        is_bounded = isinstance(least, mpq) and isinstance(most, mpq) and least < most
        return (high - low) / (most - least if is_bounded else 1 + abs(low + high))  # type: ignore[operator]

    def moves(self) -> Iterator[object]:
        pending = self._roots[::-1]
        while pending:
            if (box := pending.pop()) in self._splits:
                yield [self._splits[box][0], str(self._splits[box][1])]
                pending += reversed(halves(box, *self._splits[box]))
            else:
                yield self.order


def _kinks(found: Summarised) -> list[list[mpq]]:
    """For each input, where the units that read it alone switch."""
    kinks = [set[mpq]() for _ in found.plan.graph.inputs]
    for form in chain(found.plan.forms, *found.plan.reads.values()):
        for bend in form.bends:
            if bend.argument <= len(kinks):
                kinks[bend.argument - 1].update(bend.knots)
    return list(map(sorted, kinks))


def _middle(side: tuple[Extended, Extended]) -> mpq:
    low, high = side
    if isinstance(low, mpq):
        return (low + high) / 2 if isinstance(high, mpq) else low + max(abs(low), ONE)
    return high - max(abs(high), ONE) if isinstance(high, mpq) else ZERO


class _Planner:
    """For a graph whose parts have given way to their formulas."""

    def __init__(self, attempt: Attempt, graph: Rewriting, summaries: Sequence[Summary]) -> None:
        self._attempt, self._uses = attempt, len(graph.uses)
        self._found = Summarised(attempt.problem, graph, summaries)
        self._has_zeros = any(each.zeros for each in summaries)
        errors = [each.lemmas["error"].upper for each in summaries]
        fineness = (e.denominator.bit_length() - e.numerator.bit_length() for e in errors if e)  # type: ignore[union-attr]
        self._bits = 128 + 2 * max([0, *fineness])
        self._cover: _Cover | None = None
        self._covers = self._stronger_covers()

    @property
    def may_meet_zeros(self) -> bool:
        """On whole boxes: past a kink, or where an input is held at one value."""
        spans = (span for part in self._attempt.problem.region.parts for span in part.spans)
        return any(_kinks(self._found)) or any(a == b is not None for a, b in spans)

    def _stronger_covers(self) -> Iterator[tuple[_Cover, int]]:
        attempt, few = self._attempt, self._uses <= _SIGNED_ERRORS
        inputs = attempt.problem.network.inputs
        if few:
            yield _Cover(attempt, self._found, 0, self._bits, True), 0
        most = _MOST_BOXES if self._has_zeros else _PLAIN_BOXES
        yield _Cover(attempt, self._found, 0, self._bits, False), most
        if inputs <= 32:
            yield (
                _Cover(attempt, self._found, _ORDERS.get(inputs, 2), self._bits, True),
                _MOST_BOXES,
            )

    def cover(self, allowed: Extended) -> _Cover:
        """One within `allowed` if possible, and else the best so far."""
        if self._cover is not None and self._cover.refine(allowed, self._most):
            return self._cover
        for cover, most in self._covers:
            is_enough = cover.refine(allowed, most)
            if self._cover is None or cover.added <= self._cover.added:
                self._cover, self._most = cover, most
            if is_enough or (cover.failure and cover.signed):
                break
        return self._cover  # type: ignore[return-value]

    _most = 0

    def ideal(self, cover: _Cover, goal: Goal) -> Ledger:
        ledger = settled(self._attempt, self._found.ideal(cover.cells), goal)
        if ledger.witness is not None:
            self._attempt.offer(ledger.witness, self._bits)
        return ledger

    def _apply(self, step: Json, cover: _Cover, ideal: Ledger) -> None:
        is_extremum = self._attempt.problem.is_extremum
        conclusion = {
            "bits": cover.bits,
            "signed": cover.signed,
            "boxes": list(cover.moves()),
            "ideal": upper_steps(ideal) if is_extremum else [e.step for e in ideal.entries],
        }
        suffices = self._attempt.within_bound(plus(ideal.upper, cover.added))
        with self._attempt.undisturbed() if suffices else nullcontext():
            self._attempt.ledger.apply(step | conclusion)

    def conclude(self, step: Json, advice: str) -> None:
        """Applies `step`, with the fields that both rules end in."""
        attempt, allowed = self._attempt, _allowance(self._attempt)
        problem = attempt.problem
        cover = self.cover(INFINITY if problem.measure.is_signed else allowed)
        if cover.added == INFINITY and cover.failure and isinstance(cover.failure.outcome, Cell):
            # It stopped at a point whose errors are too large, with boxes still to be split.
            if problem.is_extremum:
                attempt.offer(tuple(map(_middle, cover.failure.box)))
            cover.failure = None
            cover = self.cover(INFINITY)
        if isinstance(failure := cover.worst.outcome, Rejected):
            place = _place(attempt, (cover.failure or cover.worst).box)
            raise type(failure)(f"{failure}, near {place}; {advice}")
        if cover.added > allowed and not problem.measure.is_signed:
            if problem.is_extremum:
                attempt.offer(tuple(map(_middle, cover.worst.box)))
            ideal = self.ideal(cover, _ideal_goal(attempt, cover.added / 1000))
        else:
            room = plus(allowed, -cover.added)
            ideal = self.ideal(cover, _ideal_goal(attempt, room))
            if ideal.upper > room and not attempt.decided:
                ideal = self.ideal(cover, Goal(digits=_ROUGH_DIGITS + 1))
                if ideal.upper < allowed and isinstance(ideal.upper, mpq):
                    cover = self.cover(plus(allowed, -ideal.upper))
                    ideal = self.ideal(cover, _ideal_goal(attempt, plus(allowed, -cover.added)))
        if not attempt.decided:
            self._apply(step, cover, ideal)
        if attempt.decided or not isinstance(allowed, mpq) or attempt.open_lemma:
            return
        if ideal.upper > allowed:
            raise Rejected(
                f"even with its {self._uses} part(s) exact, the value is shown only to be at most "
                f"{float(ideal.upper):.3g}"
            )
        raise Rejected(
            f"the errors of {self._uses} part(s), each at its worst, add "
            f"{float(cover.added):.3g} near {_place(attempt, cover.worst.box)}; "
            "a bound below that needs the parts not to be at their worst together"
        )


def compose(
    attempt: Attempt,
    graph: Rewriting,
    blocks: Sequence[Block],
    step: Callable[[Sequence[Summary]], Json],
    advice: str,
    *,
    tries_zeros: bool,
) -> None:
    """`step` gives the fields in which the two rules differ."""
    summaries = [summary_of(attempt, block) for block in blocks]
    planner = _Planner(attempt, graph, summaries)
    if tries_zeros and planner.may_meet_zeros:
        summaries = [with_zeros(attempt, each) for each in summaries]
        planner = _Planner(attempt, graph, summaries)
    try:
        planner.conclude(step(summaries), advice)
    except Misfit:  # a block may seem to leave the next one's domain, by its error alone
        summaries = [with_range(attempt, each) for each in summaries]
        _Planner(attempt, graph, summaries).conclude(step(summaries), advice)


def _allowance(attempt: Attempt) -> Extended:
    """What the largest side may be."""
    bound = attempt.goal.bound
    if bound is None or not attempt.within_bound(-INFINITY):
        return INFINITY
    return enclose_real(-bound if attempt.problem.measure.is_infimum else bound, 40)[0]


def _ideal_goal(attempt: Attempt, room: Extended) -> Goal:
    if not isinstance(room, mpq):
        return Goal(digits=min(attempt.goal.digits, 6))
    is_infimum = attempt.problem.measure.is_infimum
    return Goal(attempt.goal.relation, -room if is_infimum else room, _ROUGH_DIGITS)


def _place(attempt: Attempt, box: Box) -> str:
    names = attempt.problem.region.variables
    shown = [f"{name} = {float(_middle(side)):.6g}" for name, side in zip(names, box)]
    return ", ".join(shown[:4]) + ", ..." * (len(shown) > 4)


def plan(attempt: Attempt, survey: Survey) -> None:
    problem, region = attempt.problem, attempt.problem.region
    require_supported(problem)
    ends = zip(*map(inner_span, region.parts[0].spans))
    points = [*filter(region.contains, ends), *islice(scattered(region), 3)]
    parts = Parts(attempt.ledger.shared(residuals_of), survey, points)
    # A lemma about one part is not to be summarised by itself.
    if len(parts.uses) <= isinstance(problem.network, Subgraph) * (problem.network.inputs == 1):
        raise Inapplicable("")

    def step(summaries: Sequence[Summary]) -> Json:
        blocks = [write_block(summary.block) | proofs_of(summary) for summary in summaries]
        return {"rule": "summaries", "blocks": blocks, "uses": parts.uses}

    advice = "clip what it is fed, or scale it for a wider range"
    compose(attempt, parts.graph, parts.blocks, step, advice, tries_zeros=False)
