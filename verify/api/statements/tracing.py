"""A theorem's function is called once with symbols. Since Python could tell those from numbers, it
is called with a few numbers too, and must then state just what the symbols' statements do there."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, cast

from verify.api.notation.numbers import to_formula, to_real
from verify.api.notation.parameters import Real, Setting, Whole, setting, within
from verify.api.statements.exact import from_real
from verify.api.statements.statement import Comparison, NumberComparison, Statement
from verify.api.statements.symbols import General, Symbolic
from verify.kernel.errors import InputError, Rejected, TooLarge, located, quoted
from verify.kernel.families.family import Parameter
from verify.kernel.formula import ONE, Formula, Variable, variables_of
from verify.kernel.reals import compare
from verify.kernel.region import is_infinite
from verify.kernel.verdict import Verdict, regardless_of
from verify.search.options import Options

Range = Whole | Real
Ranges = Mapping[str, Range | tuple[Range, ...]]
_TURNED = str.maketrans("<>", "><")
_RESERVED = ("z", "z2", "slope", "pi", "inf")


def ranges_among(options: Mapping[str, object]) -> dict[str, Range | tuple[Range, ...]]:
    found: dict[str, Range | tuple[Range, ...]] = {}
    for name, given in options.items():
        if isinstance(given, Whole | Real):
            found[name] = given
        elif isinstance(given, list | tuple) and any(isinstance(x, Whole | Real) for x in given):
            if not all(isinstance(each, Whole | Real) for each in given):
                raise InputError(f"{name}: a list holds ranges or values, not both")
            found[name] = tuple(given)
    return found


def flattened(ranges: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of a list `a` are named a_0, a_1 and so on."""
    pairs = [
        pair
        for name, given in ranges.items()
        for pair in (
            [(f"{name}_{place}", each) for place, each in enumerate(given)]
            if isinstance(given, tuple | list)
            else [(name, given)]
        )
    ]
    if len(dict(pairs)) < len(pairs):
        raise InputError("an entry of a list has the name of another parameter")
    return dict(pairs)


def parameters_of(ranges: Ranges, listed: Mapping[str, Formula]) -> tuple[Parameter, ...]:
    parameters: list[Parameter] = []
    for name, given in flattened(ranges).items():
        if name in _RESERVED or name.startswith("_"):
            raise InputError(
                f"a parameter cannot be named {name}, which means something in formulas"
            )
        ends = (given.least, given.most) if isinstance(given, Whole) else (given.low, given.high)
        values = {**listed, **{each.name: Variable(each.name) for each in parameters}}
        with located(name), within(Setting(tuple(parameters), values)):
            low, high = (
                None
                if end is None or is_infinite(end, upper=upper)
                else to_formula(end, (), varying=True)
                for end, upper in zip(ends, (False, True))
            )
        is_whole = isinstance(given, Whole)
        parameters.append(
            Parameter(name, is_whole, low, high, "none" if is_whole else given.open or "none")
        )
    return tuple(parameters)


@dataclass(eq=False, repr=False)
class Regardless(Statement):
    """A statement of a theorem in which no parameter occurs."""

    statement: Statement
    names: tuple[str, ...]

    def decide(self, options: Options) -> Verdict:
        return regardless_of(self.statement.decide(options), self.names)

    def at(self, **parameters: Any) -> Statement:
        left = tuple(name for name in self.names if name not in parameters)
        return Regardless(self.statement, left) if left else self.statement


def _with_bound_read(part: Statement) -> Statement:
    """A number is compared with a text only when that is decided, by when its names mean
    nothing."""
    if not (isinstance(part, NumberComparison) and isinstance(part.bound, str)):
        return part
    bound = to_formula(part.bound, (), varying=True)
    if not variables_of(bound):
        return replace(part, bound=bound)
    return Symbolic(part.value, setting().parameters, part.provenance)._compared(
        part.relation, part.bound
    )


def parts_of(statement: Statement) -> list[Statement]:
    parts: list[Statement] = []
    statement.changed(lambda part: parts.append(part) or part)  # type: ignore[func-returns-value]
    return parts


def _is_same(first: Statement, second: Statement) -> bool:
    from verify.search.families.attack import agree
    from verify.search.families.samples import with_adversary

    a, b = (
        each.concrete(with_adversary(each.theorem, ONE, ONE))
        if isinstance(each, General) and not each.theorem.parameters
        else each
        for each in (first, second)
    )
    if isinstance(a, Comparison) and isinstance(b, Comparison):
        return (
            a.relation == b.relation and _is_equal(a.bound, b.bound) and agree(a.problem, b.problem)
        )
    if isinstance(a, NumberComparison) and isinstance(b, NumberComparison):
        # A number on the left of a symbol has its comparison turned round.
        sides: list[tuple[Any, ...]] = [(a.value, b.value, a.bound, b.bound, a.relation)]
        sides.append((a.value, b.bound, a.bound, b.value, a.relation.translate(_TURNED)))
        return any(
            r == b.relation and _is_equal(p, q) and _is_equal(s, t) for p, q, s, t, r in sides
        )
    return type(a) is type(b) or isinstance(a, NumberComparison)


def _is_equal(a: object, b: object) -> bool:
    return a == b if a is None or b is None else compare(to_real(a), to_real(b)) in (0, None)


def _numbers(listed: Mapping[str, object]) -> dict[str, Formula]:
    """The listed values that a formula can name."""
    found: dict[str, Formula] = {}
    for name, value in listed.items():
        try:
            found |= {} if isinstance(value, str | bool) else {name: to_real(value)}
        except InputError:
            continue
    return found


def traced(
    call: Callable[..., Statement], ranges: Ranges, listed: Mapping[str, object]
) -> Statement:
    """What `call` states for all values in the `ranges`, beside the `listed` arguments."""
    from verify.search.families.samples import spot_checks

    numbers = _numbers(listed)
    parameters = parameters_of(ranges, numbers)
    names = tuple(each.name for each in parameters)

    def stated(values: Mapping[str, Formula], free: Sequence[Parameter]) -> Statement:
        def argument(name: str) -> object:
            return (
                Symbolic(values[name], tuple(free))
                if free
                else from_real(to_real(values[name]), name)
            )

        arguments = {
            name: [argument(f"{name}_{j}") for j in range(len(given))]
            if isinstance(given, tuple)
            else argument(name)
            for name, given in ranges.items()
        }
        with within(Setting(tuple(free), {**numbers, **values})):
            return call(**arguments, **listed).changed(_with_bound_read)

    try:
        statement = stated({name: Variable(name) for name in names}, parameters)
    except TypeError as error:
        if "Rational instance" not in str(error):
            raise
        raise InputError("Fraction takes no parameter; write 1 / 4**m, which is exact") from error
    statement = statement.changed(lambda p: p if isinstance(p, General) else Regardless(p, names))
    try:
        checks = list(islice(spot_checks(parameters), 3))
    except Rejected as error:
        raise InputError(f"the ranges: {error}") from None
    if not checks:
        raise InputError(f"no value was found in the ranges of {quoted(', '.join(names))}")
    for values in checks:
        label = ", ".join(f"{name} = {value}" for name, value in values.items())
        try:
            with located(f"at {label}"):
                members, plain = (
                    parts_of(statement.at(**cast(Any, values))),
                    parts_of(stated(values, ())),
                )
                is_same = len(members) == len(plain) and all(map(_is_same, members, plain))
        except TooLarge:
            continue
        if not is_same:
            raise InputError(
                f"at {label} the function states something else than it does with symbols; "
                "it must not ask what a parameter is, nor keep anything between calls or steps"
            )
    return statement
