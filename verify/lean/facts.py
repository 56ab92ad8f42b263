"""Signs of sums, each with the reason from which a certificate is written."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import InternalError
from verify.kernel.families.sums import NOTHING, UNITY, Sum, inverted
from verify.lean.terms import ZERO, Claim, Term


@dataclass(frozen=True, eq=False)
class Fact:
    """0 `relation` `sum`."""

    sum: Sum
    relation: str

    @property
    def reasons(self) -> Sequence[Fact]:
        return ()

    @cached_property
    def assumes(self) -> frozenset[Fact]:
        return frozenset().union(*(each.assumes for each in self.reasons))

    @property
    def is_absurd(self) -> bool:
        value = self.sum.constant
        return value is not None and (value < 0 or (value == 0 and self.relation == "<"))


@dataclass(frozen=True, eq=False)
class Given(Fact):
    """What Lean knows under the name `proof`."""

    claim: Claim
    proof: str


@dataclass(frozen=True, eq=False)
class Assumed(Fact):
    @cached_property
    def assumes(self) -> frozenset[Fact]:
        return frozenset([self])


@dataclass(frozen=True, eq=False)
class Square(Fact):
    root: Sum


@dataclass(frozen=True, eq=False)
class Both(Fact):
    """The sum and its negative are each at least 0."""

    sides: tuple[Fact, Fact]

    @property
    def reasons(self) -> Sequence[Fact]:
        return self.sides


class Kink(NamedTuple):
    """Lean knows as `proof` that u is a if 0 ≤ z, and b otherwise."""

    u: Term
    z: Term
    a: Term
    b: Term
    proof: str

    def data(self, number_of: Callable[[str], int]) -> str:
        return f"(.kink {' '.join(each.data(number_of) for each in self[:4])})"

    def sides(self) -> list[tuple[Assumed, Assumed]]:
        """The sign of z and the value of u, on each side."""
        return [
            (Assumed(sign.margin.value, sign.relation), Assumed((value - self.u).value, "="))
            for sign, value in zip(self.signs, (self.a, self.b))
        ]

    @property
    def signs(self) -> tuple[Claim, Claim]:
        return Claim(ZERO, "≤", self.z), Claim(self.z, "<", ZERO)


class Branch(NamedTuple):
    """Under what it `assumes`, the `result` is the wanted fact, or is absurd."""

    assumes: Sequence[Fact]
    result: Fact


@dataclass(frozen=True, eq=False)
class Cases(Fact):
    """On the sides of a kink, or on whether a sum is at least 0."""

    on: Kink | Sum
    branches: Sequence[Branch]

    @property
    def reasons(self) -> Sequence[Fact]:
        return [each.result for each in self.branches]

    @cached_property
    def assumes(self) -> frozenset[Fact]:
        return frozenset().union(*(b.result.assumes - set(b.assumes) for b in self.branches))


@dataclass(frozen=True, eq=False)
class Cancelled(Fact):
    """`multiple` says the same of the sum times the positive `factor`."""

    factor: Fact
    multiple: Fact

    @property
    def reasons(self) -> Sequence[Fact]:
        return self.factor, self.multiple


class Bound(NamedTuple):
    """`fact` is about the distance between something and `value`."""

    value: Sum
    fact: Fact


@dataclass(frozen=True, kw_only=True)
class Symbol:
    """An element of the field that Lean has a name for.

    samples: its true values at a few points, by which hopeless goals are dropped.
    meaning: what it equals; an alias is replaced by that at once. square: what its square equals.
    slope: c, if it is a kink whose sides differ by c*z. noise: it is the error of some part.
    """

    rank: tuple[int, int]
    samples: Sequence[mpq]
    lows: tuple[Bound, ...] = ()
    highs: tuple[Bound, ...] = ()
    positive: Given | None = None
    meaning: Bound | None = None
    is_alias: bool = False
    square: Bound | None = None
    kink: Kink | None = None
    slope: mpq | None = None
    noise: bool = False
    reads_noise: bool = False

    @property
    def is_fixed(self) -> bool:
        return self.rank[0] == 0


Symbols: TypeAlias = Mapping[str, Symbol]
Product: TypeAlias = tuple[Sum, tuple[Fact, ...]]


def inverse(monomial: Sum) -> Sum:
    ((term, c),) = monomial.terms.items()
    return Sum({inverted(term): 1 / c})


def common_factor(f: Sum, chosen: Callable[[str], bool]) -> Sum:
    """The least power of each chosen symbol."""
    powers = ((word, min(f.factors_of(word))[0], 1) for word in sorted(f.names) if chosen(word))
    return Sum({tuple(each for each in powers if each[1]): mpq(1)})


def divided(f: Sum, word: str, power: int, value: Sum) -> tuple[Sum, Sum]:
    """Quotient and remainder of f by word^power - value."""
    x, coefficients, quotient = Sum.symbol(word), f.coefficients(word), []
    lower = value.coefficients(word)
    while len(coefficients) > power:
        top = coefficients.pop()
        quotient.append(top * x ** (shift := len(coefficients) - power))
        for j, c in enumerate(lower):
            coefficients[shift + j] += top * c
    return Sum.total(quotient), Sum.total(c * x**j for j, c in enumerate(coefficients))


def rewritings(f: Sum, symbols: Symbols, *, opens: bool) -> Iterator[tuple[Sum, Fact, Sum]]:
    """Each takes a multiple of an equation from f, and gives the rest. Aliases and squares go
    first; if it `opens`, then the other meanings do, from the latest on."""
    scale = UNITY

    def urgency(word: str) -> int:
        symbol = symbols[word]
        if symbol.is_alias or (symbol.square and max(f.factors_of(word))[0] > 1):
            return 2
        return int(opens and symbol.meaning is not None)

    while waiting := [(level, symbols[w].rank, w) for w in f.names if (level := urgency(w))]:
        symbol = symbols[word := max(waiting)[2]]
        if min(f.factors_of(word))[0] < 0:
            factor = common_factor(f, word.__eq__)
            f, scale = f * inverse(factor), scale * factor
        if rule := symbol.meaning or symbol.square:
            quotient, f = divided(f, word, 1 if symbol.meaning else 2, rule.value)
            yield quotient * scale, rule.fact, f * scale


@dataclass(frozen=True, eq=False)
class Combination(Fact):
    """A sum of products of facts, up to the equations of the `symbols`. The multiplier of a product
    is positive term by term, unless one of its facts is an equation."""

    products: Sequence[Product]
    symbols: Symbols

    @cached_property
    def exactly(self) -> list[Product]:
        rest, found = self.sum, list(self.products)
        for multiplier, facts in self.products:
            for each in facts:
                multiplier *= each.sum
            rest -= multiplier
        for quotient, equation, left in rewritings(rest, self.symbols, opens=True):
            found.append((quotient, (equation,)))
            rest = left
        if rest != NOTHING:
            raise InternalError(f"a step of a proof for Lean is off by {rest}")
        return found

    @property
    def reasons(self) -> Sequence[Fact]:
        return [each for _, facts in self.exactly for each in facts]
