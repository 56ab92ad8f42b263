"""Derivatives of sums, valid almost everywhere for a continuous family."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from verify.kernel.errors import Inapplicable
from verify.kernel.families.cells import Scope, read_value
from verify.kernel.families.invariant import ENTRY, Coordinate
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import End, Symbol, closed
from verify.kernel.families.teeth import Orbit
from verify.kernel.functions import FUNCTIONS
from verify.kernel.parser import parse_formula


class Direction:
    """Of the slope of an orbit's end: a symbol in [-1, 1], by which the steepest one is scaled."""

    def __init__(self, orbit: Orbit) -> None:
        self.orbit = orbit


class Sensitivity(NamedTuple):
    """The rate of change of a value is the sum of that of each entry times a number between
    ends."""

    parts: tuple[tuple[Sum, tuple[End, ...]], ...]


class Slopes:
    """Where the `known` symbols change at the given rates."""

    def __init__(self, space: Space, known: Mapping[str, Sum], *, is_path: bool = False) -> None:
        """Rates that are not those of a real path must all be written in one way."""
        self._space, self._known, self._is_path = space, dict(known), is_path

    @staticmethod
    def along(space: Space, name: str, inputs: Iterable[str]) -> Slopes:
        return Slopes(space, dict.fromkeys(inputs, NOTHING) | {name: UNITY}, is_path=True)

    def of(self, f: Sum) -> Sum:
        space = self._space
        space.tick()
        names = sorted(filter(space.varies, f.names))
        return space.reduced(
            Sum.total(f.derivative(name) * self._of_symbol(name) for name in names)
        )

    def _of_symbol(self, name: str) -> Sum:
        if name not in self._known:
            self._known[name] = self._chain(Sum.symbol(name), self._space.symbols[name])
        return self._known[name]

    def _factor(self, key: object, symbol: Symbol) -> Sum:
        atoms = self._space.atoms
        if ("slope", key) not in atoms:
            atoms["slope", key] = self._space.declare(symbol)
        return atoms["slope", key]

    def _of_state(self, symbol: Symbol, known: Sensitivity) -> Sum:
        space = self._space
        rate = Sum.total(_between(space, ends) * self.of(entry) for entry, ends in known.parts)
        if symbol.meaning is not None:
            with suppress(Inapplicable):  # each of the two may give the better bound
                meaning = self.of(symbol.meaning)
                both = Symbol(lows=closed(rate), highs=closed(rate), meaning=meaning)
                return space.declare(both) if self._is_path else meaning
        return rate

    def _chain(self, value: Sum, symbol: Symbol) -> Sum:
        space, orbit = self._space, symbol.origin
        if isinstance(orbit, Sensitivity):
            return self._of_state(symbol, orbit)
        if symbol.meaning is not None:
            return self.of(symbol.meaning)
        if isinstance(orbit, Orbit):
            signed = Symbol(lows=closed(-1), highs=closed(1), noise=True, origin=Direction(orbit))
            steepest = space.power(Sum.of(orbit.steepest), orbit.steps)
            return self._factor(value, signed) * steepest * self.of(orbit.start)
        if symbol.op == "/":
            return -value * value * self.of(symbol.arguments[1])
        if symbol.op == "relu":
            space.doubt(symbol.arguments[0])
            outer = self._factor(value, Symbol(lows=closed(0), highs=closed(1)))
        elif (entry := FUNCTIONS.get(symbol.op)) and entry.derivative and not entry.jumps:
            values = {"z": symbol.arguments[0], "y": value}
            outer = space.formula(parse_formula(entry.derivative, values), values)
        else:
            raise Inapplicable("the slope of a loop or an any_network is not known")
        return outer * self.of(symbol.arguments[0])


def _between(space: Space, ends: Sequence[End]) -> Sum:
    low, high = ends
    return low.value if low == high else space.declare(Symbol(lows=(low,), highs=(high,)))


def _ends(space: Space, coordinate: Coordinate, entry: str, scope: Scope) -> tuple[End, ...]:
    written = (coordinate.slopes or {}).get(entry, ("0", "0"))
    ends = [read_value(space, end, scope) for end in written]
    if not space.is_fixed(*ends):
        raise Inapplicable("the ends of a slope are formulas in the parameters and the index")
    return closed(*ends)


def with_slopes(space: Space, coordinate: Coordinate, scope: Scope, symbol: Symbol) -> Symbol:
    if coordinate.slopes is None:
        return symbol
    parts = ((scope[x + ENTRY], _ends(space, coordinate, x, scope)) for x in coordinate.slopes)
    return replace(symbol, origin=Sensitivity(tuple(parts)))


def check_slopes(
    space: Space,
    coordinates: Sequence[Coordinate],
    before: tuple[Scope, Scope] | None,
    after: tuple[Scope, Scope],
) -> None:
    """Each of the two is a scope and the coordinates. A step's derivative is linear in the rates of
    the coordinates, so the entries are followed one at a time."""
    known = [each for each in coordinates if each.slopes is not None]
    for entry in coordinates:
        if before is None:
            rates = [Sum.of(each is entry) for each in known]
        else:
            given = {
                name: _between(space, _ends(space, each, entry.name, before[0]))
                for each in known
                for name in before[1][each.name].names
            }
            rates = [Slopes(space, given).of(after[1][each.name]) for each in known]
        for each, rate in zip(known, rates):
            for end, sign in zip(_ends(space, each, entry.name, after[0]), (1, -1)):
                space.require(
                    (rate - end.value) * sign, f"the slope of {each.name} does not follow"
                )
