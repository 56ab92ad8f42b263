"""Complex constants in closed form: rational combinations of products of atoms.

An atom is i or a real constant that is not analysed further, such as pi or cos(pi/5). Only
identities are applied, so an empty sum is zero; any other is proved non-zero before it divides.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from math import prod
from typing import TypeAlias

from flint import fmpz
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, quoted
from verify.kernel.formula import ONE, ZERO, Call, Real, call
from verify.kernel.polynomial import collected
from verify.kernel.reals import compare, simplified

Monomial: TypeAlias = frozenset[tuple[Call, int]]
_UNIT: Monomial = frozenset()
_IMAGINARY = (Call("sqrt", (-ONE,)), 1)
_PI: Monomial = frozenset({(Call("pi"), 1)})
_CACHED = 2**14


class Closed:
    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, mpq]) -> None:
        self.terms = terms  # with no zero coefficient, and never changed
        self._hash: int | None = None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Closed) and self.terms == other.terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Closed) -> Closed:
        if not (self.terms and other.terms):
            return self if self.terms else other
        return Closed(collected([*self.terms.items(), *other.terms.items()]))

    def __sub__(self, other: Closed) -> Closed:
        return self + other.scaled(-ONE)

    def __mul__(self, other: Closed) -> Closed:
        if len(self.terms) * len(other.terms) > limits.POLYNOMIAL_TERMS:
            raise TooLarge(f"a closed form may have at most {limits.POLYNOMIAL_TERMS} terms")
        products = (
            (_times(a, b), c * d) for a, c in self.terms.items() for b, d in other.terms.items()
        )
        return Closed(collected((monomial, factor * c) for (monomial, factor), c in products))

    def scaled(self, factor: mpq) -> Closed:
        return Closed({monomial: factor * c for monomial, c in self.terms.items() if factor})

    @property
    def rational(self) -> mpq | None:
        return self.terms.get(_UNIT, ZERO) if self.terms.keys() <= {_UNIT} else None

    @property
    def real_part(self) -> Closed:
        return Closed({m: c for m, c in self.terms.items() if _IMAGINARY not in m})

    @property
    def imaginary_part(self) -> Closed:
        return Closed({m - {_IMAGINARY}: c for m, c in self.terms.items() if _IMAGINARY in m})

    def formula(self) -> Real:
        """The real part, written in an order that does not depend on hashing."""
        terms = sorted((_written(m), c) for m, c in self.terms.items() if _IMAGINARY not in m)
        summands = [_term(c, above, below) for (_, above, below), c in terms]
        return call("+", *summands) if len(summands) > 1 else summands[0] if summands else ZERO

    def sign(self) -> int:
        """The proved sign of the real part."""
        sign = compare(self.formula(), ZERO)
        if sign is None:
            raise InputError(f"cannot tell whether {quoted(str(self.formula()))} is zero")
        return sign


def total(values: Iterable[Closed]) -> Closed:
    return Closed(collected(term for value in values for term in value.terms.items()))


@lru_cache(maxsize=_CACHED)
def _times(a: Monomial, b: Monomial) -> tuple[Monomial, mpq]:
    """The product, with sqrt(r)^2 = r taken out as a rational factor; i is sqrt(-1)."""
    powers, factor = Counter(dict(a)), ONE
    powers.update(dict(b))
    for base, power in powers.items():
        if base.op == "sqrt" and isinstance(radicand := base.args[0], mpq):
            pairs, powers[base] = divmod(power, 2)
            factor *= radicand**pairs
    return frozenset(item for item in powers.items() if item[1]), factor


@lru_cache(maxsize=_CACHED)
def _written(monomial: Monomial) -> tuple[str, tuple[Real, ...], tuple[Real, ...]]:
    """A key to sort by, and the factors of numerator and denominator."""
    factors = sorted(monomial, key=str)
    above, below = (
        tuple(
            base if abs(power) == 1 else Call("^", (base, mpq(abs(power))))
            for base, power in factors
            if power * sign > 0
        )
        for sign in (1, -1)
    )
    return repr(factors) if factors else "", above, below


def _term(c: mpq, above: tuple[Real, ...], below: tuple[Real, ...]) -> Real:
    if not (above or below):
        return c
    top = prod(above, start=abs(mpq(c.numerator)))
    bottom = prod(below, start=mpq(c.denominator))
    size = top if bottom == 1 else Call("/", (top, bottom))
    return size if c > 0 else -size


def rational(value: mpq) -> Closed:
    return Closed({_UNIT: value} if value else {})


NOUGHT, UNITY, IMAGINARY = rational(ZERO), rational(ONE), Closed({frozenset({_IMAGINARY}): ONE})


@lru_cache(maxsize=_CACHED)
def atom(value: Real) -> Closed:
    """A real constant, taken whole. Raises unless it is defined."""
    value = simplified(value)
    if isinstance(value, mpq):
        return rational(value)
    if value.op == "sqrt" and isinstance(radicand := value.args[0], mpq):
        whole = int(radicand.numerator * radicand.denominator)
        if whole < 2**64:  # over primes, so that equal products of roots look equal
            root = rational(ONE / radicand.denominator)
            for prime, power in fmpz(whole).factor():
                monomial = frozenset({(Call("sqrt", (mpq(int(prime)),)), power)})
                root *= Closed({monomial: ONE})
            return root
    return Closed({frozenset({(value, 1)}): ONE})


@lru_cache(maxsize=_CACHED)
def inverse(z: Closed) -> Closed:
    real, imaginary = z.real_part, z.imaginary_part
    if imaginary and real:
        return (real - IMAGINARY * imaginary) * inverse(real * real + imaginary * imaginary)
    if imaginary:
        return IMAGINARY.scaled(-ONE) * inverse(imaginary)
    if z.sign() == 0:
        raise InputError("division by zero")
    ((monomial, c),) = (z if len(z.terms) == 1 else atom(z.formula())).terms.items()
    return UNITY * Closed({frozenset((base, -power) for base, power in monomial): 1 / c})


# cos(t*pi)^2, for the t in [0, 1/2] at which it is rational.
_COSINE_SQUARES = {ZERO: ONE, ONE / 6: mpq(3, 4), ONE / 4: ONE / 2, ONE / 3: ONE / 4, ONE / 2: ZERO}


def _cosine(half_turns: mpq) -> Closed:
    if half_turns in _COSINE_SQUARES:
        return atom(call("sqrt", _COSINE_SQUARES[half_turns]))
    return atom(Call("cos", (Closed({_PI: half_turns}).formula(),)))


@lru_cache(maxsize=_CACHED)
def exponential(z: Closed) -> Closed:
    """exp(z). Angles are reduced, so that cosines that are equal by symmetry are one atom."""
    angle = z.imaginary_part
    half_turns = angle.terms.get(_PI, ZERO)
    quarters, within = int(half_turns // (ONE / 2)), half_turns % (ONE / 2)
    value = _cosine(within) + IMAGINARY * _cosine(ONE / 2 - within)
    for _ in range(quarters % 4):
        value *= IMAGINARY
    if rest := Closed({m: c for m, c in angle.terms.items() if m != _PI}):
        side = ONE if rest.terms[min(rest.terms, key=_written)] > 0 else -ONE
        cosine, sine = (atom(call(op, rest.scaled(side).formula())) for op in ("cos", "sin"))
        value *= cosine + IMAGINARY * sine.scaled(side)
    return value * atom(call("exp", z.formula()))
