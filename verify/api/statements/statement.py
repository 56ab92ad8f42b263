"""Statements: comparisons that wait to be proved."""

from __future__ import annotations

import math
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from numbers import Real as AnyReal
from typing import Self, cast

from gmpy2 import mpq

from verify.api.notation.numbers import to_real
from verify.api.notation.source import caller
from verify.api.statements.ends import with_formats
from verify.api.statements.idioms import (
    NO_CONTEXT,
    Context,
    context_of_new,
    note_outcome,
    note_test,
    place_of,
)
from verify.api.statements.provenance import MEASURE, OWN_CODE, Provenance, provenance_of
from verify.kernel import limits
from verify.kernel.calculators.measured import decide_numbers
from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import Real
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, conjunction
from verify.search.options import DEFAULT_DIGITS, DEFAULT_TIMEOUT, Options
from verify.search.solve import solve
from verify.search.supervision import decide_within_limits

_TO_STATE = (
    "write all_of(...) for all(...), the opposite comparison for not, "
    "and a measure or exact(...) on the left of a comparison"
)


def as_written(bound: object) -> str:
    return str(bound) if isinstance(bound, str | Decimal) else ""


class Undecided(AssertionError):
    """A statement was used as a truth value, but was neither proved nor refuted."""


class Statement(ABC):
    """As a truth value it is True only if proved, False only if refuted, and raises otherwise."""

    context: Context
    written = ""  # the bound of a comparison, if it was given as text
    _verdict: Verdict | None = None
    _cut_short = ""  # advice, if it was false and so ended an `and` before the later parts

    def __new__(cls, *_: object, **__: object) -> Self:
        statement = super().__new__(cls)
        statement.context = context_of_new()
        return statement

    @abstractmethod
    def decide(self, options: Options) -> Verdict: ...

    def _alone(self) -> Statement:
        alone = copy(self)
        alone.context = NO_CONTEXT
        return alone

    def __bool__(self) -> bool:
        relation, plain = getattr(self, "relation", ""), isinstance(self, NumberComparison)
        running = note_test(self.context, sys._getframe(1), relation, plain=plain)
        holds = self._holds()
        if running:
            self._cut_short = note_outcome(running, as_statement(self)._alone(), holds=holds)
        return holds

    def _holds(self) -> bool:
        if self._verdict is None:
            self._verdict = prove(self._alone())
        if self._verdict.status not in ("proved", "refuted"):
            raise Undecided(repr(self._verdict))
        return self._verdict.status == "proved"

    def __eq__(self, other: object) -> bool:
        # By identity, `statement != False` would hold of every statement.
        if isinstance(other, Statement) or _is_truth_value(other):
            return bool(self) == bool(other)
        return NotImplemented

    __hash__ = object.__hash__

    def __and__(self, other: Statement) -> Statement:
        return all_of([self, other])

    def __rand__(self, other: bool) -> Statement:
        return all_of([other, self])

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}, not yet decided>"
            if self._verdict is None
            else repr(self._verdict)
        )

    def at(self, **parameters: int) -> Statement:
        """The statement with values for its free parameters."""
        raise InputError(f"the statement has no free parameter {', '.join(parameters)}")

    def changed(self, change: Callable[[Statement], Statement]) -> Statement:
        """With `change` applied to each single comparison in it."""
        return change(self)

    def trusting(self, theorem: str) -> Statement:
        """The same statement, with a cited `theorem` listed among what its verdict trusts."""
        if not isinstance(theorem, str):
            raise InputError(f"expected the name of a theorem, found {quoted(theorem)}")
        return _Trusting(as_statement(self), theorem)


