"""Sums of terms such as 3 * x^2 * M^-1 * m * 4^-m, in named symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, bits, rational_value

Factor: TypeAlias = tuple[str, int, mpq | int]  # name^power * base^name, with a positive base
Term: TypeAlias = tuple[Factor, ...]  # sorted by name, and without factors that are 1

_BASE_BITS, _FEW_TERMS = 1024, 64


def joined(first: Term, second: Term) -> Term:
    if not (first and second):
        return first or second
    merged = {factor[0]: factor for factor in first}
    for factor in second:
        if (old := merged.get(name := factor[0])) is None:
            merged[name] = factor
            continue
        power, base = old[1] + factor[1], old[2] * factor[2]
        if abs(power) > limits.POLYNOMIAL_DEGREE or (base != 1 and bits(mpq(base)) > _BASE_BITS):
            raise Inapplicable("a power or its base is too large")
        merged[name] = name, power, 1 if base == 1 else base
        if power == 0 and base == 1:
            del merged[name]
    return tuple(sorted(merged.values()))


def _size(*sums: dict[Term, mpq]) -> int:
    return max(bits(c) for terms in sums for c in terms.values())


def inverted(term: Term) -> Term:
    return tuple((name, -power, 1 if base == 1 else ONE / base) for name, power, base in term)


class Sum:
    """Immutable. Equal sums have equal values; a `Space` knows what else is equal."""

    __slots__ = ("_hash", "_names", "terms")

    def __init__(self, terms: dict[Term, mpq]) -> None:
        self.terms = terms
        self._names: frozenset[str] | None = None
        self._hash: int | None = None

    @staticmethod
    def of(value: Sum | mpq | int) -> Sum:
        return value if isinstance(value, Sum) else Sum({(): mpq(value)} if value else {})

    @staticmethod
    def symbol(name: str) -> Sum:
        return Sum({((name, 1, 1),): ONE})

    @staticmethod
    def collected(pairs: Iterable[tuple[Term, mpq]]) -> Sum:
        terms: dict[Term, mpq] = {}
        for term, c in pairs:
            terms[term] = terms[term] + c if term in terms else c
        return Sum({term: c for term, c in terms.items() if c})

    @staticmethod
    def total(parts: Iterable[Sum]) -> Sum:
        return Sum.collected(pair for part in parts for pair in part.terms.items())

    @property
    def names(self) -> frozenset[str]:
        if self._names is None:
            self._names = frozenset(factor[0] for term in self.terms for factor in term)
        return self._names

    @property
    def constant(self) -> mpq | None:
        return None if self.names else self.terms.get((), ZERO)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        return f"Sum({self.terms})"

    def __add__(self, other: Sum | mpq | int) -> Sum:
        return Sum.total((self, Sum.of(other)))

    def __neg__(self) -> Sum:
        return Sum({term: -c for term, c in self.terms.items()})

    def __sub__(self, other: Sum | mpq | int) -> Sum:
        return self + -other

    def __mul__(self, other: Sum | mpq | int) -> Sum:
        mine, theirs = self.terms, Sum.of(other).terms
        # Checked first, since a long product of long numbers would run for minutes with no tick.
        if (terms := len(mine) * len(theirs)) > limits.POLYNOMIAL_TERMS:
            raise Inapplicable("a formula has too many terms")
        if terms > _FEW_TERMS and terms * _size(mine, theirs) > 16 * limits.NUMBER_BITS:
            raise Inapplicable("a coefficient is too large")
        return Sum.collected(
            (joined(a, b), c * d) for a, c in mine.items() for b, d in theirs.items()
        )

    def __pow__(self, exponent: int) -> Sum:
        if not 0 <= exponent <= limits.POLYNOMIAL_DEGREE:
            raise Inapplicable("a power is negative or too large")
        if self and exponent * _size(self.terms) > limits.NUMBER_BITS:
            raise Inapplicable("a coefficient is too large")
        result = self if exponent else UNITY
        for _ in range(exponent - 1):
            result *= self
        return result

    def normalised(self) -> tuple[mpq, Sum]:
        """A positive number and a sum with that product, the same for all positive multiples."""
        scale = abs(self.terms[max(self.terms)]) if self else ONE
        return scale, self if scale == 1 else Sum({t: c / scale for t, c in self.terms.items()})

    def grouped(self, chosen: Callable[[str], bool]) -> dict[Term, Sum]:
        """The coefficient of each product of the chosen symbols."""
        groups: dict[Term, dict[Term, mpq]] = {}
        picked = set(filter(chosen, self.names))
        for term, c in self.terms.items():
            key = tuple(factor for factor in term if factor[0] in picked)
            groups.setdefault(key, {})[tuple(f for f in term if f[0] not in picked)] = c
        return {key: Sum(terms) for key, terms in groups.items()}

    def factors_of(self, name: str) -> set[tuple[int, mpq | int]]:
        """The power and the base with which `name` occurs in each term."""
        return {next((f[1:] for f in term if f[0] == name), (0, 1)) for term in self.terms}

    def coefficients(self, name: str) -> list[Sum]:
        """By rising power, of a sum that is a polynomial in `name`."""
        groups = self.grouped(name.__eq__)
        if any(power < 0 or base != 1 for key in groups for _, power, base in key):
            raise Inapplicable(f"a formula is no polynomial in {name}")
        powers = {key[0][1] if key else 0: part for key, part in groups.items()}
        return [powers.get(power, NOTHING) for power in range(max(powers, default=0) + 1)]

    def replaced(self, name: str, value: Sum) -> Sum:
        if name not in self.names:
            return self
        parts = []
        for key, part in self.grouped(name.__eq__).items():
            for _, power, base in key:
                part = part * value**power * exponential(mpq(base), value)
            parts.append(part)
        return Sum.total(parts)

    def derivative(self, name: str) -> Sum:
        x = Sum.symbol(name)
        return Sum.total(c * x ** (j - 1) * j for j, c in enumerate(self.coefficients(name)) if j)

    def antiderivative(self, name: str) -> Sum:
        x, coefficients = Sum.symbol(name), enumerate(self.coefficients(name), 1)
        return Sum.total(c * x**j * mpq(1, j) for j, c in coefficients)


NOTHING, UNITY = Sum.of(0), Sum.of(1)


def exponential(base: mpq, exponent: Sum) -> Sum:
    """base^exponent, for a positive base and an exponent that is affine in the symbols."""
    if base == 1:
        return UNITY
    result = UNITY
    for term, slope in exponent.terms.items():
        power = rational_value("^", [base, slope])
        if power is None or [factor[1:] for factor in term] not in ([], [(1, 1)]):
            raise Inapplicable("a power is not of the form c * b^m with rational c and b")
        result *= Sum({((term[0][0], 0, power),): ONE}) if term else power
    return result
