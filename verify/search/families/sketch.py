"""A loop's step on symbols, with nothing checked: what the search for its invariant works on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from flint import fmpq_mat

from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.errors import Rejected
from verify.kernel.families.case import Invariants
from verify.kernel.families.invariant import ENTRY, Coordinate
from verify.kernel.families.run import Run, Visit
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import End, Notes, Symbol, closed
from verify.kernel.families.taylor import SmoothSpace
from verify.kernel.formula import ZERO
from verify.search.families.splitting import Effort, Splitter, StepSplitter, written


class Trusting(Run):
    def require(self, f: Sum, failure: str) -> None:
        pass


class Hopeful(SmoothSpace):
    """The state has no range yet, so what divides by it, or takes its root, is supposed to be
    defined. The range that is then found has to bear that out."""

    def __init__(self, space: Space) -> None:
        vars(self).update(vars(space.copy()))
        self.notes, self.has_hoped = Notes(), False

    def require(self, f: Sum, failure: str, *, strict: bool = False) -> None:
        if self.is_fixed(f):
            super().require(f, failure, strict=strict)
        self.has_hoped |= not self.holds(f, strict=strict)

    def inverse(self, w: Sum) -> Sum:
        if self.is_fixed(w) or self.sign(w, strict=True):
            return super().inverse(w)
        self.has_hoped = True
        return self._atom("/", UNITY, w, lows=(End(NOTHING, open=True),))


@dataclass
class Draft:
    """A coordinate, which is `scale` times a `form` of the state, with what is thought to hold of
    it. `symbol` has no range. The facts are in the symbols of the other drafts, and in `entry`."""

    name: str
    form: Sum
    symbol: Sum
    scale: Sum = UNITY
    entry: Sum = NOTHING
    lows: list[Sum] = field(default_factory=list)
    highs: list[Sum] = field(default_factory=list)
    near: Sum | None = None
    gap: tuple[Sum, Sum] = (NOTHING, NOTHING)
    slopes: dict[str, tuple[Sum, Sum]] | None = None

    @property
    def key(self) -> str:
        return min(self.symbol.names)


class Sketch:
    """The index k counts the steps that are done. Entries and carried values are symbols of their
    own."""

    def __init__(self, visit: Visit, invariants: Invariants) -> None:
        self.visit, self._invariants = visit, invariants
        self.space = Hopeful(visit.run.space)
        self.k = self.space.declare(
            Symbol(lows=closed(0), highs=closed(visit.count - 1), fixed=True, whole=True)
        )
        self.carried = {name: self.standing_for(value) for name, value in visit.carried.items()}
        self._state = [self.space.declare(Symbol()) for _ in visit.entry]
        self._keys = [min(each.names) for each in self._state]
        self.drafts = self._drafts()

    def standing_for(self, value: Sum) -> Sum:
        return self.space.declare(Symbol(lows=closed(value), highs=closed(value)))

    def _step(self, state: Sequence[Sum]) -> list[Sum]:
        run = Trusting(self.space, self.visit.run.scope, self._invariants, self.visit.run.path)
        visit = self.visit.within(run)
        visit.carried = self.carried
        return visit.step(run, state, self.k + 1)

    def _read_forms(self) -> list[Sum]:
        """A basis of the linear forms of the state that a step reads."""
        space, images = self.space, self._step(self._state)
        arguments = (z for name in space.sources(*images) for z in space.symbols[name].arguments)
        rows = [
            [to_fmpq(part.terms.get(((key, 1, 1),), ZERO)) for key in self._keys]
            for f in (*images, *arguments)
            for part in f.grouped(lambda name: name not in self._keys).values()
        ]
        if any(space.symbols[name].meaning is not None for name in space.sources(*images)) or any(
            sum(power for name, power, _ in term if name in self._keys) > 1
            for f in images
            for term in f.terms
        ):
            return self._state
        reduced, rank = fmpq_mat(rows).rref() if rows else (None, 0)
        basis = reduced.tolist()[:rank] if reduced is not None else []
        return [Sum.total(x * from_fmpq(c) for x, c in zip(self._state, row)) for row in basis]

    def _drafts(self) -> list[Draft]:
        forms, names = self._read_forms(), dict(zip(self._keys, self.visit.names))
        pivots = [min(form.names, key=self._keys.index) for form in forms]
        self.unread = [key for key in self._keys if key not in pivots]
        self._solved = dict(zip([*self.unread, *pivots], [*map(Sum.symbol, self.unread), *forms]))
        drafts = []
        for form in self._solved.values():
            name = "_".join(names[key] for key in self._keys if key in form.names)
            drafts.append(Draft(name, form, self.space.declare(Symbol())))
            self.rescale(drafts[-1], UNITY)
        self._by_pivot = dict(zip(self._solved, drafts))
        return drafts

    def rescale(self, draft: Draft, scale: Sum) -> None:
        draft.name, draft.scale = draft.name if scale == UNITY else f"scaled_{draft.name}", scale
        draft.entry = self.standing_for(self.actual_entry(draft))

    def composed(self, f: Sum, values: Mapping[str, Sum]) -> Sum:
        names = {name: Sum.symbol(name) for name in self.space.sources(f)}
        return self.space.formula(self.space.formula_of(f), {**names, **values})

    def at(self, f: Sum, index: Sum) -> Sum:
        return self.composed(f, {min(self.k.names): index})

    def _value(self, draft: Draft, state: Sequence[Sum], index: Sum) -> Sum:
        return self.composed(draft.form, dict(zip(self._keys, state))) * self.at(draft.scale, index)

    def actual_entry(self, draft: Draft) -> Sum:
        return self._value(draft, self.visit.entry, NOTHING)

    def state(self, values: Mapping[str, Sum]) -> list[Sum]:
        """From values of the drafts, by name; their own symbols where none is given."""
        plain = {
            key: values.get(draft.name, draft.symbol) * self.space.inverse(draft.scale)
            for key, draft in self._by_pivot.items()
        }
        return [
            plain[key] - self.composed(self._solved[key] - x, plain)
            for key, x in zip(self._keys, self._state)
        ]

    def images(self, values: Mapping[str, Sum]) -> dict[str, Sum]:
        state = self._step(self.state(values))
        return {draft.name: self._value(draft, state, self.k + 1) for draft in self.drafts}

    def scope(self) -> dict[str, Sum]:
        loop = self.visit.loop
        names = {
            **self.visit.run.scope,
            **self.carried,
        }
        names |= {draft.name + ENTRY: draft.entry for draft in self.drafts}
        return {**names, loop.index: self.k, **{draft.name: draft.symbol for draft in self.drafts}}

    def coordinates(self, drafts: Sequence[Draft]) -> list[Coordinate]:
        scope, loop = self.scope(), self.visit.loop

        def text(value: Sum) -> str:
            return written(self.space, value, scope)

        of_state = {
            **self.visit.run.scope,
            loop.index: self.k,
            **dict(zip(self.visit.names, self._state)),
        }
        return [
            Coordinate(
                each.name,
                written(self.space, each.form * each.scale, of_state),
                list(map(text, each.lows)),
                list(map(text, each.highs)),
                None if each.near is None else text(each.near),
                tuple(map(text, each.gap)),
                None
                if each.slopes is None
                else {k: [*map(text, v)] for k, v in each.slopes.items()},
            )
            for each in drafts
        ]

    def is_kept(self, drafts: Sequence[Draft]) -> bool:
        """Whether a step keeps these facts, supposing that its blocks are used within their
        ranges."""
        outer, coordinates = self.visit.run, self.coordinates(drafts)
        space = outer.space.copy()
        space.notes = Notes()
        visit = self.visit.within(Trusting(space, outer.scope, self._invariants, outer.path))
        before = visit.before_step(coordinates)

        def check(cell: Space) -> None:
            after = visit.after_step(before, coordinates, cell)
            visit.require(after._replace(run=replace(outer, space=cell)), coordinates, "the step")

        try:
            StepSplitter(*visit.splits(before), Effort(8, 0)).grow(before.run.space, check)
        except Rejected:
            return False
        return True

    def shows(self, f: Sum, values: Mapping[str, Sum]) -> bool:
        """f >= 0, if need be between the kinks in these symbols."""

        def check(cell: Space) -> None:
            cell.doubt(
                *(z for name in sorted(cell.sources(f)) for z in cell.symbols[name].arguments)
            )
            Space.require(cell, f, "")

        try:
            Splitter(values, {**self.scope(), **values}, Effort(8, 0)).grow(self.space, check)
        except Rejected:
            return False
        return True

    def symbols(self, drafts: Sequence[Draft]) -> dict[str, Sum]:
        values: dict[str, Sum] = {}
        for draft in drafts:
            values[draft.name] = self._ranged(draft, values)
        return values

    def _ranged(self, draft: Draft, values: Mapping[str, Sum]) -> Sum:
        """A symbol of which the draft's facts hold, given such symbols for the drafts before it."""
        known = {each.key: values[each.name] for each in self.drafts if each.name in values}
        lows, highs, gap = (
            closed(*(self.composed(end, known) for end in ends))
            for ends in (draft.lows, draft.highs, draft.gap)
        )
        symbol = Symbol(lows=lows, highs=highs)
        if draft.near is not None:
            error = Symbol(lows=gap[:1], highs=gap[1:], noise=True)
            slack = self.space.declare(error) if any(draft.gap) else NOTHING
            symbol = replace(symbol, meaning=self.composed(draft.near, known) + slack)
        return self.space.declare(symbol)
