"""Runs a family on symbols. A loop is replaced by its invariant, once that is proved by induction."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from verify.kernel.errors import Rejected
from verify.kernel.families.cells import Scope, leaves, read_value
from verify.kernel.families.family import Block, Loop, Oracle, Unit, slots
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.families.teeth import Orbit, Tooth, follow, tooth_of
from verify.kernel.fields import Json, fields, items, text

ENTRY = "_0"  # after a coordinate's name: its value before the first step
MOST_UNROLLED = 256


class Coordinate(NamedTuple):
    """A linear form `of` the state after k steps, at least each of `lows` and at most each of
    `highs`. If it is `near` a formula, it exceeds that by between the two ends of `gap`."""

    name: str
    of: str
    lows: Sequence[str] = ()
    highs: Sequence[str] = ()
    near: str | None = None
    gap: Sequence[str] = ("0", "0")

    def written(self) -> Json:
        defaults = self._field_defaults
        pairs = ((k, tuple(v) if isinstance(v, list) else v) for k, v in self._asdict().items())
        return {k: list(v) if isinstance(v, tuple) else v for k, v in pairs if v != defaults.get(k)}

    def __str__(self) -> str:
        facts = [*(f">= {end}" for end in self.lows), *(f"<= {end}" for end in self.highs)]
        if self.near is not None:
            slack = "" if tuple(self.gap) == ("0", "0") else f" + [{', '.join(self.gap)}]"
            facts.insert(0, f"= {self.near}{slack}")
        named = self.name if self.name == self.of else f"{self.name} := {self.of}"
        return f"{named} {', '.join(facts)}".rstrip()


class Invariant(NamedTuple):
    coordinates: Sequence[Coordinate]
    cells: object = None  # on which one step is checked

    def written(self) -> Json:
        return {"coordinates": [each.written() for each in self.coordinates], "cells": self.cells}


def read_invariant(document: object) -> Invariant:
    top, coordinates = fields(document, "invariant", "coordinates cells"), []
    for entry in items(top["coordinates"], "coordinates"):
        given = fields(entry, "coordinate", "name of", "lows highs near gap")
        lists = {
            key: [text(each, key) for each in items(value, key, 2 if key == "gap" else None)]
            for key, value in given.items()
            if key in ("lows", "highs", "gap")
        }
        texts = {key: text(value, key) for key, value in given.items() if key not in lists}
        coordinates.append(Coordinate(**texts, **lists))  # type: ignore[arg-type]
    if len({name + end for name, *_ in coordinates for end in ("", ENTRY)}) < 2 * len(coordinates):
        raise Rejected("the coordinates of an invariant need different names")
    return Invariant(coordinates, top["cells"])


@dataclass(frozen=True)
class Run:
    """`scope` holds the parameters and the indices. `invariant` gives that of a loop, if it has one;
    without one, the loop must have a fixed count, and is unrolled."""

    space: Space
    scope: Scope
    invariant: Callable[[Visit], Invariant | None]
    path: str = ""
    outline: dict[str, None] = field(default_factory=dict)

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
            inner = replace(self, path=f"{self.path}/{line.names[0]}".lstrip("/"))
            key = replace(line, names=(), arguments=()), given, *self.scope.items()
            if (key, 0) not in space.atoms:
                if isinstance(line, Loop):
                    outputs = Visit(inner, line, given).result()
                elif isinstance(line, Oracle):
                    outputs = inner._oracle(line, given)
                else:
                    outputs = inner.block(line.body, given)
                space.atoms.update(((key, i), value) for i, value in enumerate(outputs))
            values |= {name: space.atoms[key, i] for i, name in enumerate(line.names)}
        return [space.formula(each, values) for each in block.outputs]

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
        error = Symbol(lows=closed(-within), highs=closed(within), noise=True)
        meanings = [ideal + space.declare(error) for ideal in self.block(oracle.body, arguments)]
        return [space.declare(Symbol(meaning=meaning)) for meaning in meanings]


class Stage(NamedTuple):
    """The state after `index` steps, of which only the invariant is known."""

    run: Run
    index: Sum
    coordinates: dict[str, Sum]
    state: list[Sum]


class Visit:
    """One loop, at given arguments."""

    def __init__(self, run: Run, loop: Loop, arguments: Sequence[Sum]) -> None:
        self.run, self.loop = run, loop
        self.entry, self.carried = arguments[: len(loop.names)], arguments[len(loop.names) :]
        self.count = run.space.formula(loop.count, run.scope)

    def within(self, run: Run) -> Visit:
        return Visit(run, self.loop, [*self.entry, *self.carried])

    def step(self, run: Run, state: Sequence[Sum], index: Sum) -> list[Sum]:
        inner = replace(run, scope={**run.scope, self.loop.index: index})
        return inner.block(self.loop.body, [*state, *self.carried])

    def result(self) -> list[Sum]:
        run, space = self.run, self.run.space
        if not space.is_whole(self.count):
            raise Rejected(f"the count {self.loop.count} is not shown to be a whole number")
        run.require(self.count, f"the count {self.loop.count} may be negative")
        if (invariant := run.invariant(self)) is not None:
            teeth = self.check(invariant)
            lines = [f"invariant of the loop over {self.loop.index}, by induction"]
            run.outline["\n  ".join([*lines, *map(str, invariant.coordinates)])] = None
            return self.stage(run, invariant.coordinates, self.count, teeth).state
        if (count := self.count.constant) is None or count > MOST_UNROLLED:
            raise Rejected(f"the loop {run.path} has no invariant")
        state = list(self.entry)
        for index in range(1, int(count) + 1):
            state = self.step(replace(run, path=f"{run.path}[{index}]"), state, Sum.of(index))
        return state

    def values(
        self, space: Space, coordinates: Sequence[Coordinate], state: Sequence[Sum], index: Sum
    ) -> dict[str, Sum]:
        scope = {**self.run.scope, self.loop.index: index, **dict(zip(self.loop.state, state))}
        return {each.name: read_value(space, each.of, scope) for each in coordinates}

    def scope_at(
        self, space: Space, coordinates: Sequence[Coordinate], index: Sum
    ) -> dict[str, Sum]:
        """What an invariant may name, besides its coordinates."""
        entry = self.values(space, coordinates, self.entry, NOTHING)
        carried = zip(self.loop.body.inputs[len(self.entry) :], self.carried)
        known = {**self.run.scope, **dict(carried), self.loop.index: index}
        if not known.keys().isdisjoint(entry):
            raise Rejected("a coordinate has the name of a parameter or of another input")
        return {**{name + ENTRY: value for name, value in entry.items()}, **known}

    def require(self, stage: Stage, coordinates: Sequence[Coordinate], what: str) -> None:
        """That the invariant holds of `stage.state`."""
        run, space = stage.run, stage.run.space
        scope = self.scope_at(space, coordinates, stage.index)
        for each, value in zip(coordinates, stage.coordinates.values()):
            facts = [(value, end, 1) for end in each.lows] + [
                (value, end, -1) for end in each.highs
            ]
            if each.near is not None:
                gap = value - read_value(space, each.near, scope)
                facts += [(gap, end, sign) for end, sign in zip(each.gap, (1, -1))]
            for f, end, sign in facts:
                subject = each.of if f is value else f"{each.of} - ({each.near})"
                failure = (
                    f"{what} fails: {subject} {'>=' if sign > 0 else '<='} {end} does not follow"
                )
                run.require((f - read_value(space, end, scope)) * sign, failure)
            scope[each.name] = value

    def stage(
        self,
        run: Run,
        coordinates: Sequence[Coordinate],
        index: Sum,
        teeth: Mapping[str, Tooth] | None = None,
    ) -> Stage:
        space = run.space
        scope, values = self.scope_at(space, coordinates, index), {}
        state = [space.declare(Symbol()) for _ in self.entry]
        unknown = [name for each in state for name in each.names]
        for each in coordinates:
            lows, highs = (
                closed(*(read_value(space, e, scope) for e in ends)) for ends in each[2:4]
            )
            symbol = Symbol(lows=lows, highs=highs)
            if each.near is not None:
                low, high = (read_value(space, end, scope) for end in each.gap)
                error = Symbol(lows=closed(low), highs=closed(high), noise=True)
                near = read_value(space, each.near, scope)
                symbol = replace(
                    symbol, meaning=near + (low if low == high else space.declare(error))
                )
            if teeth and each.name in teeth and each.near is None:
                value = _end_of(
                    space, Orbit(teeth[each.name], scope[each.name + ENTRY], index), symbol
                )
            else:
                value = space.declare(symbol, each.name)
            scope[each.name] = values[each.name] = value
            form = self.values(space, [each], state, index)[each.name]
            if name := next((name for name in unknown if name in form.names), None):
                if len(coefficients := form.coefficients(name)) != 2:
                    raise Rejected(f"{each.of} is not linear in the state")
                solved = (value - coefficients[0]) * space.inverse(coefficients[1])
                state = [x.replaced(name, solved) for x in state]
        return Stage(run, index, values, state)

    def before_step(self, coordinates: Sequence[Coordinate]) -> Stage:
        space = self.run.space.copy()
        steps = Symbol(lows=closed(0), highs=closed(self.count - 1), fixed=True, whole=True)
        return self.stage(
            replace(self.run, space=space), coordinates, space.declare(steps, self.loop.index)
        )

    def after_step(self, before: Stage, coordinates: Sequence[Coordinate], cell: Space) -> Stage:
        run, index = replace(before.run, space=cell), before.index + 1
        state = self.step(run, before.state, index)
        return Stage(run, index, self.values(cell, coordinates, state, index), state)

    def splits(self, before: Stage, coordinates: Sequence[Coordinate]) -> tuple[Scope, Scope]:
        """What the cells of a step may split, and what their points may name."""
        names = {**before.coordinates, self.loop.index: before.index}
        return names, {**self.scope_at(before.run.space, coordinates, before.index), **names}

    def check_base(self, coordinates: Sequence[Coordinate]) -> None:
        values = self.values(self.run.space, coordinates, self.entry, NOTHING)
        self.require(Stage(self.run, NOTHING, values, list(self.entry)), coordinates, "the base")

    def check_step(self, before: Stage, coordinates: Sequence[Coordinate], cell: Space) -> None:
        what = f"the step from {self.loop.index} to {self.loop.index} + 1"
        self.require(self.after_step(before, coordinates, cell), coordinates, what)

    def check(self, invariant: Invariant) -> dict[str, Tooth]:
        """Proves the invariant. Returns the coordinates whose next value is a tooth of their own."""
        coordinates = invariant.coordinates
        self.check_base(coordinates)
        before = self.before_step(coordinates)
        for cell in leaves(before.run.space, invariant.cells, *self.splits(before, coordinates)):
            self.check_step(before, coordinates, cell)
        if any(isinstance(line, Loop | Oracle) for line in self.loop.body.uses()):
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
        space.atoms[rest] = space.declare(replace(symbol, noise=True, origin=rest))
    return space.atoms[rest]
