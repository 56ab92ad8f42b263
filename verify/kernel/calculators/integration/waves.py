"""Waves: sums of terms c * x^m * exp(z_0 + z_1 x_1 + ... + z_d x_d), with complex c and z.

They hold the polynomials and the sines, cosines and exponentials of affine functions, and they
are closed under sums and products.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.calculators.integration.closed import (
    IMAGINARY,
    NOUGHT,
    UNITY,
    Closed,
    atom,
    exponential,
    inverse,
    rational,
)
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.formula import ONE, bits, call
from verify.kernel.polynomial import collected

Powers: TypeAlias = tuple[int, ...]
Affine: TypeAlias = tuple[Closed, ...]  # the constant, then a slope for each variable
Wave: TypeAlias = dict[tuple[Powers, Affine], Closed]


def times(left: Wave, right: Wave) -> Wave:
    if len(left) * len(right) > limits.POLYNOMIAL_TERMS:
        raise TooLarge(f"a product may expand to at most {limits.POLYNOMIAL_TERMS} terms")
    product = collected(
        ((tuple(map(add, m, n)), tuple(map(add, y, z))), c * d)
        for (m, y), c in left.items()
        for (n, z), d in right.items()
    )
    if any(sum(powers) > limits.POLYNOMIAL_DEGREE for powers, _ in product):
        raise TooLarge(f"a polynomial may have degree at most {limits.POLYNOMIAL_DEGREE}")
    if any(
        bits(c) > limits.NUMBER_BITS for value in product.values() for c in value.terms.values()
    ):
        raise TooLarge(f"a coefficient may have at most {limits.NUMBER_BITS} bits")
    return product


def affine_form(wave: Wave, size: int) -> Affine | None:
    """The coefficients of a real wave that is affine in its `size` variables, else None."""
    form = [NOUGHT] * (size + 1)
    for (powers, z), c in wave.items():
        if sum(powers) > 1 or any(z[1:]):
            return None
        form[powers.index(1) + 1 if any(powers) else 0] += c * exponential(z[0]) if z[0] else c
    return tuple(c.real_part for c in form)


class Waves(Algebra[Wave]):
    """Formulas and networks on a cell that no kink crosses. A subclass knows the cell."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._flat, self._still = (0,) * size, (NOUGHT,) * (size + 1)
        axes = (tuple(int(i == j) for j in range(size)) for i in range(size))
        self.inputs: list[Wave] = [{(axis, self._still): UNITY} for axis in axes]

    @abstractmethod
    def is_nonnegative(self, form: Affine) -> bool:
        """Whether `form`, which has a slope, is >= 0 on the cell, rather than < 0 inside it."""

    def closed(self, value: Closed) -> Wave:
        return {(self._flat, self._still): value} if value else {}

    def rational(self, value: mpq) -> Wave:
        return self.closed(rational(value))

    def apply(self, op: str, args: Sequence[Wave]) -> Wave:
        match op:
            case "+":
                return collected(term for arg in args for term in arg.items())
            case "*":
                return reduce(times, args)
            case "neg":
                return {key: c.scaled(-ONE) for key, c in args[0].items()}
            case "/":
                return times(args[0], self.closed(inverse(self._constant(args[1], "a divisor"))))
            case "sin" | "cos" | "exp":
                return self._oscillation(op, self._affine(args[0], op))
            case "relu":
                return args[0] if self._at_least(args[0], {}, op) else {}
            case "heaviside":
                return self.rational(mpq(self._at_least(args[0], {}, op)))
            case "abs":
                return args[0] if self._at_least(args[0], {}, op) else self.apply("neg", args)
            case "max" | "min":
                return reduce(
                    lambda a, b: a if self._at_least(a, b, op) == (op == "max") else b, args
                )
            case "^":
                exponent = self._constant(args[1], "an exponent").rational
                if exponent is not None and exponent.denominator == 1:
                    return self._power(args[0], int(exponent))
        role = "the base of a fractional power" if op == "^" else f"the argument of {op}"
        return self.closed(atom(call(op, *(self._constant(arg, role).formula() for arg in args))))

    def _affine(self, wave: Wave, op: str) -> Affine:
        if (form := affine_form(wave, self.size)) is None:
            raise InputError(f"no exact integral: the argument of {op} is not piecewise affine")
        return form

    def _constant(self, wave: Wave, role: str) -> Closed:
        form = affine_form(wave, self.size)
        if form is None or any(form[1:]):
            raise InputError(f"no exact integral: {role} is not constant")
        return form[0]

    def _at_least(self, left: Wave, right: Wave, op: str) -> bool:
        form = self._affine(self.apply("+", [left, self.apply("neg", [right])]), op)
        return self.is_nonnegative(form) if any(form[1:]) else form[0].sign() >= 0

    def _oscillation(self, op: str, form: Affine) -> Wave:
        if op == "exp":
            return {(self._flat, form): UNITY}
        terms = []
        for side in (ONE, -ONE):
            weight = rational(ONE / 2) if op == "cos" else IMAGINARY.scaled(-side / 2)
            terms.append(((self._flat, tuple(IMAGINARY.scaled(side) * c for c in form)), weight))
        return collected(terms)

    def _power(self, base: Wave, exponent: int) -> Wave:
        if abs(exponent) > limits.POLYNOMIAL_DEGREE:
            constant = self._constant(base, f"the base of a power above {limits.POLYNOMIAL_DEGREE}")
            return self.closed(atom(call("^", constant.formula(), mpq(exponent))))
        if exponent < 0:
            base = self.closed(inverse(self._constant(base, "the base of a negative power")))
        power = self.closed(UNITY)
        for bit in f"{abs(exponent):b}":  # by squaring, which meets the limit on terms early
            power = times(power, power)
            power = times(power, base) if bit == "1" else power
        return power
