"""A theorem's function is called once with symbols. Since Python could tell those from numbers, it
is called with a few numbers too, and must then state just what the symbols' statements do there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, cast

from gmpy2 import mpq

from verify.api.notation.numbers import to_formula, to_real
from verify.api.notation.parameters import Log, Real, Setting, Whole, on_symbols, setting, within
from verify.api.statements.exact import from_real
from verify.api.statements.statement import Comparison, NumberComparison, Reported, Statement
from verify.api.statements.symbols import General, Symbolic
from verify.kernel.errors import InputError, Rejected, TooLarge, located, quoted
from verify.kernel.families.case import declare_parameters
from verify.kernel.families.family import Parameter, describe_parameters
from verify.kernel.formula import ONE, Call, Formula, Variable, may_be_undefined, variables_of
from verify.kernel.reals import compare
from verify.kernel.region import is_infinite
from verify.kernel.verdict import Verdict, regardless_of
from verify.search.options import Options

Range = Whole | Real
Ranges = Mapping[str, Range | tuple[Range, ...]]
Values = Mapping[str, mpq | Call]
_SMALL, _LARGE = (mpq(1), mpq(2), mpq(5)), 16  # whole values, to take the place of larger ones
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


def _parts_that_may_fail(formula: Formula, names: set[str]) -> Iterator[Formula]:
    """The outermost quotients, powers and functions in it that are in these `names` alone."""
    if isinstance(formula, Call) and may_be_undefined(formula):
        if formula.op not in ("+", "*", "neg") and variables_of(formula) <= names:
            yield formula
        elif formula.op != "where":
            yield from (part for arg in formula.args for part in _parts_that_may_fail(arg, names))


def _subformulas(formulas: Iterable[Formula]) -> set[Formula]:
    found, waiting = set[Formula](), list(formulas)
    while waiting:
        if isinstance(formula := waiting.pop(), Call) and formula not in found:
            found.add(formula)
            waiting += formula.args
    return found


def _require_no_pole_lost(statement: Statement, log: Log) -> None:
    """A weight of 0 takes its other factors away, as in 0 * (x / c), so no proof sees them."""
    theorems = [part.theorem for part in parts_of(statement) if isinstance(part, General)]
    kept = _subformulas(f for each in theorems if log.partial for f in each.formulas())
    for formula, ranges in log.partial:
        for part in _parts_that_may_fail(formula, {each.name for each in ranges}):
            try:
                if part not in kept:
                    space, symbols = declare_parameters(ranges, lambda: None)
                    space.formula(part, symbols)
            except Rejected:
                raise InputError(
                    f"{part} drops out of the statement, but is not shown to be defined for all "
                    f"{describe_parameters(ranges)}"
                ) from None


class _Differs(InputError):
    """The function tells symbols from numbers."""


class _Function:
    """A theorem's function, beside its `listed` arguments."""

    def __init__(
        self, call: Callable[..., Statement], ranges: Ranges, listed: Mapping[str, object]
    ) -> None:
        self._call, self._ranges, self._listed = call, ranges, listed
        self._numbers = _numbers(listed)
        self.parameters = parameters_of(ranges, self._numbers)
        self._last: tuple[Values, list[Statement]] | None = None

    def _stated(self, argument: Callable[[str], object]) -> Statement:
        arguments = {
            name: [argument(f"{name}_{j}") for j in range(len(given))]
            if isinstance(given, tuple)
            else argument(name)
            for name, given in self._ranges.items()
        }
        return self._call(**arguments, **self._listed).changed(_with_bound_read)

    def on_symbols(self, *, is_brief: bool = False) -> Statement:
        free = self.parameters
        values = {each.name: Variable(each.name) for each in free}
        try:
            with on_symbols(Setting(free, {**self._numbers, **values}, is_brief=is_brief)) as log:
                statement = self._stated(lambda name: Symbolic(values[name], free))
        except TypeError as error:
            if "Rational instance" not in str(error):
                raise
            advice = "Fraction takes no parameter; write 1 / 4**m, which is exact"
            raise InputError(advice) from error
        _require_no_pole_lost(statement, log)
        names = tuple(values)
        return statement.changed(lambda p: p if isinstance(p, General) else Regardless(p, names))

    def _on_numbers(self, values: Values, *, is_brief: bool) -> list[Statement]:
        with within(Setting((), {**self._numbers, **values}, is_brief=is_brief)):
            return parts_of(self._stated(lambda name: from_real(values[name], name)))

    def member(self, statement: Statement, values: Values) -> list[Statement]:
        """What it states with these numbers, part for part as in the `statement` with symbols."""
        if self._last is None or self._last[0] != values:
            with located(_place(values)):
                self._last = values, self._on_numbers(values, is_brief=False)
        if len(self._last[1]) != len(parts_of(statement)):
            raise _differs(values)
        return self._last[1]

    def compare(self, statement: Statement, values: Values, *, is_brief: bool = False) -> bool:
        """Raises unless it states with numbers what the `statement` does there. False if those
        networks are too large to tell."""
        try:
            with located(_place(values)):
                members = parts_of(statement.at(**cast(Any, values)))
                plain = self._on_numbers(values, is_brief=is_brief)
                is_same = len(members) == len(plain) and all(map(_is_same, members, plain))
        except TooLarge:
            return False
        if not is_same:
            raise _differs(values)
        return True

    def compare_somewhere(self, statement: Statement) -> None:
        """Where a member is too large, loops are cut short in both runs. Failing that, small values
        serve, though they lie outside the ranges and the function may refuse them."""
        from verify.search.families.samples import spot_checks

        try:
            checks = list(islice(spot_checks(self.parameters), 3))
        except Rejected as error:
            raise InputError(f"the ranges: {error}") from None
        if not checks:
            names = ", ".join(each.name for each in self.parameters)
            raise InputError(f"no value was found in the ranges of {quoted(names)}")
        large = [values for values in checks if not self.compare(statement, values)]
        brief = self.on_symbols(is_brief=True) if large else statement
        left = [values for values in large if not self.compare(brief, values, is_brief=True)]
        if len(left) == len(checks) and not self._compare_outside(brief, checks[0]):
            raise TooLarge(
                "no member is small enough to check that the function states the same with numbers"
            )

    def _compare_outside(self, brief: Statement, first: Mapping[str, mpq]) -> bool:
        anywhere, compared = brief.changed(_without_ranges), False
        large = [p.name for p in self.parameters if p.whole and abs(first[p.name]) > _LARGE]
        for small in _SMALL:
            values = {**first, **dict.fromkeys(large, small)}
            try:
                compared |= self.compare(anywhere, values, is_brief=True)
            except _Differs:
                raise
            except (ArithmeticError, AssertionError, LookupError, ValueError):
                continue
        return compared


