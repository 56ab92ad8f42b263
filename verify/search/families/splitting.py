"""Grows a tree of splits until a check passes on every leaf, led by the signs that were in
doubt."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.cells import Scope, split
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Sum
from verify.kernel.fields import Json
from verify.kernel.formula import Variable, substitute
from verify.search.families.samples import Values

_DEEPEST, _SHARPENINGS = 90, 3
Doubts = Sequence[tuple[Space, Sum]]


@dataclass
class Effort:
    """How many more splits may be made, and how often a real range may be halved on one path."""

    splits: int
    halvings: int
    suspects: list[Values] = field(default_factory=list)  # where a needed inequality is false
    failure: str = ""  # the first, to be told if time runs out
    rescaled: set[object] = field(default_factory=set)  # the cases in which rescaling has failed


def written(space: Space, value: Sum, scope: Scope) -> str:
    """In the names that `scope` has for the symbols."""
    names = {
        min(v.names): Variable(k)
        for k, v in scope.items()
        if v.names and v == Sum.symbol(min(v.names))
    }
    if unknown := {n for n in space.sources(value) if not space.symbols[n].op} - names.keys():
        raise Inapplicable(f"{min(unknown)} has no name here")
    return str(substitute(space.formula_of(value), names))


def roots(space: Space, f: Sum, names: set[str]) -> Iterator[tuple[str, Sum, int]]:
    """Where f changes its sign in its last symbol, with the sign after that. Before it come the
    points at which that place leaves the range of the symbol."""
    if not f.names or space.sign(f, strict=True) or (name := space.latest(f.names)) not in names:
        return
    symbol, x = space.symbols[name], Sum.symbol(name)
    with suppress(Rejected):
        coefficients = (f * x ** -min(0, min(f.factors_of(name))[0])).coefficients(name)
        while not coefficients[0] and len(coefficients) > 2:
            del coefficients[0]
        if len(coefficients) != 2:
            return
        if not (sign := space.sign(coefficients[1], strict=True)):
            yield from (
                each
                for each in roots(space, coefficients[1], names)
                if not space.sign(coefficients[1])
            )
            return
        root = -coefficients[0] * space.inverse(coefficients[1])
        margins = [*(root - e.value for e in symbol.lows), *(e.value - root for e in symbol.highs)]
        if any(root == end.value and end.open for end in (*symbol.lows, *symbol.highs)):
            return
        for margin in margins:
            if not space.sign(margin):
                space.doubt(margin)
                yield from roots(space, margin, names)
        if not any(space.holds(-margin, strict=True) for margin in margins) and not space.vanishes(
            x - root
        ):
            yield name, root, sign


class Splitter:
    """`names` may be split, at formulas in `scope`."""

    def __init__(self, names: Scope, scope: Scope, effort: Effort) -> None:
        self.names, self.scope, self.effort = names, scope, effort

    @property
    def _own(self) -> dict[str, str]:
        return {name: key for key, value in self.names.items() for name in value.names}

    def grow(
        self, space: Space, check: Callable[[Space], object], path: Sequence[Json] = ()
    ) -> object:
        doubts = space.notes.doubts
        mark = len(doubts)
        try:
            leaf = check(space.copy())
        except Rejected:
            if len(path) == _DEEPEST or self.effort.splits <= 0:
                raise
            if (node := self._choose(space, doubts[mark:], path)) is None:
                raise
        else:
            del doubts[mark:]
            return leaf
        self.effort.splits -= 1
        parts = [
            self.grow(part, check, [*path, node])
            for part in split(space, node, self.names, self.scope)
        ]
        del doubts[mark:]
        return self._joined(node, parts)

    def _joined(self, node: Json, parts: list[object]) -> object:
        return {**node, "parts": parts}

    def _node(self, space: Space, name: str, point: Sum, sign: int = 1) -> Json:
        node = {"split": self._own[name], "at": [written(space, point, self.scope)]}
        return node if sign > 0 else {**node, "closed": "high"}

    def _at_roots(self, space: Space, f: Sum, path: Sequence[Json]) -> Json | None:
        for name, root, sign in roots(space, f, set(self._own)):
            if space.symbols[name].whole and not space.is_whole(root):
                if root.constant is None:
                    continue
                root = Sum.of(int((math.ceil if sign > 0 else math.floor)(root.constant)))
            is_plain = space.holds((Sum.symbol(name) - root) * sign)
            with suppress(Inapplicable):
                if not is_plain and (node := self._node(space, name, root, sign)) not in path:
                    return node
        return None

    def _at_kinks(self, doubts: Doubts, path: Sequence[Json]) -> Json | None:
        for where, f in doubts:
            with suppress(Rejected):
                if node := self._at_roots(where, where.parts(f).ideal or f, path):
                    return node
        return None

    def _choose(self, space: Space, doubts: Doubts, path: Sequence[Json]) -> Json | None:
        if (node := self._at_kinks(doubts, path)) or not doubts:
            return node
        # Where a bound on the error falls short, that comes last, and the error before it.
        for where, f in doubts[: -2 - (len(path) < _SHARPENINGS) : -1]:
            if node := self._halved(space, where.sources(where.parts(f).ideal), path):
                return node
        return None

    def _halved(self, space: Space, names: set[str], path: Sequence[Json]) -> Json | None:
        def times(name: str) -> int:
            return sum(node["split"] == self._own[name] for node in path)

        endless = [n for n in self._own if n in names and space.symbols[n].whole]
        for first, second in combinations(endless, 2) if self.effort.halvings else ():
            if space.sign(Sum.symbol(second) - Sum.symbol(first)) is None:
                return self._node(space, second, Sum.symbol(first))
        for name in sorted(
            names & self._own.keys(), key=lambda n: (times(n), space.symbols[n].rank)
        ):
            symbol, x = space.symbols[name], Sum.symbol(name)
            if space.pinned(x) != x or (not symbol.whole and times(name) >= self.effort.halvings):
                continue
            low, high = (ends[0].value if ends else None for ends in (symbol.lows, symbol.highs))
            reach = 2 ** times(name)
            if symbol.whole and low is not None:
                width = None if high is None else (high - low).constant
                point = low + (reach if width is None else int(width + 1) // 2)
            elif low is not None and high is not None:
                point = (low + high) * mpq(1, 2)
            else:
                point = (
                    low + reach if low is not None else Sum.of(0) if high is None else high - reach
                )
            with suppress(Inapplicable):
                return self._node(space, name, point)
        return None


class StepSplitter(Splitter):
    """For the step of an induction, where a state that breaks the invariant ends the search."""

    def _choose(self, space: Space, doubts: Doubts, path: Sequence[Json]) -> Json | None:
        if doubts and doubts[-1][0].is_negative_somewhere(doubts[-1][1]):
            return self._at_kinks(doubts[:-1], path)
        return super()._choose(space, doubts, path)
