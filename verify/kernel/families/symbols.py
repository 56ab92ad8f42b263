"""Symbols, each between ends that are sums in earlier ones. Together they describe a set of
points."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from gmpy2 import mpq

from verify.kernel.balls import RATIONALS
from verify.kernel.errors import Rejected
from verify.kernel.families.sums import Factor, Sum
from verify.kernel.formula import ZERO, Formula, Variable, call

Tick = Callable[[], None]


class End(NamedTuple):
    value: Sum
    open: bool = False


def closed(*values: Sum | mpq | int | None) -> tuple[End, ...]:
    return tuple(End(Sum.of(value)) for value in values if value is not None)


@dataclass(frozen=True, kw_only=True)
class Symbol:
    """A real number that is at least each of `lows` and at most each of `highs`.

    fixed: it depends on the parameters alone. noise: it is the error of some part.
    meaning: a sum that it equals, in earlier symbols. op: the function that it is of `arguments`.
    """

    lows: tuple[End, ...] = ()
    highs: tuple[End, ...] = ()
    fixed: bool = False
    whole: bool = False
    noise: bool = False
    meaning: Sum | None = None
    op: str = ""
    arguments: tuple[Sum, ...] = ()
    origin: object = None  # the orbit that it ends, or whose slope it signs
    rank: tuple[int, ...] = ()

    @property
    def sums(self) -> list[Sum]:
        meaning = () if self.meaning is None else (self.meaning,)
        return [*(end.value for end in (*self.lows, *self.highs)), *self.arguments, *meaning]


@dataclass
class Notes:
    """What all the parts of one proof share. The kernel never reads `doubts`: they are sums whose
    sign would have helped, each with its space, from which the search learns where to split."""

    trusts: set[str] = field(default_factory=lambda: {RATIONALS})
    doubts: list[tuple[Any, Sum]] = field(default_factory=list)


class Symbols:
    def __init__(self, tick: Tick) -> None:
        self.tick, self.notes = tick, Notes()
        self.symbols: dict[str, Symbol] = {}
        self.atoms: dict[object, Sum] = {}  # by what they are of, so that each is made once
        # Of each any_function: the scope in which it was read, the point and the value.
        self.readings: Mapping[object, Sequence[tuple[frozenset[object], Sequence[Sum], Sum]]] = {}
        self._known: dict[object, Any] = {}

    def copy(self) -> Self:
        twin = copy(self)
        twin.symbols, twin.atoms, twin._known = dict(self.symbols), dict(self.atoms), {}
        return twin

    def doubt(self, *sums: Sum) -> None:
        self.notes.doubts += [(self, each) for each in sums]

    def declare(self, symbol: Symbol, name: str = "") -> Sum:
        """A function comes right after the last symbol that it reads, anything else at the end."""
        serial, read = len(self.symbols), self.names_in(symbol.sums)
        while not name or name in self.symbols:
            name += f"#{serial}"
        rank: tuple[int, ...] = (int(not symbol.fixed), serial)
        if symbol.op:
            rank = (*max((self.symbols[each].rank for each in read), default=(0, -1)), serial)
        if symbol.fixed != (rank[0] == 0) or any(self.symbols[n].rank > rank for n in read):
            raise Rejected("the range of a parameter may depend on earlier parameters only")
        self.symbols[name] = replace(symbol, rank=rank)
        return Sum.symbol(name)

    def restricted(self, name: str, *, low: End | None = None, high: End | None = None) -> Self:
        """The points that also respect these ends."""
        symbol, twin = self.symbols[name], self.copy()
        read = self.names_in(end.value for end in (low, high) if end is not None)
        if any(self.symbols[each].rank >= symbol.rank for each in read):
            raise Rejected(f"{name} can be split only at a formula in what comes before it")

        def with_end(new: End | None, old: tuple[End, ...], sign: int) -> tuple[End, ...]:
            if new is None:
                return old
            slack = (((new.value - end.value) * sign).constant for end in old)
            return new, *(end for end, gap in zip(old, slack) if gap is None or gap <= 0)

        lows, highs = with_end(low, symbol.lows, 1), with_end(high, symbol.highs, -1)
        twin.symbols[name] = replace(symbol, lows=lows, highs=highs)
        return twin._with_argument(symbol.arguments[0], low, high) if symbol.op == "floor" else twin

    def _with_argument(self, z: Sum, low: End | None, high: End | None) -> Self:
        """low <= floor(z) <= high gives low <= z < high + 1."""
        name = self.latest(z.names) if z.names else ""
        slope = z.terms.get(((name, 1, 1),))
        if slope is None or name in (rest := z - Sum.symbol(name) * slope).names:
            return self
        ends = [
            None
            if end is None or end.value.names
            else End((end.value + more - rest) * (1 / slope), bool(more))
            for end, more in ((low, 0), (high, 1))
        ]
        low, high = ends if slope > 0 else ends[::-1]
        return self.restricted(name, low=low, high=high)

    @staticmethod
    def names_in(sums: Iterable[Sum]) -> set[str]:
        return {name for each in sums for name in each.names}

    def latest(self, names: Iterable[str]) -> str:
        return max(names, key=lambda name: self.symbols[name].rank)

    def varies(self, name: str) -> bool:
        return not self.symbols[name].fixed

    def is_fixed(self, *sums: Sum) -> bool:
        return not any(map(self.varies, self.names_in(sums)))

    def sources(self, *sums: Sum) -> set[str]:
        """The symbols in `sums`, and those that the functions among them read."""
        found, waiting = set(), list(self.names_in(sums))
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self.names_in(self.symbols[name].arguments)
        return found

    def pinned(self, value: Sum) -> Sum:
        """For a symbol whose range is one point, that point."""
        for name in value.names:
            symbol = self.symbols[name]
            for end in symbol.lows:
                if value == Sum.symbol(name) and end.value in [e.value for e in symbol.highs]:
                    return self.pinned(end.value)
        return value

    def formula_of(self, value: Sum) -> Formula:
        def factor(name: str, power: int, base: mpq | int) -> Iterable[Formula]:
            symbol = self.symbols[name]
            arguments = [self.formula_of(each) for each in symbol.arguments]
            x = call(symbol.op, *arguments) if symbol.op else Variable(name)
            if power:
                yield x if power == 1 else call("^", x, mpq(power))
            if base != 1:
                yield (
                    call("^", mpq(base), x)
                    if base > 1
                    else call("^", 1 / mpq(base), call("neg", x))
                )

        def place(each: Factor) -> tuple[object, ...]:
            return self.symbols[each[0]].rank, each[1:]

        terms: list[Formula] = []
        ordered = [(sorted(term, key=place), c) for term, c in value.terms.items()]
        for term, c in sorted(ordered, key=lambda t: (t[1] < 0, not t[0], list(map(place, t[0])))):
            factors: Sequence[Formula] = [f for each in term for f in factor(*each)]
            factors = factors if factors and abs(c) == 1 else [abs(c), *factors]
            product = factors[0] if len(factors) == 1 else call("*", *factors)
            terms.append(product if c > 0 else call("neg", product))
        return call("+", *terms) if len(terms) > 1 else next(iter(terms), ZERO)
