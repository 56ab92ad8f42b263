"""Comparing and enclosing constants such as 2*sqrt(3) - pi."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from verify.kernel import limits
from verify.kernel.balls import INFINITY, Extended, enclose_constant, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Call, Real
from verify.kernel.polynomial import collected


def precisions(first: int = 64) -> Iterator[int]:
    bits = first
    while bits < limits.PRECISION_BITS:
        yield bits
        bits *= 4
    yield limits.PRECISION_BITS


def enclose_at(value: Real, bits: int) -> tuple[Extended, Extended]:
    with precision(bits):
        return ends(enclose_constant(value))


def enclose_real(value: Real, digits: int) -> tuple[mpq, mpq]:
    """Rationals around `value` that agree to `digits` significant digits, unless it may be 0."""
    for bits in precisions(4 * digits + 32):
        low, high = enclose_at(value, bits)
        if is_narrow(low, high, digits):
            break
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        raise InputError(f"{value} is undefined or too large")
    return low, high


def is_narrow(low: Extended, high: Extended, digits: int) -> bool:
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        return low == high
    return (high - low) * mpz(10) ** (digits + 1) <= min(abs(low), abs(high))


@lru_cache(maxsize=4096)
def simplified(value: Real) -> Real:
    """`value`, as a rational if it is seen to be one. Raises unless it is defined."""
    if isinstance(value, mpq):
        return value
    for bits in precisions():
        low, high = enclose_at(value, bits)
        if low > -INFINITY and high < INFINITY:
            break
    else:
        raise InputError("the value is undefined or too large")
    if isinstance(low, mpq) and low == high:
        return low
    terms = _NormalForm().of(value)
    return terms.get(_UNIT, ZERO) if terms.keys() <= {_UNIT} else value


def compare(left: Real, right: Real) -> int | None:
    """The sign of left - right, or None if no precision within the limit settles it."""
    if isinstance(left, mpq) and isinstance(right, mpq):
        return (left > right) - (left < right)
    difference = Call("+", (left, Call("neg", (right,))))
    for attempt, bits in enumerate(precisions()):
        low, high = enclose_at(difference, bits)
        if low > 0 or high < 0:
            return 1 if low > 0 else -1
        if attempt == 0:
            simplified(left), simplified(right)  # the normal form assumes that both are defined
            if low == high or not _NormalForm().of(difference):
                return 0
    return None


# sqrt(radicand) times a product of powers of constants that are not analysed further.
_Monomial: TypeAlias = tuple[mpz, frozenset[tuple[object, int]]]
_Terms: TypeAlias = dict[_Monomial, mpq]
_UNIT: _Monomial = (mpz(1), frozenset())
_PI: _Monomial = (mpz(1), frozenset({(("pi",), 1)}))
_MOST_TERMS = 4096
# sin(k*pi/12) = coefficient * sqrt(radicand), for the k in 0..6 where it has that form.
_SINES = {0: (ZERO, 1), 2: (ONE / 2, 1), 3: (ONE / 2, 2), 4: (ONE / 2, 3), 6: (ONE, 1)}


@lru_cache(maxsize=4096)
def _square_class(value: mpz) -> tuple[tuple[int, int], ...]:
    """Equal for numbers whose ratio is a square, and seldom for others."""
    parts = ((*gmpy2.remove(value, p), p) for p in (3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41))
    return tuple((gmpy2.jacobi(rest, p), power % 2) for rest, power, p in parts)


class _NormalForm:
    """Rewrites a defined constant as a sum of monomials, by identities alone.

    No terms means zero. For sums of square roots of rationals the converse holds too, since roots
    with irrational ratios are linearly independent.
    """

    def __init__(self) -> None:
        self._work = 16 * _MOST_TERMS  # past it, products stay unanalysed
        self._radicands = {_square_class(mpz(1)): [mpz(1)]}

    def of(self, value: Real) -> _Terms:
        if isinstance(value, mpq):
            return {_UNIT: value} if value else {}
        args = [self.of(arg) for arg in value.constant_args]
        op, args = ("exp", [{_UNIT: ONE}]) if value.op == "e" else (value.op, args)
        terms = self._identity(op, args)
        if terms is None:
            atom = (op, *(frozenset(arg.items()) for arg in args))
            return {(mpz(1), frozenset({(atom, 1)})): ONE}
        return terms

    def _identity(self, op: str, args: list[_Terms]) -> _Terms | None:
        if op == "+":
            return collected(term for arg in args for term in arg.items())
        if op == "neg":
            return {monomial: -c for monomial, c in args[0].items()}
        if op == "*":
            return self._product(args)
        if op == "/":
            inverse = self._power(args[1], -ONE)
            return None if inverse is None else self._product([args[0], inverse])
        if op == "sqrt":
            return self._power(args[0], ONE / 2)
        if op == "^" and args[1].keys() == {_UNIT}:
            return self._power(args[0], args[1][_UNIT])
        if op in ("sin", "cos") and args[0].keys() <= {_PI}:
            return self._sine(12 * args[0].get(_PI, ZERO) + (6 if op == "cos" else 0))
        return None

    def _root(self, coefficient: mpq, radicand: mpz) -> tuple[mpz, mpq]:
        """coefficient * sqrt(radicand), over the first radicand seen with a rational ratio."""
        alike = self._radicands.setdefault(_square_class(radicand), [])
        for known in alike:
            if gmpy2.is_square(known * radicand):
                return known, coefficient * gmpy2.isqrt(known * radicand) / known
        alike.append(radicand)
        return radicand, coefficient

    def _times(self, a: _Monomial, b: _Monomial, coefficient: mpq) -> tuple[_Monomial, mpq]:
        radicand, coefficient = self._root(coefficient, a[0] * b[0])
        powers = Counter(dict(a[1]))
        powers.update(dict(b[1]))
        return (radicand, frozenset(item for item in powers.items() if item[1])), coefficient

    def _product(self, factors: list[_Terms]) -> _Terms | None:
        def times(left: _Terms | None, right: _Terms) -> _Terms | None:
            if left is None or len(left) * len(right) > _MOST_TERMS:
                return None
            atoms = len(next(iter(left), _UNIT)[1])
            self._work -= (len(left) * len(right) - 1) + atoms // 8
            if self._work < 0:
                return None
            pairs = ((a, b, c * d) for a, c in left.items() for b, d in right.items())
            return collected(self._times(*pair) for pair in pairs)

        unit: _Terms | None = {_UNIT: ONE}
        return reduce(times, factors, unit)

    def _power(self, base: _Terms, exponent: mpq) -> _Terms | None:
        count = abs(int(exponent.numerator))
        size = sum(c.numerator.bit_length() + c.denominator.bit_length() for c in base.values())
        if count > (1024 if len(base) == 1 else 32) or count * size > limits.NUMBER_BITS:
            return None
        if exponent.denominator == 2 and base.keys() == {_UNIT} and base[_UNIT] > 0:
            top, bottom = base[_UNIT].numerator, base[_UNIT].denominator
            radicand, coefficient = self._root(ONE / bottom, top * bottom)
            base = {(radicand, frozenset()): coefficient}
        elif exponent.denominator != 1:
            return None
        if exponent < 0:
            if len(base) != 1:
                return None
            (((radicand, powers), coefficient),) = base.items()
            inverted = frozenset((atom, -power) for atom, power in powers)
            base = {(radicand, inverted): 1 / (coefficient * radicand)}
        return self._product([base] * count)

    def _sine(self, twelfths: mpq) -> _Terms | None:
        if twelfths.denominator != 1:
            return None
        half_turns, k = divmod(int(twelfths), 12)
        if (known := _SINES.get(min(k, 12 - k))) is None:
            return None
        radicand, coefficient = self._root(-known[0] if half_turns % 2 else known[0], mpz(known[1]))
        return {(radicand, frozenset()): coefficient} if coefficient else {}
