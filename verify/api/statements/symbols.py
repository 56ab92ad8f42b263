"""Whole-number symbols, for inequalities that hold for all of their values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, cast

from gmpy2 import mpq

from verify.api.notation.names import split_names
from verify.api.notation.numbers import to_formula
from verify.api.statements.statement import (
    Comparable,
    NumberComparison,
    Statement,
    Undecided,
    prove,
)
from verify.kernel.errors import InputError, OutOfTime
from verify.kernel.formula import Formula, Real, Variable, call, substitute
from verify.kernel.induction.inequalities import decide_for_all
from verify.kernel.reals import simplified
from verify.kernel.verdict import Verdict
from verify.search.attempt import ticker
from verify.search.options import Options

_OPPOSITES = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}


def value_at(formula: Formula, names: Sequence[str], parameters: Mapping[str, int]) -> Real:
    whole = all(isinstance(value, int | Integral) for value in parameters.values())
    if set(parameters) != set(names) or not whole:
        raise InputError(f"the statement needs a whole number for each of: {', '.join(names)}")
    values = {name: mpq(int(value)) for name, value in parameters.items()}
    return simplified(cast(Real, substitute(formula, values)))


def _operator(build: Callable[[Formula, Formula], Formula]) -> Callable[[Symbolic, Any], Symbolic]:
    def method(self: Symbolic, other: Any) -> Symbolic:
        formula, least = self.joined(other)
        return Symbolic(build(self.formula, formula), least)

    return method


@dataclass(frozen=True, eq=False, repr=False)
class Symbolic(Comparable):
    formula: Formula
    least: Mapping[str, int]

    def joined(self, other: object) -> tuple[Formula, Mapping[str, int]]:
        if not isinstance(other, Symbolic):
            return to_formula(other, self.least), self.least
        if any(self.least.get(name, least) != least for name, least in other.least.items()):
            raise InputError("two symbols have the same name but different ranges")
        return other.formula, {**self.least, **other.least}

    def _compared(self, relation: str, bound: object) -> Statement:
        return _ForAll(self.formula, relation, *self.joined(bound))

    def __repr__(self) -> str:
        return str(self.formula)

    def __bool__(self) -> bool:
        raise InputError("a symbol stands for all its values, so it cannot steer Python")

    def __neg__(self) -> Symbolic:
        return Symbolic(call("neg", self.formula), self.least)

    def __abs__(self) -> Symbolic:
        return Symbolic(call("abs", self.formula), self.least)

    __add__ = _operator(lambda a, b: call("+", a, b))
    __radd__ = _operator(lambda a, b: call("+", b, a))
    __sub__ = _operator(lambda a, b: call("+", a, call("neg", b)))
    __rsub__ = _operator(lambda a, b: call("+", b, call("neg", a)))
    __mul__ = _operator(lambda a, b: call("*", a, b))
    __rmul__ = _operator(lambda a, b: call("*", b, a))
    __truediv__ = _operator(lambda a, b: call("/", a, b))
    __rtruediv__ = _operator(lambda a, b: call("/", b, a))
    __pow__ = _operator(lambda a, b: call("^", a, b))
    __rpow__ = _operator(lambda a, b: call("^", b, a))


@dataclass(eq=False, repr=False)
class _ForAll(Statement):
    left: Formula
    relation: str
    right: Formula
    least: Mapping[str, int]

    def decide(self, options: Options) -> Verdict:
        try:
            return decide_for_all(
                self.left, self.relation, self.right, self.least, ticker(options.deadline)
            )
        except OutOfTime:
            text = f"{self.left} {self.relation} {self.right}"
            return Verdict(
                status="undecided",
                statement=text,
                method="none",
                reason="the time limit was reached",
            )

    def at(self, **parameters: int) -> Statement:
        left, right = (value_at(f, list(self.least), parameters) for f in (self.left, self.right))
        for name, least in self.least.items():
            if parameters[name] < least:
                raise InputError(
                    f"the statement is about {name} >= {least}, not {parameters[name]}"
                )
        return NumberComparison(str(self.left), left, self.relation, right)

    def __bool__(self) -> bool:
        # `if k == 100:` must not quietly take one branch for all k.
        if verdict := prove(self):
            return True
        if prove(_ForAll(self.left, _OPPOSITES[self.relation], self.right, self.least)):
            return False
        raise Undecided(f"neither always nor never true; {verdict!r}")


def for_all(*names: str, least: int | Sequence[int] = 0) -> tuple[Symbolic, ...]:
    """Symbols for all whole numbers from `least` on, which may be one number for each."""
    variables = split_names(names)
    if len(set(variables)) < len(variables):
        raise InputError(f"a symbol is named twice in {', '.join(variables)}")
    starts = list(least) if isinstance(least, Iterable) else [least] * len(variables)
    if len(starts) != len(variables) or not all(
        isinstance(start, int | Integral) for start in starts
    ):
        raise InputError("least must be a whole number, or one for each name")
    return tuple(Symbolic(Variable(x), {x: int(start)}) for x, start in zip(variables, starts))
