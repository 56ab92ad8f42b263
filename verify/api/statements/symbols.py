"""Symbols for parameters, and statements that hold for all of their values."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral, Number
from typing import Any, NoReturn, cast

from gmpy2 import mpq

from verify.api.notation.names import split_names
from verify.api.notation.numbers import to_formula, to_real
from verify.api.notation.parameters import setting
from verify.api.statements.exact import Exact
from verify.api.statements.provenance import MEASURE, Provenance, provenance_of
from verify.api.statements.statement import (
    Comparable,
    NumberComparison,
    Statement,
    Undecided,
    prove,
)
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Error, Parameter, Size, Theorem
from verify.kernel.formula import Call, Formula, Real, Variable, call
from verify.kernel.verdict import Verdict
from verify.search.options import Options

_OPPOSITES = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}


def refuse_to_steer(what: str) -> NoReturn:
    error = InputError(
        f"a parameter stands for all its values, so it cannot be {what}; "
        "loop with repeat(step, state, times=...), and state cases as theorems of their own"
    )
    if log := setting().log:
        log.refusals.append(error)
    raise error


def joined(*lists: Sequence[Parameter]) -> tuple[Parameter, ...]:
    known: dict[str, Parameter] = {}
    for each in (parameter for parameters in lists for parameter in parameters):
        if known.setdefault(each.name, each) != each:
            raise InputError("two symbols have the same name but different ranges")
    return tuple(known.values())


def formula_in(value: object, parameters: Sequence[Parameter]) -> Formula:
    """It may name these `parameters`, beside those of the theorem that is being stated."""
    own = [each.name for each in parameters if each not in setting().parameters]
    return to_formula(value, own, varying=True)


@dataclass(eq=False, repr=False)
class General(Statement):
    """`concrete` makes the statement of the theorem once it has no parameter or any_network
    left."""

    theorem: Theorem
    concrete: Callable[[Theorem], Statement]
    provenance: Provenance = MEASURE

    @property
    def relation(self) -> str:
        return self.theorem.relation

    def decide(self, options: Options) -> Verdict:
        from verify.search.families.decision import decide_theorem

        decide = decide_theorem if options.known is None else options.known.decide
        verdict = decide(self.theorem, lambda t, o: self.concrete(t).decide(o), options)
        return verdict if self.provenance is MEASURE else self.provenance.noted_in(verdict)

    def values_of(self, parameters: Mapping[str, object]) -> dict[str, Real]:
        names = [each.name for each in self.theorem.parameters]
        if unknown := parameters.keys() - set(names):
            raise InputError(f"{min(unknown)} is none of the parameters: {', '.join(names)}")
        values = {}
        for name, value in parameters.items():
            with located(name):
                values[name] = to_real(value)
        return values

    def at(self, **parameters: Any) -> Statement:
        from verify.search.families.samples import theorem_with

        theorem = theorem_with(self.theorem, self.values_of(parameters))
        if theorem.parameters or theorem.oracles:
            return General(theorem, self.concrete, self.provenance)
        return self.concrete(theorem)

    def _holds(self) -> bool:
        """`if k == 100:` must not quietly take one branch for all k."""
        is_formula = not isinstance(self.theorem.subject, Error | Size)
        if setting().parameters and (is_formula or not prove(self._alone())):
            refuse_to_steer("compared in an if, while, min or max")
        if not is_formula:
            return super()._holds()
        if verdict := prove(self._alone()):
            return True
        opposite = self.theorem._replace(relation=_OPPOSITES[self.relation])
        if prove(General(opposite, self.concrete)._alone()):
            return False
        raise Undecided(f"neither always nor never true; {verdict!r}")


def of_numbers(theorem: Theorem) -> Statement:
    value = cast(Real, theorem.subject)
    return NumberComparison(str(value), value, theorem.relation, theorem.bound)


def _operator(build: Callable[[Formula, Formula], Formula]) -> Callable[[Symbolic, Any], Symbolic]:
    def method(self: Symbolic, other: Any) -> Symbolic:
        if not isinstance(other, Symbolic | Number | Exact | str | Call) and not hasattr(
            other, "is_number"
        ):
            return NotImplemented  # type: ignore[no-any-return]
        if (frame := sys._getframe(1)).f_code is Fraction.__pow__.__code__:
            other = frame.f_locals["a"]  # a Fraction hands itself over as a float
        formula, parameters = self.beside(other)
        origin = self.provenance.joined(provenance_of(other))
        return Symbolic(build(self.formula, formula), parameters, origin)

    return method


def _floor(a: Formula, b: Formula) -> Formula:
    return call("floor", call("/", a, b))


@dataclass(frozen=True, eq=False, repr=False)
class Symbolic(Comparable):
    """A formula in parameters. Its arithmetic is exact, and its comparisons are statements."""

    formula: Formula
    parameters: tuple[Parameter, ...]
    provenance: Provenance = MEASURE
    __array_ufunc__ = None  # so that NumPy scalars defer to the operators below

    def beside(self, other: object) -> tuple[Formula, tuple[Parameter, ...]]:
        if isinstance(other, Symbolic):
            return other.formula, joined(self.parameters, other.parameters)
        return formula_in(other, self.parameters), self.parameters

    def _compared(self, relation: str, bound: object) -> Statement:
        if isinstance(bound, Comparable) and not isinstance(bound, Symbolic | Exact):
            return NotImplemented  # type: ignore[no-any-return]
        formula, parameters = self.beside(bound)
        theorem = Theorem(joined(setting().parameters, parameters), self.formula, relation, formula)
        return General(theorem, of_numbers, self.provenance.joined(provenance_of(bound)))

    def __repr__(self) -> str:
        """In brackets, so that it stays one operand inside the text of a formula, and is known
        there again."""
        if log := setting().log:
            log.pasted.add(f"({self.formula})")
        is_bare = log is None and isinstance(self.formula, Variable)
        return str(self.formula) if is_bare else f"({self.formula})"

    def __bool__(self) -> bool:
        refuse_to_steer("a truth value")

    def __index__(self) -> int:
        refuse_to_steer("a Python int, as in range(...) or a list's index")

    def __float__(self) -> float:
        refuse_to_steer('a float; write a function of it as a formula, such as "sqrt(M)"')

    def __hash__(self) -> int:
        refuse_to_steer("a key, as of a dict or a cache")

    def _applied(self, op: str) -> Symbolic:
        return replace(self, formula=call(op, self.formula))

    def __pos__(self) -> Symbolic:
        return self

    def __neg__(self) -> Symbolic:
        return self._applied("neg")

    def __abs__(self) -> Symbolic:
        return self._applied("abs")

    def __floor__(self) -> Symbolic:
        return self._applied("floor")

    def __ceil__(self) -> Symbolic:
        return self._applied("ceil")

    __int__ = __index__
    __add__ = _operator(lambda a, b: call("+", a, b))
    __radd__ = _operator(lambda a, b: call("+", b, a))
    __sub__ = _operator(lambda a, b: call("+", a, call("neg", b)))
    __rsub__ = _operator(lambda a, b: call("+", b, call("neg", a)))
    __mul__ = _operator(lambda a, b: call("*", a, b))
    __rmul__ = _operator(lambda a, b: call("*", b, a))
    __truediv__ = _operator(lambda a, b: call("/", a, b))
    __rtruediv__ = _operator(lambda a, b: call("/", b, a))
    __floordiv__ = _operator(_floor)
    __rfloordiv__ = _operator(lambda a, b: _floor(b, a))
    __mod__ = _operator(lambda a, b: call("+", a, call("neg", call("*", b, _floor(a, b)))))
    __pow__ = _operator(lambda a, b: call("^", a, b))
    __rpow__ = _operator(lambda a, b: call("^", b, a))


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
    return tuple(
        Symbolic(Variable(name), (Parameter(name, whole=True, low=mpq(int(start))),))
        for name, start in zip(variables, starts)
    )
