"""Finds the invariant of each loop that a proof meets, or completes the one that the user gave."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from textwrap import shorten

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import Loop
from verify.kernel.families.grid import CELL
from verify.kernel.families.invariant import ENTRY, Coordinate, Invariant
from verify.kernel.families.run import MOST_UNROLLED, Visit
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.fields import Json
from verify.kernel.formula import Formula, variables_of
from verify.search.families.block_loops import find_blocks, find_ranges
from verify.search.families.conjectures import FIRST_STEPS, Conjecture
from verify.search.families.grids import cut_of
from verify.search.families.linear_loops import find_orbit, find_slopes
from verify.search.families.sketch import Draft, Sketch
from verify.search.families.splitting import Effort, StepSplitter
from verify.search.families.tooth_loops import find_sums, find_teeth


def _solved(
    space: Space, drafts: Sequence[Draft], f: Sum, *, is_zero: bool
) -> Iterator[tuple[str, int, Sum]]:
    """f >= 0 as ends of the last coordinate that it names, each with its side, or 0 for both. An
    ellipse gives two, and its shadow gives ends to the coordinates before."""
    draft = next((d for d in reversed(drafts) if d.key in space.sources(f)), None)
    rest, *slopes = [NOTHING] if draft is None else f.coefficients(draft.key)
    if draft is None or not slopes or draft.key in space.sources(rest, *slopes):
        raise Inapplicable("")
    if not space.is_fixed(top := slopes[-1]) or len(slopes) > 2:
        raise Inapplicable("")
    if len(slopes) == 1:
        yield draft.name, 0 if is_zero else space.sign(top) or 0, -rest * space.inverse(top)
        return
    if space.sign(top, strict=True) not in ((-1, 1) if is_zero else (-1,)):
        raise Inapplicable("")
    middle = slopes[0] * space.inverse(top) * mpq(-1, 2)
    room = middle**2 - rest * space.inverse(top)
    for side in (1, -1):
        yield draft.name, side, middle - space.function("sqrt", space.relu(room)) * side
    with suppress(Rejected):
        yield from _solved(space, drafts, room, is_zero=False)


def _hinted(sketch: Sketch, drafts: Sequence[Draft], more: Sequence[Formula]) -> None:
    """Each condition is solved for a coordinate, and replaces what was found for that side."""
    space, loop, given = sketch.space, sketch.visit.loop, dict[tuple[str, int], list[Sum]]()
    entries = sketch.state({draft.name: draft.entry for draft in sketch.drafts})
    scope = sketch.scope() | dict(zip(sketch.visit.names, sketch.state({})))
    scope |= {name + ENTRY: sketch.at(value, NOTHING) for name, value in zip(loop.state, entries)}
    for formula, is_zero in (*loop.hints, *((each, False) for each in more)):
        f = space.formula(formula, scope)
        try:
            for name, side, end in _solved(space, drafts, f, is_zero=is_zero):
                given.setdefault((name, side), []).append(end)
        except Inapplicable:
            raise Rejected(
                f"the invariant {formula} is not linear in the last part of the state that it "
                "names, nor the inside of an ellipse"
            ) from None
    for draft in drafts:
        lows, highs = (given.get((draft.name, side), []) for side in (1, -1))
        pairs = [
            (a, b) for a in lows for b in highs if not space.is_fixed(a) and space.is_fixed(b - a)
        ]
        if (draft.name, 0) in given:
            draft.near, draft.gap = given[draft.name, 0][0], (NOTHING, NOTHING)
        elif pairs:
            low, high = pairs[0]
            draft.near, draft.gap = (
                (low + high) * mpq(1, 2),
                ((low - high) * mpq(1, 2), (high - low) * mpq(1, 2)),
            )
            if not more:  # a conjecture has no other ends, and may need these where it jumps
                lows, highs = [a for a in lows if a != low], [b for b in highs if b != high]
        if space.has_hoped:  # the step may be defined only in the range that was found
            lows, highs = [*draft.lows, *lows], [*draft.highs, *highs]
        draft.lows, draft.highs = lows or draft.lows, highs or draft.highs


def _useful(sketch: Sketch, drafts: Sequence[Draft]) -> list[Draft]:
    facts = {d.name: [*d.lows, *d.highs, *d.gap, *filter(None, [d.near])] for d in drafts}
    read = sketch.space.sources(*(fact for each in facts.values() for fact in each))
    return [
        d
        for d in drafts
        if d.lows or d.highs or d.near is not None or {d.key, *d.entry.names} & read
    ]


@dataclass
class Finder:
    """Called by a run for each loop.

    slopes: invariants bound the slopes too. unrolls: loops of a fixed count have none. follows:
    each unit is taken to stay on the side on which it starts. peels: invariants stop before the
    last step. skips: they start after the first. related: the theorem's loops, of which each is to
    continue a shorter one, or run beside another. conjecture: what to take for the invariant of one
    loop.
    """

    effort: Effort
    slopes: bool = False
    unrolls: bool = False
    follows: bool = False
    peels: bool = False
    skips: bool = False
    related: Sequence[Loop] = ()
    conjecture: Conjecture | None = None
    checks: bool = True
    has_unread: bool = False  # whether some state has a part that no step reads
    has_short: bool = False  # whether some loop could well have been unrolled
    found: dict[str, Invariant] = field(default_factory=dict)
    _last: tuple[Loop, Sequence[Coordinate]] | None = None

    def written(self) -> Json:
        return {"invariants": {k: v.written() for k, v in self.found.items()}} if self.found else {}

    def explained(self, failure: Rejected) -> Rejected:
        """With what is known of the last loop, which a user may be able to better."""
        if isinstance(failure, Inapplicable) or self._last is None:
            return failure
        loop, coordinates = self._last
        facts = "; ".join(line for each in coordinates for line in each.lines())
        known = "nothing" if not facts else f"only this: {shorten(facts, 400, placeholder=' ...')}"
        return Rejected(
            f"{failure}. Of the loop over {loop.index}, whose state is {', '.join(loop.state)}, "
            f"the proof has {known}. Say what else holds after each step with invariant="
        )

    def __call__(self, visit: Visit) -> Invariant | None:
        count, path = visit.count.constant, visit.run.path
        if count is not None and (count <= 1 or (self.unrolls and count <= MOST_UNROLLED)):
            return None
        self.has_short |= count is not None and count < max(FIRST_STEPS)
        if path not in self.found:
            first, hints = ("1", ()) if self.skips else self._conjectured(path)
            after, beside = first or cut_of(visit) or self._shorter(visit), self._partner(visit)
            visit = visit.after(after) if after else visit.beside(beside) if beside else visit
            coordinates = [] if after and visit.count == UNITY else self._coordinates(visit, hints)
            self._last = visit.loop, coordinates
            cells = self._cells(visit, coordinates) if self.checks and coordinates else None
            self.found[path] = Invariant(
                coordinates, cells, self.peels, after, None if after else beside
            )
        return self.found[path]

    def _conjectured(self, path: str) -> tuple[str | None, Sequence[Formula]]:
        if self.conjecture is None or self.conjecture.path != path:
            return None, ()
        return str(self.conjecture.after) if self.conjecture.after else None, self.conjecture.hints

    def _shorter(self, visit: Visit) -> str | None:
        space, scope = visit.run.space, visit.run.scope
        for other in self.related:
            if other.body == visit.loop.body and variables_of(other.count) <= scope.keys():
                more = visit.count - space.formula(other.count, scope)
                if more and space.holds(more):
                    return str(other.count)
        return None

    def _partner(self, visit: Visit) -> str | None:
        run = visit.run
        for path, (other, _) in run.visits.items() if self.related else ():
            is_like = len(other.entry) == len(visit.entry) and other.count == visit.count
            is_target = path.startswith("target/") and not run.path.startswith("target/")
            if is_like and is_target and other.run.space is run.space:
                return path
        return None

    def _coordinates(self, visit: Visit, hints: Sequence[Formula]) -> list[Coordinate]:
        sketch = Sketch(visit, Finder(self.effort, self.slopes, self.unrolls, checks=False))
        self.has_unread |= bool(sketch.unread)
        if self.follows:
            return sketch.coordinates(find_orbit(sketch))
        drafts = []
        if len(visit.names) == len(visit.loop.names):
            teeth = find_teeth(sketch)
            drafts = [*(d for d in sketch.drafts if d.name in teeth), *find_sums(sketch, teeth)]
        if visit.loop.body.layers is not None:
            # Of a whole layer, the later ones mostly read what the block does.
            drafts = [*sketch.drafts[: len(sketch.unread)], *drafts]
        rest = [d for d in sketch.drafts if all(d is not each for each in drafts)]
        with suppress(Rejected):
            if not (hints and len(rest) == 1):
                rest = find_blocks(sketch, rest, drafts)
            elif sketch.space.has_hoped:
                find_ranges(sketch, rest, drafts)
        drafts += rest
        _hinted(sketch, drafts, hints)
        drafts = _useful(sketch, drafts)
        if self.slopes:
            find_slopes(sketch, drafts)
        return sketch.coordinates(drafts)

    def _cells(self, visit: Visit, coordinates: Sequence[Coordinate]) -> object:
        before = visit.before_step(coordinates)

        def check(cell: Space) -> None:
            visit.check_step(before, coordinates, cell)

        visit.check_base(coordinates)
        return StepSplitter(*visit.splits(before), self.effort).grow(before.run.space, check)


def finders(case: Case, effort: Effort) -> Iterator[Finder]:
    """The plain one, and then those that may do better where it has failed."""
    yield (first := Finder(effort, unrolls=any(name.startswith(CELL) for name in case.symbols)))
    network, target = (
        [u for u in block.uses() if isinstance(u, Loop)] for block in case.theorem.blocks
    )
    loops = [*network, *target]
    if loops and 1 in case.error.measure.orders:
        yield Finder(effort, slopes=True)
    if (network and target) or any(
        a.body == b.body and a.count != b.count for a in loops for b in loops
    ):
        yield Finder(effort, related=loops)
    if first.has_unread:
        yield Finder(effort, peels=True)
    if first.has_short:
        yield Finder(effort, unrolls=True)
