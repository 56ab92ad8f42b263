"""What Lean's `omega` can tell of the natural numbers in a proof: their linear ends."""

from __future__ import annotations

from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.families.sums import NOTHING, Sum
from verify.lean.terms import Term, natural, number, whole


class Range(NamedTuple):
    lows: tuple[Sum, ...]
    highs: tuple[Sum, ...]


class Wholes(dict[str, Range]):
    """The ends of each are in those before it."""

    def least(self, f: Sum) -> int | None:
        word = next((each for each in reversed(self) if each in f.names), None)
        if word is None:
            return int(f.constant or 0)
        lows, highs = self[word]
        ends = (*lows, NOTHING) if f.terms[(word, 1, 1),] > 0 else highs
        found = (self.least(f.replaced(word, end)) for end in ends)
        return max((each for each in found if each is not None), default=None)

    def is_natural(self, f: Sum) -> bool:
        return (least := self.least(f)) is not None and least >= 0

    def start(self, word: str) -> int:
        return self.least(Sum.symbol(word)) or 0

    def pinned(self, f: Sum) -> Sum:
        """With its value for each that has only one."""
        for word in f.names:
            if self.least(-Sum.symbol(word)) == -self.start(word):
                f = f.replaced(word, Sum.of(self.start(word)))
        return f

    def past_start(self, word: str) -> Term:
        return natural(Sum.symbol(word) - self.start(word))


def sides(f: Sum) -> tuple[Sum, Sum]:
    """f is the first less the second, and neither has a negative coefficient."""
    return (rising := Sum({t: c for t, c in f.terms.items() if c > 0})), rising - f


def cast_of(f: Sum, leaf: Term | None = None) -> tuple[Term, str]:
    """For a sum without negative coefficients, plus a `leaf`: its image in the field, and the proof
    that it is that."""
    constant = f.terms.get((), 0)
    image, proof = number(constant), f"(cast_start (F := F) {constant})"
    leaves = [(c, whole(term[0][0])) for term, c in f.terms.items() if term]
    for c, each in [*leaves, *([(mpq(1), leaf)] if leaf else [])]:
        image, proof = number(c) * each + image, f"(cast_more {c} {each.nat} {proof})"
    return image, proof


def ordered(low: Sum, high: Sum) -> tuple[Term, Term, str]:
    """Two images, and the proof that the first is at most the second."""
    (b, pb), (a, pa) = map(cast_of, sides(high - low))
    return a, b, f"cast_le {pa} {pb} (by omega)"
