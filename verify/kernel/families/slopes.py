"""Derivatives of sums, valid almost everywhere for a continuous family."""

from verify.kernel.errors import Inapplicable
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.families.teeth import Orbit
from verify.kernel.functions import FUNCTIONS
from verify.kernel.parser import parse_formula


class Direction:
    """Of the slope of an orbit's end: a symbol in [-1, 1], by which the steepest one is scaled."""

    def __init__(self, orbit: Orbit) -> None:
        self.orbit = orbit


class Slopes:
    """Along the input `name`, with the other `inputs` held fixed."""

    def __init__(self, space: Space, name: str, inputs: set[str]) -> None:
        self._space = space
        self._known = dict.fromkeys(inputs, NOTHING) | {name: UNITY}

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

    def _chain(self, value: Sum, symbol: Symbol) -> Sum:
        space, orbit = self._space, symbol.origin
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
