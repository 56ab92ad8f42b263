"""Declaring what a file claims and builds."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, product
from numbers import Integral
from typing import Any, Literal, NamedTuple, TypeVar, get_args, overload

from verify.api.notation.parameters import LongStreams
from verify.api.statements.idioms import place_of_result
from verify.api.statements.results import Coverage, Covers, Result, coverage_of
from verify.api.statements.statement import Statement, Statements, as_statement, is_reported
from verify.api.statements.symbols import General
from verify.api.statements.tracing import Ranges, flattened, parts_of, ranges_among, traced
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.families.family import Size
from verify.kernel.verdict import Status
from verify.search.memory import seldom_collecting

F = TypeVar("F", bound=Callable[..., Any])
Parameters = dict[str, Any]
ErratumKind = Literal["false as written", "missing hypothesis", "typo", "informal"]
MOST_INSTANCES = 10**6
DECLARED = "__claims__"  # a module's list of all the claims that were made while it was loaded


@dataclass(frozen=True, kw_only=True, eq=False)
class Claim:
    """A function from parameters to a statement, with the parameter values to try."""

    function: Callable[..., object]
    sweep: Mapping[str, tuple[Any, ...]]
    cases: tuple[Mapping[str, Any], ...]
    where: Callable[..., object] | None
    expected: Status
    source: str
    coverage: tuple[Coverage, ...]
    erratum: ErratumKind | None
    corrected: str
    general: bool = False  # the sweep is over free parameters of the statement: see `theorem`
    ranges: Ranges = field(default_factory=dict)  # the parameters that stand for all their values

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def covers(self) -> tuple[str, ...]:
        return tuple(each.result.heading for each in self.coverage)

    @property
    def text(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def parameter_names(self) -> list[str]:
        """With those that reach the function through **kwargs, as under a plain decorator."""
        listed = () if self.general else inspect.signature(self.function).parameters.values()
        named = [p.name for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        entries = ({name: self.ranges.get(name)} for name in chain(named, self.ranges))
        return list(dict.fromkeys(chain(*map(flattened, entries), *self.cases, self.sweep)))

    def __call__(self, *args: Any, **parameters: Any) -> Any:
        if self.ranges:
            given = inspect.signature(self.function).bind_partial(*args).arguments | parameters
            lists = {name: given.pop(name) for name in self.ranges.keys() & given.keys()}
            return self.statement(given | flattened(lists))
        made = self.function(*args, **parameters)
        return Statements.of(made) if isinstance(made, Iterator | list | tuple) else made

    def __bool__(self) -> bool:
        raise InputError(f"{self.name} is a claim, not a statement; call it with its parameters")

    def statement(self, parameters: Parameters | None) -> Statement:
        """The statement at `parameters`; with None, that of a theorem for all their values."""

        def stated(**arguments: Any) -> Statement:
            return as_statement(self.function(**arguments), lambda: place_of_result(self.function))

        given = parameters or {}
        fixed = {k: v for k, v in given.items() if self.general or k in flattened(self.ranges)}
        listed = {name: value for name, value in given.items() if name not in fixed}
        with seldom_collecting():
            statement = (
                traced(_without_sizes_of_streams(stated), self.ranges, listed)
                if self.ranges
                else stated(**listed)
            )
        if self.expected == "refuted" and is_reported(statement):
            raise InputError(
                "a bare True or False shows no counterexample; compare with exact(...)"
            )
        return statement.at(**fixed) if fixed else statement

    def admits(self, parameters: Parameters) -> bool:
        listed = {k: v for k, v in parameters.items() if k not in flattened(self.ranges)}
        return self.where is None or bool(self.where(**listed))

    def instances(self, overrides: Mapping[str, tuple[Any, ...]] | None = None) -> list[Parameters]:
        """Every combination of values, with `overrides` in place of the declared ones."""
        names = self.parameter_names
        changed = {name: values for name, values in (overrides or {}).items() if name in names}
        sweep = {**self.sweep, **changed}
        cases = [{k: v for k, v in case.items() if k not in changed} for case in self.cases]
        cases = [case for i, case in enumerate(cases) if not changed or case not in cases[:i]]
        if len(cases) * math.prod(map(len, sweep.values())) > MOST_INSTANCES:
            raise InputError(f"{self.name}: a sweep may have at most {MOST_INSTANCES} instances")
        combinations = (
            {**case, **dict(zip(sweep, values))}
            for case in cases
            for values in product(*sweep.values())
        )
        chosen = [each for each in combinations if self.admits(each)]
        if not chosen:
            raise InputError(f"{self.name}: the sweep is empty, so nothing would be checked")
        return [{name: each[name] for name in names if name in each} for each in chosen]


def _without_sizes_of_streams(stated: Callable[..., Statement]) -> Callable[..., Statement]:
    """A proof for all members counts sums as they are written out, and a long stream is laid out
    otherwise. It may show in the run on symbols, or only in one on numbers."""
    has_stream, sizes = False, list[Size]()

    def checked(**arguments: Any) -> Statement:
        nonlocal has_stream
        before = LongStreams.steps
        statement = stated(**arguments)
        has_stream |= LongStreams.steps != before
        subjects = (p.theorem.subject for p in parts_of(statement) if isinstance(p, General))
        sizes.extend(s for s in subjects if isinstance(s, Size) and s.kind != "depth")
        if sizes and has_stream:
            raise InputError(
                f"{sizes[0]}: of a long residual stream, a theorem can state no size but the "
                "depth; use @claim, or make one step a Network and apply it again and again"
            )
        return statement

    return checked


def _unbounded(value: object) -> object:
    """NumPy's integers wrap around, so that 3**m would be another bound than was written."""
    return int(value) if isinstance(value, Integral) and not isinstance(value, int) else value


