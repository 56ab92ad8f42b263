"""Runs a family on symbols. A loop is replaced by its invariant, once that is proved by
induction."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import NamedTuple

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.cells import Scope, leaves, read_value
from verify.kernel.families.family import Block, Lipschitz, Loop, Oracle, Unit, Use, slots
from verify.kernel.families.invariant import ENTRY, Coordinate, Invariant
from verify.kernel.families.slopes import check_slopes, with_slopes
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.families.teeth import Orbit, Tooth, follow, tooth_of
from verify.kernel.formula import ZERO
from verify.kernel.parser import parse_formula

MOST_UNROLLED = 256
OTHER = "other_"  # before the names of the state of a loop that runs beside


@dataclass(frozen=True)
class Run:
    """`scope` holds the parameters and the indices. `invariant` gives that of a loop, if it has
    one; without one, the loop must have a fixed count, and is unrolled."""

    space: Space
    scope: Scope
    invariant: Callable[[Visit], Invariant | None]
    path: str = ""
    outline: dict[str, None] = field(default_factory=dict)
    visits: dict[str, tuple[Visit, list[Sum]]] = field(default_factory=dict)  # with their results

    def require(self, f: Sum, failure: str) -> None:
        self.space.require(f, failure)

    def block(self, block: Block, arguments: Sequence[Sum]) -> list[Sum]:
        space, values = self.space, {**self.scope, **dict(zip(block.inputs, arguments))}
        for line in block.lines:
            given = tuple(space.formula(each, values) for each in line.arguments)
            if isinstance(line, Unit):
                own = dict(zip(slots(len(given)), given))
                values[line.name] = space.formula(line.activation, {**self.scope, **own})
                continue
            values |= dict(zip(line.names, self.below(line.names[0]).use(line, given)))
        return [space.formula(each, values) for each in block.outputs]

    def below(self, name: str) -> Run:
        return replace(self, path=f"{self.path}/{name}".lstrip("/"))

    def use(self, line: Use, given: Sequence[Sum]) -> list[Sum]:
        """Equal lines at equal arguments have the same symbols as outputs."""
        atoms, bare = self.space.atoms, replace(line, names=(), arguments=())
        visit = Visit(self, line, given) if isinstance(line, Loop) else None
        what = bare if visit is None else (visit.loop.body, visit.loop.index, visit.count)
        key = what, *given, *self.scope.items()
        if (key, 0) not in atoms:
            if visit is not None:
                self.visits[self.path] = visit, (outputs := visit.result())
            elif isinstance(line, Oracle):
                outputs = self._oracle(line, given)
            else:
                outputs = self.block(line.body, given)
            atoms.update(((key, i), value) for i, value in enumerate(outputs))
        return [atoms[key, i] for i in range(len(line.names))]

    def _oracle(self, oracle: Oracle, arguments: Sequence[Sum]) -> list[Sum]:
        space = self.space
        for name, x, ends in zip(oracle.body.inputs, arguments, oracle.box):
            for end, sign, word in zip(ends, (1, -1), ("least", "most")):
                if end is not None:
                    failure = (
                        f"{name} is not shown to be at {word} {end} where {oracle.label} is used"
                    )
                    self.require((x - space.formula(end, self.scope)) * sign, failure)
        within = space.formula(oracle.within, self.scope)
        self.require(within, f"the distance {oracle.within} may be negative")
        if isinstance(oracle, Lipschitz):
            return [self._beside_earlier_values(oracle, arguments, within)]
        error = Symbol(lows=closed(-within), highs=closed(within), noise=True)
        meanings = [ideal + space.declare(error) for ideal in self.block(oracle.body, arguments)]
        return [space.declare(Symbol(meaning=meaning)) for meaning in meanings]

    def _beside_earlier_values(self, oracle: Lipschitz, point: Sequence[Sum], most: Sum) -> Sum:
        """f(b) = f(a) + the sum of slope * (b - a) over the axes, for a point a at which f was
        read before: if there is one, a point with the same ideal."""
        space, bare = self.space, replace(oracle, names=(), arguments=())
        if oracle.body.lines or oracle.body.outputs != (ZERO,):
            raise Inapplicable("an any_function has one output, and is known by its slopes alone")
        # One that a step makes for itself may differ from step to step. One read outside does not.
        scope, readings = frozenset(self.scope.items()), space.readings.get(bare, ())
        earlier, value = [(at, known) for outer, at, known in readings if outer <= scope], Symbol()
        alike = (
            each
            for each in earlier
            if not any(space.parts(b - a).ideal for a, b in zip(each[0], point))
        )
        for other, known in islice(chain(alike, earlier), 1):
            slope = Symbol(lows=closed(-most), highs=closed(most))
            rise = Sum.total(space.declare(slope) * (b - a) for a, b in zip(other, point))
            value = Symbol(meaning=known + rise)
        result = space.declare(value)
        space.readings = {**space.readings, bare: (*readings, (scope, point, result))}
        return result


class Stage(NamedTuple):
    """The state after some steps. `scope` has what an invariant may name, but for its
    coordinates."""

    run: Run
    scope: Scope
    coordinates: dict[str, Sum]
    state: list[Sum]


class Visit:
    """One loop, at given arguments."""

    def __init__(self, run: Run, loop: Loop, arguments: Sequence[Sum]) -> None:
        self.run, self.loop, self.names, size = run, loop, loop.state, len(loop.names)
        self.entry = list(arguments[:size])
        self.carried = dict(zip(loop.body.inputs[size:], arguments[size:]))
        self.count = run.space.formula(loop.count, run.scope)
        self._done = NOTHING  # steps that were made before the entry
        self._other: tuple[Visit, list[Sum]] | None = None

    def within(self, run: Run) -> Visit:
        twin = copy(self)
        twin.run = run
        return twin

    def after(self, steps: str) -> Visit:
        """The rest of the loop, once so many steps have been made as a loop of their own."""
        run, rest = self.run, copy(self)
        first = replace(self.loop, count=parse_formula(steps, run.scope))
        rest.entry = run.below("before").use(first, [*self.entry, *self.carried.values()])
        rest._done = run.space.formula(first.count, run.scope)
        rest.count = self.count - rest._done
        run.require(rest.count, f"the loop may have fewer than {steps} steps")
        return rest

    def beside(self, path: str) -> Visit:
        """With the state of an earlier loop, which has as many steps, as more of its own."""
        run, pair = self.run, copy(self)
        pair._other = other = run.visits.get(path)
        if other is None or other[0].run.space is not run.space or other[0].run.scope != run.scope:
            raise Rejected(f"no loop {path} has been run before")
        if not run.space.vanishes(other[0].count - self.count):
            raise Rejected(f"the loop {path} is not shown to have as many steps")
        pair.names = (*self.names, *(OTHER + name for name in other[0].names))
        pair.entry = [*self.entry, *other[0].entry]
        return pair

    def step(self, run: Run, state: Sequence[Sum], index: Sum) -> list[Sum]:
        size, scope = len(self.loop.names), {**run.scope, self.loop.index: self._done + index}
        own = replace(run, scope=scope).block(
            self.loop.body, [*state[:size], *self.carried.values()]
        )
        if self._other is None:
            return own
        return own + self._other[0].step(run.below("beside"), state[size:], index)

    def result(self) -> list[Sum]:
        run, space = self.run, self.run.space
        if not space.is_whole(self.count):
            raise Rejected(f"the count {self.loop.count} is not shown to be a whole number")
        run.require(self.count, f"the count {self.loop.count} may be negative")
        if (invariant := run.invariant(self)) is None:
            return self._unrolled()
        visit = self if invariant.after is None else self.after(invariant.after)
        if invariant.after is not None and not invariant.coordinates and visit.count == UNITY:
            return visit._unrolled()
        visit = visit if invariant.beside is None else visit.beside(invariant.beside)
        return visit._by_induction(invariant)[: len(self.entry)]

    def _unrolled(self) -> list[Sum]:
        run = self.run
        if (count := self.count.constant) is None or count > MOST_UNROLLED:
            raise Rejected(f"the loop {run.path} has no invariant")
        state = self.entry
        for index in range(1, int(count) + 1):
            state = self.step(replace(run, path=f"{run.path}[{index}]"), state, Sum.of(index))
        return state

    def _by_induction(self, invariant: Invariant) -> list[Sum]:
        run, coordinates, teeth = self.run, invariant.coordinates, self._check(invariant)
        lines = (line for each in coordinates for line in each.lines())
        run.outline["\n  ".join([f"invariant of the loop over {self.loop.index}", *lines])] = None
        run.require(steps := self.count - int(invariant.last), "the loop may have no step")
        scope = self._scope(self._entry(run.space, coordinates), steps)
        ends = [] if self._other is None or invariant.last else self._other[1]
        state = self._stage(run, coordinates, scope, teeth, ends).state
        return self.step(run, state, self.count) if invariant.last else state

    def _values(
        self, space: Space, coordinates: Sequence[Coordinate], state: Sequence[Sum], index: Sum
    ) -> dict[str, Sum]:
        scope = {**self.run.scope, self.loop.index: index, **dict(zip(self.names, state))}
        return {each.name: read_value(space, each.of, scope) for each in coordinates}

    def _scope(self, entry: Mapping[str, Sum], index: Sum) -> Scope:
        """The first value t_0 of a coordinate t hides a parameter or an input of that name."""
        known = {**self.run.scope, **self.carried, self.loop.index: index}
        firsts = {name + ENTRY: value for name, value in entry.items()}
        if not known.keys().isdisjoint(entry) or self.loop.index in firsts:
            raise Rejected("a coordinate has the name of a parameter or of another input")
        return known | firsts

    def _entry(self, space: Space, coordinates: Sequence[Coordinate]) -> dict[str, Sum]:
        return self._values(space, coordinates, self.entry, NOTHING)

    def require(self, stage: Stage, coordinates: Sequence[Coordinate], what: str) -> None:
        """That the invariant holds of `stage.state`."""
        run, space, scope = stage.run, stage.run.space, dict(stage.scope)
        for each, value in zip(coordinates, stage.coordinates.values()):
            for ends, sign, relation in ((each.lows, 1, ">="), (each.highs, -1, "<=")):
                for end in ends:
                    margin = (value - read_value(space, end, scope)) * sign
                    if not space.holds_by_ranges(margin):
                        run.require(
                            margin, f"{what} fails: {each.of} {relation} {end} does not follow"
                        )
            if each.near is not None:
                gap = value - read_value(space, each.near, scope)
                for end, sign in zip(each.gap, (1, -1)):
                    margin = (gap - read_value(space, end, scope)) * sign
                    run.require(margin, f"{what} fails: {each.closeness} does not follow")
            scope[each.name] = value

    def _stage(
        self,
        run: Run,
        coordinates: Sequence[Coordinate],
        known: Scope,
        teeth: Mapping[str, Tooth],
        ends: Sequence[Sum] = (),
    ) -> Stage:
        """A state of which only the invariant is known, and the `ends` of the loop beside it."""
        space, index, values = run.space, known[self.loop.index], dict[str, Sum]()
        state = [space.declare(Symbol()) for _ in self.entry[len(ends) :]]
        unknown = [name for each in state for name in each.names]
        state += ends
        for each in coordinates:
            form = self._values(space, [each], state, index)[each.name]
            if ends and space.sources(form).isdisjoint(unknown):
                values[each.name] = form
                continue
            symbol = with_slopes(space, each, known, each.symbol(space, {**known, **values}))
            if each.name in teeth and each.near is None:
                orbit = Orbit(teeth[each.name], known[each.name + ENTRY], index)
                values[each.name] = _end_of(space, orbit, symbol)
            else:
                values[each.name] = space.declare(symbol, each.name)
            if name := next((name for name in unknown if name in form.names), None):
                if len(coefficients := form.coefficients(name)) != 2:
                    raise Rejected(f"{each.of} is not linear in the state")
                solved = (values[each.name] - coefficients[0]) * space.inverse(coefficients[1])
                state = [x.replaced(name, solved) for x in state]
        return Stage(run, known, values, state)

    def before_step(self, coordinates: Sequence[Coordinate]) -> Stage:
        """Each entry value has a symbol of its own here, so that it is looked into only if need
        be."""
        space = self.run.space.copy()
        steps = Symbol(lows=closed(0), highs=closed(self.count - 1), fixed=True, whole=True)
        index = space.declare(steps, self.loop.index)
        entry = {
            name: x if space.is_fixed(x) else space.declare(Symbol(lows=closed(x), highs=closed(x)))
            for name, x in self._entry(space, coordinates).items()
        }
        return self._stage(
            replace(self.run, space=space), coordinates, self._scope(entry, index), {}
        )

    def after_step(self, before: Stage, coordinates: Sequence[Coordinate], cell: Space) -> Stage:
        run, index = replace(before.run, space=cell), before.scope[self.loop.index] + 1
        state = self.step(run, before.state, index)
        values = self._values(cell, coordinates, state, index)
        return Stage(run, {**before.scope, self.loop.index: index}, values, state)

    def splits(self, before: Stage) -> tuple[Scope, Scope]:
        """What the cells of a step may split, and what their points may name."""
        names = {k: x for k, x in self.carried.items() if x.names and x == Sum.symbol(min(x.names))}
        names |= {**before.coordinates, self.loop.index: before.scope[self.loop.index]}
        return names, {**before.scope, **names}

    def check_base(self, coordinates: Sequence[Coordinate]) -> None:
        entry = self._entry(self.run.space, coordinates)
        start = Stage(self.run, self._scope(entry, NOTHING), entry, list(self.entry))
        self.require(start, coordinates, "the base")
        if any(each.slopes is not None for each in coordinates):
            if self._other or not self.run.space.is_fixed(*self.carried.values()):
                raise Rejected("slopes are for a loop that reads its state alone")
            check_slopes(self.run.space, coordinates, None, (start.scope, entry))

    def check_step(self, before: Stage, coordinates: Sequence[Coordinate], cell: Space) -> None:
        what = f"the step from {self.loop.index} to {self.loop.index} + 1"
        self.require(after := self.after_step(before, coordinates, cell), coordinates, what)
        if any(each.slopes is not None for each in coordinates):
            check_slopes(cell, coordinates, before[1:3], after[1:3])

    def _check(self, invariant: Invariant) -> dict[str, Tooth]:
        """Proves the invariant. Returns the coordinates whose next value is a tooth of their
        own."""
        coordinates = invariant.coordinates
        self.check_base(coordinates)
        before = self.before_step(coordinates)
        for cell in leaves(before.run.space, invariant.cells, *self.splits(before)):
            self.check_step(before, coordinates, cell)
        if self._other or any(isinstance(line, Loop | Oracle) for line in self.loop.body.uses()):
            return {}
        space, teeth = before.run.space, {}
        images = self.after_step(before, coordinates, space).coordinates
        for own, value in before.coordinates.items():
            (name,) = value.names
            low, high = (
                [end.value.constant for end in ends if end.value.constant is not None]
                for ends in (space.symbols[name].lows, space.symbols[name].highs)
            )
            if low and high and (tooth := tooth_of(space, images[own], name, low[0], high[0])):
                teeth[own] = tooth
        return teeth


def _end_of(space: Space, orbit: Orbit, symbol: Symbol) -> Sum:
    """Equal orbits end in one symbol."""
    rest = follow(space, orbit)
    if isinstance(rest, Sum):
        return rest
    if rest not in space.atoms:
        end = replace(symbol, noise=True, whole=rest.ends_whole, origin=rest)
        space.atoms[rest] = space.declare(end)
    return space.atoms[rest]
