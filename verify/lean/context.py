"""What is known of the symbols at one place in a proof."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from gmpy2 import mpq

from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Tick
from verify.lean.facts import (
    Bound,
    Combination,
    Fact,
    Symbol,
    Symbols,
    common_factor,
    inverse,
    rewritings,
)

POINTS = 24
Part = tuple[Sum | mpq | int, *tuple[Fact, ...]]


class Context:
    """`points` are the samples that lie in it. `induct` proves a sum in the parameters."""

    def __init__(self, tick: Tick) -> None:
        self.tick, self.points, self.depth = tick, list(range(POINTS)), 0
        self.symbols: Symbols = {}  # replaced and never changed, since facts refer to it
        self.known: dict[tuple[Sum, bool], Fact] = {}
        self.failed: set[tuple[Sum, bool]] = set()
        self.induct: Callable[[Sum, bool], Fact | None] = lambda *_: None
        self._serial = 0

    def fork(self) -> Context:
        twin = copy(self)
        twin.known, twin.failed = dict(self.known), set()
        return twin

    def _next_rank(self, *, fixed: bool) -> tuple[int, int]:
        self._serial += 1
        return int(not fixed), self._serial

    def declare(self, word: str, samples: Sequence[mpq], *, fixed: bool, **more: Any) -> Sum:
        symbol = Symbol(rank=self._next_rank(fixed=fixed), samples=samples, **more)
        self.symbols = {**self.symbols, word: symbol}
        return Sum.symbol(word)

    def change(self, word: str, **changes: Any) -> None:
        self.symbols = {**self.symbols, word: replace(self.symbols[word], **changes)}
        self.failed = set()

    def put_last(self, word: str) -> None:
        self.change(word, rank=self._next_rank(fixed=self.symbols[word].is_fixed))

    def equate(self, word: str, value: Sum, *parts: Part, is_alias: bool = True) -> None:
        """The `parts` add up to word - value."""
        if word not in self.symbols:
            self.declare(word, self.samples(value), fixed=self.is_fixed(value))
        fact = self.combine(Sum.symbol(word) - value, *parts)
        self.change(word, meaning=Bound(value, fact), is_alias=is_alias)

    def latest(self, words: Iterable[str]) -> str:
        return max(words, key=lambda word: self.symbols[word].rank)

    def is_fixed(self, *sums: Sum) -> bool:
        return all(self.symbols[word].is_fixed for f in sums for word in f.names)

    def is_positive_term(self, f: Sum) -> bool:
        is_term = len(f.terms) == 1 and min(f.terms.values()) > 0
        return is_term and all(self.symbols[word].positive for word in f.names)

    def canonical(self, f: Sum, *, opens: bool = False) -> Sum:
        steps = rewritings(f, self.symbols, opens=opens)
        return next(iter([rest for _, _, rest in steps][-1:]), f)

    def normalised(self, f: Sum) -> tuple[Sum, Sum]:
        """A positive term, and a sum that is the same for all such multiples of f."""
        factor = common_factor(f, lambda word: self.symbols[word].positive is not None)
        scale, rest = (f * inverse(factor) if factor.names else f).normalised()
        return factor * scale, rest

    def sample(self, f: Sum, point: int) -> mpq:
        result = mpq(0)
        for term, c in f.terms.items():
            for word, power, _ in term:
                c *= self.symbols[word].samples[point] ** power
            result += c
        return result

    def samples(self, f: Sum) -> list[mpq]:
        return [self.sample(f, p) if p in self.points else mpq(1) for p in range(POINTS)]

    def fails_at(self, f: Sum, point: int, *, strict: bool) -> bool:
        return (value := self.sample(f, point)) < 0 or (strict and value == 0)

    def combine(self, f: Sum, *parts: Part) -> Fact:
        """Each part is a multiplier and the facts that it multiplies."""
        products = [(Sum.of(c), tuple(facts)) for c, *facts in parts if c]
        match products:
            case [(multiplier, (only,))] if multiplier == UNITY and only.sum == f:
                return only
        kinds = [{each.relation for each in facts} for _, facts in products]
        is_strict = any(each <= {"<"} for each in kinds)
        relation = "<" if is_strict else "=" if all("=" in each for each in kinds) else "≤"
        return Combination(f, relation, products, self.symbols)

    def assume(self, fact: Fact, *, projects: bool = False) -> Fact | None:
        """Notes an inequality, as an end of its latest symbol if it can. If it `projects`, what the
        two ends of that symbol imply is noted too. Returns a contradiction if it meets one."""
        self.tick()
        f, strict = self.canonical(fact.sum), fact.relation == "<"
        scale, f = self.normalised(f) if f.names else (UNITY, f)
        fact = self.combine(f, (inverse(scale), fact))
        if f.constant is not None:
            return fact if fact.is_absurd else None
        if opposite := self.known.get((-f, not strict)):
            return self.combine(NOTHING, (1, fact), (1, opposite))
        if projects:
            self.points = [p for p in self.points if not self.fails_at(f, p, strict=strict)]
        self.known |= {(f, False): fact, (f, strict): fact}
        self.failed = set()
        _, slope, *higher = f.coefficients(word := self.latest(f.names))
        sign = next((s for s in (1, -1) if not higher and self.is_positive_term(slope * s)), 0)
        if not sign:
            return None
        distance = f * (share := inverse(slope * sign))
        end = Bound(Sum.symbol(word) - distance * sign, self.combine(distance, (share, fact)))
        return self._with_end(word, end, sign, projects=projects)

    def _with_end(self, word: str, end: Bound, sign: int, *, projects: bool) -> Fact | None:
        symbol = self.symbols[word]
        same, others = (symbol.lows, symbol.highs)[::sign]
        gains = [((end.value - old.value) * sign).constant for old in same]
        if any(g is not None and (g < 0 or (g == 0 and end.fact.relation != "<")) for g in gains):
            return None
        kept = (*(old for old, gain in zip(same, gains) if gain is None), end)
        self.change(word, **{"lows" if sign > 0 else "highs": kept})
        for other in others if projects else ():
            width = self.combine((other.value - end.value) * sign, (1, end.fact), (1, other.fact))
            if absurd := self.assume(width, projects=True):
                return absurd
        return None
