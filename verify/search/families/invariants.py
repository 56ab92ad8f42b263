"""Finds the invariant of each loop that a proof meets, or completes the one that the user gave."""

from collections.abc import Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.errors import Rejected
from verify.kernel.families.invariant import ENTRY, Coordinate, Invariant
from verify.kernel.families.run import MOST_UNROLLED, Visit
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.fields import Json
from verify.search.families.block_loops import find_blocks
from verify.search.families.sketch import Draft, Sketch
from verify.search.families.splitting import Effort, Splitter
from verify.search.families.tooth_loops import find_sums, find_teeth


def _hinted(sketch: Sketch, drafts: Sequence[Draft]) -> None:
    """Each condition is solved for the last coordinate in which it is linear, and replaces what was
    found for that side of it."""
    space, loop, given = sketch.space, sketch.visit.loop, dict[tuple[str, int], list[Sum]]()
    entries = sketch.state({draft.name: draft.entry for draft in sketch.drafts})
    scope = sketch.scope() | dict(zip(loop.state, sketch.state({})))
    scope |= {name + ENTRY: sketch.at(value, NOTHING) for name, value in zip(loop.state, entries)}
    for formula, is_zero in loop.hints:
        f = space.formula(formula, scope)
        draft = next((d for d in reversed(drafts) if d.key in space.sources(f)), None)
        rest, *slope = [] if draft is None else f.coefficients(draft.key) or [NOTHING]
        if (
            draft is None
            or len(slope) != 1
            or draft.key in space.sources(rest)
            or not space.is_fixed(*slope)
        ):
            raise Rejected(
                f"the invariant {formula} is not linear in the last part of the state that it names"
            )
        side = 0 if is_zero else space.sign(slope[0]) or 0
        given.setdefault((draft.name, side), []).append(-rest * space.inverse(slope[0]))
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
            lows, highs = [a for a in lows if a != low], [b for b in highs if b != high]
        draft.lows, draft.highs = lows or draft.lows, highs or draft.highs


def _useful(sketch: Sketch, drafts: Sequence[Draft]) -> list[Draft]:
    facts = {d.name: [*d.lows, *d.highs, *d.gap, *filter(None, [d.near])] for d in drafts}
    read = sketch.space.sources(*(fact for each in facts.values() for fact in each))
    return [
        d
        for d in drafts
        if d.lows or d.highs or d.near is not None or {d.key, *d.entry.names} & read
    ]


class Finder:
    """Called by a run for each loop. With `unrolls`, loops of a fixed count are left as they
    are."""

    def __init__(self, effort: Effort, *, unrolls: bool = False, checks: bool = True) -> None:
        self.effort, self.unrolls, self.checks = effort, unrolls, checks
        self.peels, self.has_unread = False, False  # of a state, the parts that no step reads
        self.found: dict[str, Invariant] = {}

    def written(self) -> Json:
        return {"invariants": {k: v.written() for k, v in self.found.items()}} if self.found else {}

    def __call__(self, visit: Visit) -> Invariant | None:
        count, path = visit.count.constant, visit.run.path
        if count is not None and (count <= 1 or (self.unrolls and count <= MOST_UNROLLED)):
            return None
        if path not in self.found:
            coordinates = self._coordinates(visit)
            self.found[path] = Invariant(
                coordinates, self._cells(visit, coordinates) if self.checks else None, self.peels
            )
        return self.found[path]

    def _coordinates(self, visit: Visit) -> list[Coordinate]:
        sketch = Sketch(visit, Finder(self.effort, unrolls=self.unrolls, checks=False))
        teeth = find_teeth(sketch)
        self.has_unread |= bool(sketch.unread)
        unread = sketch.drafts[: len(sketch.unread)]
        drafts = [*(d for d in sketch.drafts if d.name in teeth), *find_sums(sketch, teeth)]
        rest = [d for d in sketch.drafts if all(d is not each for each in drafts)]
        if (
            visit.loop.body.layers is not None
        ):  # of a whole layer, the later ones read what the block does
            drafts, rest = (
                [*unread, *drafts],
                [d for d in rest if all(d is not each for each in unread)],
            )
        with suppress(Rejected):
            rest = find_blocks(sketch, rest, drafts, {})
        drafts += rest
        _hinted(sketch, drafts)
        return sketch.coordinates(_useful(sketch, drafts))

    def _cells(self, visit: Visit, coordinates: Sequence[Coordinate]) -> object:
        before = visit.before_step(coordinates)

        def check(cell: Space) -> None:
            visit.check_step(before, coordinates, cell)

        visit.check_base(coordinates)
        return Splitter(*visit.splits(before), self.effort).grow(before.run.space, check)