def _cases(given: Iterable[Mapping[str, Any]], swept: Iterable[str]) -> tuple[Parameters, ...]:
    cases = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(case, Mapping) for case in cases):
        raise InputError(f'cases: expected a list such as [{{"m": 1}}], found {quoted(given)}')
    if twice := {name for case in cases for name in case}.intersection(swept):
        raise InputError(f"{min(twice)} is given both in cases and on its own")
    return tuple({name: _unbounded(value) for name, value in case.items()} for case in cases)


def _values(given: object) -> tuple[Any, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (_unbounded(given),)
    values = tuple(map(_unbounded, islice(given, MOST_INSTANCES + 1)))
    return tuple(sorted(values, key=str)) if isinstance(given, set | frozenset) else values


def _note(declared: Claim) -> None:
    """So that the loader notices a claim that is then overwritten or hidden."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is not None:
        frame.f_globals.setdefault(DECLARED, []).append(declared)


@overload
def claim(function: Callable[..., object], /) -> Claim: ...
@overload
def claim(**options: Any) -> Callable[[Callable[..., object]], Claim]: ...
def claim(
    function: Callable[..., object] | None = None,
    /,
    *,
    expect: Status | None = None,
    cases: Iterable[Mapping[str, Any]] = ({},),
    where: Callable[..., object] | None = None,
    source: str = "",
    covers: Covers = "",
    erratum: ErratumKind | None = None,
    corrected: str = "",
    general: bool = False,
    **sweep: object,
) -> Any:
    """Mark a function that returns, or yields, the statements to be proved.

    Each other keyword is a parameter with the values to sweep. `cases` lists combinations that are
    no product, and `where` filters. `covers` names what the claim checks: labels in the `source`,
    or a `result`. An `erratum` expects "refuted"; `corrected` names the claim that replaces it.
    """
    expected = expect or ("refuted" if erratum else "proved")
    if expected not in get_args(Status):
        known = "proved, refuted, tested or undecided"
        raise InputError(f"expect must be {known}, not {quoted(expect)}")
    if erratum is not None and erratum not in get_args(ErratumKind):
        raise InputError(f"erratum must be one of: {', '.join(get_args(ErratumKind))}")
    if not (isinstance(source, str) and isinstance(corrected, str)):
        raise InputError("source and corrected are text")
    coverage, ranges = coverage_of(covers, source), ranges_among(sweep)
    if ranges and not general:
        raise InputError(f"{min(ranges)} has a range, so this is a @theorem and not a @claim")
    sweep = {name: values for name, values in sweep.items() if name not in ranges}

    def declare(function: Callable[..., object]) -> Claim:
        if not callable(function):
            raise InputError("give a claim's options by name, and its text as the docstring")
        if isinstance(function, Claim):
            raise InputError(f"{function.name} is a claim already; give all options in one @claim")
        if not hasattr(function, "__name__"):
            raise InputError(f"expected a function made by def or lambda, found {quoted(function)}")
        declared = Claim(
            function=function,
            sweep={name: _values(values) for name, values in sweep.items()},
            cases=_cases(cases, [*sweep, *ranges]),
            where=where,
            expected=expected,
            source=source,
            coverage=coverage,
            erratum=erratum,
            corrected=corrected,
            general=general and not ranges,
            ranges=ranges,
        )
        with located(declared.name):
            for case in declared.cases:
                check_arguments(function, [] if declared.general else [*case, *sweep, *ranges])
                if where is not None:
                    with located("where"):
                        check_arguments(where, [*case, *sweep])
        declared.instances()
        _note(declared)
        return declared

    return declare if function is None else declare(function)


@overload
def theorem(function: Callable[..., object], /) -> Claim: ...
@overload
def theorem(**options: Any) -> Callable[[Callable[..., object]], Claim]: ...
def theorem(function: Callable[..., object] | None = None, /, **options: Any) -> Any:
    """As `claim`, but proved for all values of the parameters that are given as `Whole` or `Real`.

    With no such range, the function takes no arguments, and its statement has free parameters of
    its own. It is proved for all their values, and once more from the weights at each swept one.
    """
    declare = claim(general=True, **options)
    return declare if function is None else declare(function)


def check_arguments(function: Callable[..., object], names: Iterable[str]) -> None:
    if not callable(function):
        raise InputError(f"expected a function, found {quoted(function)}")
    try:
        inspect.signature(function).bind(**dict.fromkeys(names))
    except TypeError as error:
        wanted = ", ".join(inspect.signature(function).parameters) or "none"
        raise InputError(f"{error}; its parameters are: {wanted}") from None


def construction(function: F) -> F:
    """Mark a function that builds a network for `netproof export`. The first is the default."""
    function.is_construction = True  # type: ignore[attr-defined]
    return function


class Uncheckable(NamedTuple):
    label: str
    reason: str
    result: Result | None = None


def uncheckable(label: str | Result, reason: str) -> Uncheckable:
    """A statement of the source that no finite computation settles. Reports list those that a
    claim file holds in a top-level variable, alone or in a list."""
    if isinstance(label, Result):
        return Uncheckable(label.heading, reason, label)
    return Uncheckable(label, reason)