def _without_ranges(part: Statement) -> Statement:
    if not isinstance(part, General):
        return part
    free = tuple(each._replace(low=None, high=None) for each in part.theorem.parameters)
    return replace(part, theorem=part.theorem._replace(parameters=free))


def _place(values: Values) -> str:
    return "at " + ", ".join(f"{name} = {value}" for name, value in values.items())


def _differs(values: Values) -> _Differs:
    return _Differs(
        f"{_place(values)} the function states something else than it does with symbols; "
        "it must not ask what a parameter is, nor keep anything between calls or steps"
    )


@dataclass(eq=False, repr=False, kw_only=True)
class _Traced(General):
    """The part at `place` of the `whole` that a function states, with values `given` for some
    parameters. Of a member, it is the function's own run on numbers that counts."""

    function: _Function
    whole: Statement
    place: int
    given: Values

    def _all(self, values: Values) -> Values:
        known = {**self.given, **values}
        return {each.name: known[each.name] for each in self.function.parameters}

    def decide(self, options: Options) -> Verdict:
        verdict = super().decide(options)
        if verdict.status == "refuted":
            self.function.compare(self.whole, self._all(self.values_of(dict(verdict.fails_at))))
        return verdict

    def at(self, **parameters: Any) -> Statement:
        from verify.search.families.samples import theorem_with

        theorem = theorem_with(self.theorem, values := self.values_of(parameters))
        if theorem.parameters or theorem.oracles:
            return replace(self, theorem=theorem, given={**self.given, **values})
        own = self.function.member(self.whole, self._all(values))[self.place]
        # Python itself compares what math.floor gives, and a Repeated family may be left free.
        return self.concrete(theorem) if isinstance(own, Reported | General) else own


def traced(
    call: Callable[..., Statement], ranges: Ranges, listed: Mapping[str, object]
) -> Statement:
    """What `call` states for all values in the `ranges`, beside the `listed` arguments."""
    function, places = _Function(call, ranges, listed), count()
    function.compare_somewhere(whole := function.on_symbols())

    def with_function(part: Statement) -> Statement:
        place = next(places)
        if not isinstance(part, General):
            return part
        own = part.theorem, part.concrete, part.provenance
        return _Traced(*own, function=function, whole=whole, place=place, given={})

    return whole.changed(with_function)