class Comparable:
    """Something whose comparison with a bound is a statement."""

    def _compared(self, relation: str, bound: object) -> Statement:
        raise NotImplementedError

    def __bool__(self) -> bool:
        raise InputError("a quantity is not a statement; compare it with a bound")

    def __le__(self, bound: object) -> Statement:
        return self._compared("<=", bound)

    def __lt__(self, bound: object) -> Statement:
        return self._compared("<", bound)

    def __ge__(self, bound: object) -> Statement:
        return self._compared(">=", bound)

    def __gt__(self, bound: object) -> Statement:
        return self._compared(">", bound)

    def __eq__(self, bound: object) -> Statement:  # type: ignore[override]
        return self._compared("==", bound)

    def __ne__(self, bound: object) -> Statement:  # type: ignore[override]
        return self._compared("!=", bound)


@dataclass(eq=False, repr=False)
class Comparison(Statement):
    """The value of `problem` against `bound`; with no bound, a request for that value."""

    problem: Problem
    relation: str = "<="
    bound: Real | None = None

    def decide(self, options: Options) -> Verdict:
        verdict = solve(self.problem, Goal(self.relation, self.bound, options.digits), options)
        return replace(verdict, written=self.written)


_OPERATORS: dict[str, Callable[[mpq, float], bool]] = {
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def _rounding_may_decide(value: mpq, bound: float) -> bool:
    """As it would in 3/10 <= 0.3, where the float is a little less than what was typed."""
    if isinstance(bound, int) or not math.isfinite(bound) or Fraction(str(bound)) == bound:
        return False
    return abs(value - mpq(bound)) <= abs(mpq(bound)) / 2**40


@dataclass(eq=False, repr=False)
class NumberComparison(Statement):
    label: str
    value: Real
    relation: str
    bound: object
    provenance: Provenance = MEASURE

    def decide(self, options: Options) -> Verdict:
        verdict = decide_numbers(self.label, self.value, self.relation, to_real(self.bound))
        verdict = replace(verdict, written=as_written(self.bound))
        return self.provenance.joined(provenance_of(self.bound)).noted_in(verdict)

    def _holds(self) -> bool:
        # Libraries compare the numbers that they are given with floats, and sort them in bulk.
        if isinstance(self.value, mpq) and isinstance(self.bound, int | float):
            bound = int(self.bound) if isinstance(self.bound, int) else self.bound
            if self.relation in ("==", "!=") or not _rounding_may_decide(self.value, bound):
                return _OPERATORS[self.relation](self.value, bound)
        return super()._holds()

    def __repr__(self) -> str:
        return f"{self.label} = {self.value} {self.relation} {self.bound}"


@dataclass(eq=False, repr=False)
class _Conjunction(Statement):
    parts: list[Statement]

    def decide(self, options: Options) -> Verdict:
        return conjunction([part.decide(options) for part in self.parts])

    def __and__(self, other: Statement) -> Statement:
        whole = cast(_Conjunction, as_statement(self))
        return _Conjunction([*whole.parts, as_statement(other)])  # flat, however long the chain

    def at(self, **parameters: int) -> Statement:
        return _Conjunction([part.at(**parameters) for part in self.parts])

    def changed(self, change: Callable[[Statement], Statement]) -> Statement:
        return _Conjunction([part.changed(change) for part in self.parts])


@dataclass(eq=False, repr=False)
class _Trusting(Statement):
    statement: Statement
    theorem: str

    def decide(self, options: Options) -> Verdict:
        return self.statement.decide(options).assuming(self.theorem)

    def at(self, **parameters: int) -> Statement:
        return _Trusting(self.statement.at(**parameters), self.theorem)

    def changed(self, change: Callable[[Statement], Statement]) -> Statement:
        return _Trusting(self.statement.changed(change), self.theorem)


@dataclass(eq=False, repr=False)
class Reported(Statement):
    """A bare truth value, which may have come from samples or floats."""

    holds: bool
    place: str = ""

    def __repr__(self) -> str:
        return f"a bare {self.holds}; write all_of(...) for all(...)"

    def decide(self, options: Options) -> Verdict:
        place = f" ({self.place})" if self.place else ""
        return Verdict(
            status="tested" if self.holds else "refuted",
            statement=f"the claim's own code returned {self.holds}",
            method=OWN_CODE,
            trusts=(OWN_CODE,),
            assumes=(OWN_CODE,),
            reason=f"a bare True is no proof{place}; {_TO_STATE}" if self.holds else "",
        )


def _is_truth_value(value: object) -> bool:
    """Python's, NumPy's or SymPy's."""
    if (sympy := sys.modules.get("sympy")) and (value is sympy.true or value is sympy.false):
        return True
    return isinstance(value, bool) or (
        getattr(value, "dtype", None) == "bool" and not isinstance(value, Iterable)
    )


def as_statement(value: object, place: Callable[[], str] = lambda: place_of(caller())) -> Statement:
    """With the parts that Python's `and` has dropped. `place` says where `value` was written."""
    if isinstance(value, Statement):
        after, refusal = value.context
        if refusal:
            raise InputError(refusal)
        if after is None or after.is_open:
            return value
        return _Conjunction([*cast(tuple[Statement, ...], after.parts), value._alone()])
    if _is_truth_value(value):
        return Reported(bool(value), place())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return all_of(value)
    raise InputError(
        f"expected a statement, such as sup_error(...) <= bound; found {quoted(value)}"
    )


def _with_returned(statements: Iterable[object]) -> Iterator[object]:
    """A loop would drop what a generator returns, and leave that statement unchecked."""
    returned = yield from cast(Generator[object, None, object], statements)
    if returned is not None:
        yield returned


def all_of(statements: Iterable[object]) -> Statement:
    """The statement that each of `statements` holds."""
    if not isinstance(statements, Iterable):
        raise InputError(f"expected a list of statements, found {quoted(statements)}")

    def place() -> str:
        return place_of(getattr(statements, "gi_frame", None) or caller())

    parts = [as_statement(each, place) for each in _with_returned(statements)]
    if not parts:
        raise InputError("there is no statement to prove")
    return parts[0] if len(parts) == 1 else _Conjunction(parts)


class Statements(tuple[object, ...]):
    """Statements in a row. As a truth value it is all of them, where a tuple would be just true."""

    @classmethod
    def of(cls, statements: Iterable[object]) -> Statements:
        return cls(_with_returned(statements))

    def __bool__(self) -> bool:
        return bool(all_of(self))


def _leaves(whole: Statement) -> list[Statement]:
    if isinstance(whole, _Conjunction):
        return [leaf for part in whole.parts for leaf in _leaves(part)]
    return [whole]


def conjuncts(statement: object) -> list[Statement]:
    """Every part of what was written, for whoever gives the parts another meaning."""
    leaves = _leaves(whole := as_statement(statement))
    for each in (whole, *leaves):
        if each._cut_short:
            raise InputError(each._cut_short)
    return leaves


def sole_part(statement: object) -> Statement:
    first, *others = conjuncts(statement)
    if isinstance(first, Reported):
        raise InputError(f"expected one comparison, found {first!r}")
    if others:
        raise InputError(f"expected one comparison, found {1 + len(others)}; give each on its own")
    return first


def is_reported(statement: Statement) -> bool:
    """Whether any part of it is a bare truth value."""
    return any(
        is_reported(part.statement) if isinstance(part, _Trusting) else isinstance(part, Reported)
        for part in _leaves(statement)
    )


def to_options(timeout: float, digits: int = DEFAULT_DIGITS, *, sharpen: bool = True) -> Options:
    if not (isinstance(digits, Integral) and 1 <= digits <= limits.DIGITS):
        raise InputError(f"digits must be from 1 to {limits.DIGITS}")
    if not (isinstance(timeout, AnyReal) and timeout > 0):
        raise InputError("timeout must be a positive number of seconds")
    return Options.within(timeout, digits=int(digits), sharpen=sharpen)


def prove(
    statement: object, *, timeout: float = DEFAULT_TIMEOUT, digits: int = DEFAULT_DIGITS
) -> Verdict:
    """Decide a statement, or find a quantity to `digits` digits, within `timeout` seconds."""
    if callable(request := getattr(statement, "request", None)):
        statement = request()
    options = to_options(timeout, digits)
    return with_formats(decide_within_limits(as_statement(statement).decide, options))
