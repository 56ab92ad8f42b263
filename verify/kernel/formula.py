"""Formulas as trees, their exact values and their text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, cast

import gmpy2
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.functions import FUNCTIONS as TABLE

ZERO, ONE = mpq(0), mpq(1)


@dataclass(frozen=True, slots=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Call:
    """`op` applied to `args`: an operator, a function, or `pi` or `e` with no arguments.

    The arithmetic operators let irrational weights mix with rational ones. They drop zero terms,
    so they are for constants that are known to be defined; `call` drops nothing.
    """

    op: str
    args: tuple[Formula, ...] = ()

    def __str__(self) -> str:
        return _text(self)[0]

    @property
    def constant_args(self) -> tuple[Real, ...]:
        """`args`, for a call that is known to be a `Real`."""
        return cast("tuple[Real, ...]", self.args)

    def __add__(self, other: Real) -> Real:
        return self if other == 0 else Call("+", (*_operands("+", self), *_operands("+", other)))

    def __mul__(self, other: Real) -> Real:
        if other == 0:
            return ZERO
        return self if other == 1 else Call("*", (*_operands("*", other), *_operands("*", self)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Real:
        return Call("neg", (self,))

    def __sub__(self, other: Real) -> Real:
        return self + -other

    def __rsub__(self, other: Real) -> Real:
        return -self + other


Formula: TypeAlias = mpq | Variable | Call
Real: TypeAlias = mpq | Call  # a formula without variables


def _operands(op: str, formula: Formula) -> tuple[Formula, ...]:
    return formula.args if isinstance(formula, Call) and formula.op == op else (formula,)


def call(op: str, *args: Formula) -> Real:
    """`op(*args)`, worked out if the arguments and the result are rational."""
    if op == "/" and args[1] == 0:
        raise InputError("division by zero")
    rationals = [arg for arg in args if isinstance(arg, mpq)]
    value = rational_value(op, rationals) if len(rationals) == len(args) else None
    return Call(op, args) if value is None else value


def substitute(formula: Formula, values: Mapping[str, Formula]) -> Formula:
    if isinstance(formula, Variable):
        return values.get(formula.name, formula)
    if isinstance(formula, Call):
        if formula.op == "where" and isinstance(test := substitute(formula.args[0], values), mpq):
            return substitute(formula.args[1 if test >= 0 else 2], values)
        return call(formula.op, *(substitute(arg, values) for arg in formula.args))
    return formula


def variables_of(formula: Formula) -> set[str]:
    if isinstance(formula, Call):
        return set().union(*map(variables_of, formula.args))
    return {formula.name} if isinstance(formula, Variable) else set()


def has_variables(formula: Formula) -> bool:
    """It stops at the first, so that asking at every level of a formula stays cheap."""
    if isinstance(formula, Call):
        return any(map(has_variables, formula.args))
    return isinstance(formula, Variable)


def uses(formula: Formula, op: str) -> bool:
    return isinstance(formula, Call) and (
        formula.op == op or any(uses(a, op) for a in formula.args)
    )


def may_be_undefined(formula: Formula) -> bool:
    """False only if the formula has a value at every point. The parser checks constant parts."""
    if not (isinstance(formula, Call) and has_variables(formula)):
        return False
    last = formula.args[-1]
    if formula.op == "/":
        risky = not isinstance(last, mpq)
    elif formula.op == "^":
        risky = not (isinstance(last, mpq) and last >= 0 and last.denominator == 1)
    else:
        risky = formula.op in _COUNTING or _inside(formula.op) is not None
    return risky or any(map(may_be_undefined, formula.args))


def _inside(op: str) -> mpq | None:
    return TABLE[op].inside if op in TABLE else None


def guarded(formula: Formula, taken: Formula) -> Formula:
    """`formula` where `taken` is 1. Where that is 0, it has some value whatever the input."""
    if not (isinstance(formula, Call) and may_be_undefined(formula)):
        return formula
    op, args = formula.op, [guarded(arg, taken) for arg in formula.args]
    safe = ONE if op in _COUNTING else _inside(op)
    places = dict.fromkeys(range(len(args)), safe) if safe is not None else {}
    if op in ("/", "^") and may_be_undefined(Call(op, (Variable("z"), formula.args[1]))):
        places = {int(op == "/"): ONE}
    for place, value in places.items():
        args[place] = Call("+", (value, Call("*", (taken, Call("+", (args[place], -value))))))
    return Call(op, tuple(args))


def bits(value: mpq) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def rational_value(op: str, args: Sequence[mpq]) -> mpq | None:
    """The value of `op(*args)` if it is rational, else None. Raises where it is undefined."""
    if op in ("+", "*"):
        total = args[0]
        for arg in args[1:]:
            total = total + arg if op == "+" else total * arg
            _require_size(bits(total))
        return total
    value = (TABLE[op].exact if op in TABLE else _RATIONAL[op])(*args)
    if value is not None:
        _require_size(bits(value))
    return value


def _require_size(size: int) -> None:
    if size > limits.NUMBER_BITS:
        raise TooLarge(f"a number would be too large: the limit is {limits.NUMBER_BITS} bits")


def _divide(numerator: mpq, denominator: mpq) -> mpq:
    if denominator == 0:
        raise InputError("division by zero")
    return numerator / denominator


def _power(base: mpq, exponent: mpq) -> mpq | None:
    if base == 0:
        return _divide(ONE, base) if exponent < 0 else mpq(exponent == 0)
    if base < 0 and exponent.denominator != 1:
        raise InputError("a negative number has no real root or fractional power")
    if abs(base) == 1:
        return base if exponent.numerator % 2 else ONE
    # Estimated first, because GMP aborts the process on a power that it cannot hold.
    _require_size(int((bits(base) - 1) * abs(exponent)))
    if exponent.denominator > bits(base):
        return None
    if exponent.denominator != 1:
        top, top_exact = gmpy2.iroot(base.numerator, exponent.denominator)
        bottom, bottom_exact = gmpy2.iroot(base.denominator, exponent.denominator)
        if not (top_exact and bottom_exact):
            return None
        base = mpq(top, bottom)
    return mpq(base ** int(exponent.numerator))


def _natural(value: mpq, function: str) -> int:
    if value.denominator != 1 or value < 0:
        raise InputError(f"{function} needs whole numbers that are not negative")
    return int(value)


def _factorial(value: mpq) -> mpq:
    n = _natural(value, "factorial")
    _require_size(n * (n.bit_length() - 3))
    return mpq(gmpy2.fac(n))


def _binomial(top: mpq, bottom: mpq) -> mpq:
    n, k = _natural(top, "binomial"), _natural(bottom, "binomial")
    k = min(k, n - k)
    if k <= 0:
        return mpq(k == 0)
    _require_size(k * ((n // k).bit_length() - 1))
    return mpq(gmpy2.comb(n, k))


_RATIONAL: dict[str, Callable[..., mpq | None]] = {
    "pi": lambda: None,
    "e": lambda: None,
    "neg": lambda a: -a,
    "/": _divide,
    "^": _power,
    "min": lambda *args: min(args),
    "max": lambda *args: max(args),
    "where": lambda test, a, b: a if test >= 0 else b,
    "factorial": _factorial,
    "binomial": _binomial,
}
CONSTANTS = ("pi", "e")
_COUNTING = ("factorial", "binomial")
FUNCTIONS = (*TABLE, "min", "max", "where", *_COUNTING)

_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def _text(formula: Formula) -> tuple[str, int]:
    """Text that parses back to the same value, and how tightly it binds."""
    if isinstance(formula, Variable):
        return formula.name, _ATOM
    if isinstance(formula, mpq):
        whole = formula.denominator == 1
        return str(formula), _SUM if formula < 0 else _ATOM if whole else _PRODUCT
    op, args = formula.op, formula.args
    if op == "+":
        terms = [_text(arg)[0] for arg in args]
        rest = (f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:])
        return terms[0] + "".join(rest), _SUM
    if op == "neg":
        return "-" + _wrapped(args[0], _PRODUCT), _SUM
    if op == "*":
        return "*".join(_wrapped(arg, _PRODUCT) for arg in args), _PRODUCT
    if op == "/":
        return f"{_wrapped(args[0], _PRODUCT)}/{_wrapped(args[1], _POWER)}", _PRODUCT
    if op == "^":
        return f"{_wrapped(args[0], _ATOM)}^{_wrapped(args[1], _ATOM)}", _POWER
    if op == "where":
        return "where({} >= 0, {}, {})".format(*(_text(arg)[0] for arg in args)), _ATOM
    if op in CONSTANTS:
        # e is written as a call, so that a variable of that name cannot capture it.
        return ("exp(1)" if op == "e" else op), _ATOM
    return f"{op}({', '.join(_text(arg)[0] for arg in args)})", _ATOM


def _wrapped(formula: Formula, binding: int) -> str:
    text, own = _text(formula)
    return text if own >= binding else f"({text})"
