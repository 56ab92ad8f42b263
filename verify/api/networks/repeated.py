"""Families of networks given as data, so that a statement can be proved for all their members."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from verify.api.networks.layers import WrittenLayer
from verify.api.networks.network import Network
from verify.api.notation.domains import comparisons
from verify.api.notation.names import split_names
from verify.api.notation.numbers import to_formula, to_list
from verify.api.statements.statement import Comparable, Comparison, Statement
from verify.api.statements.symbols import value_at
from verify.kernel.errors import Inapplicable, InputError, OutOfTime, Rejected, located, quoted
from verify.kernel.fields import choice
from verify.kernel.formula import ZERO, Formula, call, variables_of
from verify.kernel.induction.document import certified
from verify.kernel.induction.rule import Theorem
from verify.kernel.induction.scheme import HOMOGENEOUS, Scheme, Template
from verify.kernel.induction.series import expand, monomial
from verify.kernel.induction.sizes import decide_size
from verify.kernel.parser import NAME, parse_formula
from verify.kernel.problem import Problem
from verify.kernel.verdict import Verdict
from verify.search.attempt import ticker
from verify.search.invariants import Invariant, find_induction
from verify.search.options import Options

_RANGE = re.compile(rf"\s*({NAME.pattern})\s*=\s*(-?[0-9]{{1,9}})\s*\.\.(.+)")
_MEMBERS_TRIED = (0, 1, 2, 3, 4, 6, 8, 16, 32, 64, 128)  # beyond the least, if induction fails
_SECONDS_TO_REFUTE = 10.0


def _template(given: Sequence[Any], names: Sequence[str]) -> Template:
    if (
        isinstance(given, WrittenLayer)
        or not isinstance(given, list | tuple)
        or not 1 <= len(given) <= 3
    ):
        raise InputError(f"expected a tuple (weights, bias, activation), found {quoted(given)}")

    def formulas(entries: Iterable[object], of: str) -> tuple[Formula, ...]:
        return tuple(to_formula(entry, names) for entry in to_list(entries, of))

    defaults: list[Any] = [None, None, "relu"]
    weights, bias, activation = list(given) + defaults[len(given) :]
    rows = tuple(formulas(row, "weights") for row in to_list(weights, "rows"))
    biases = (ZERO,) * len(rows) if bias is None else formulas(bias, "biases")
    kinds = (
        [activation] * len(rows)
        if isinstance(activation, str)
        else to_list(activation, "activations")
    )
    return Template(rows, biases, tuple(choice(kind, "activation", HOMOGENEOUS) for kind in kinds))


def _difference(a: Formula, b: Formula) -> Formula:
    return a if b == 0 else call("neg", b) if a == 0 else call("+", a, call("neg", b))


def _range(over: str) -> tuple[str, int, str, int]:
    if isinstance(over, str) and (match := _RANGE.fullmatch(over)):
        end = parse_formula(match[3], NAME.findall(match[3]))
        for parameter in variables_of(end):
            try:
                terms = expand(end)
            except Inapplicable:
                break
            offset = terms.pop((), ZERO)
            if terms == monomial(parameter) and offset % 1 == 0:
                return match[1], int(match[2]), parameter, int(offset)
    raise InputError(f'over: expected a range such as "k = 2..m+1", found {quoted(over)}')


class Repeated:
    """The networks `first`, then `block` for each index in the range `over`, then `last`.

    A layer is (weights, bias, activation), where the bias may be None and the activation is "relu"
    if left out. Entries may be formulas in the parameter and, in the block, in the index. `state`
    names the outputs of the block, for invariants. Call the family to get a member.
    """

    def __init__(
        self,
        *,
        first: Iterable[Sequence[Any]] = (),
        block: Iterable[Sequence[Any]],
        last: Iterable[Sequence[Any]],
        over: str,
        least: int = 1,
        state: str = "",
    ) -> None:
        index, start, parameter, offset = _range(over)
        if not isinstance(least, int | Integral):
            raise InputError(f"least must be a whole number, not {quoted(least)}")
        sections = []
        for name, layers in (("first", first), ("block", block), ("last", last)):
            with located(name):
                written = to_list(layers, "layers")
                sections.append(tuple(_template(each, (index, parameter)) for each in written))
        self.scheme = Scheme(
            sections[0], sections[1], sections[2], index, start, parameter, offset, int(least)
        )
        size = len(self.scheme.block[-1].bias)
        names = split_names([state]) or tuple(f"s{unit}" for unit in range(1, size + 1))
        if len({*names} - {index}) != size:
            raise InputError(
                f"state needs {size} different names, one for each output of the block"
            )
        self.invariant = Invariant(names)

    def __call__(self, value: int) -> Network:
        if not isinstance(value, int | Integral):
            raise InputError(f"{self.scheme.parameter} must be a whole number, not {value}")
        return Network.of(self.scheme.network(int(value)))

    def with_invariant(self, *inequalities: str, target: str | None = None) -> Repeated:
        """The same family, with what holds of the outputs of the block with a given index.

        `inequalities` are linear in those outputs; `target` is a polynomial in them that equals the
        target. What is left out is searched for, and what is given is checked like anything else.
        """
        names, twin = (*self.invariant.state, self.scheme.index), copy(self)
        with located("invariant"):
            gaps = tuple(
                _difference(larger, smaller)
                for each in inequalities
                for larger, smaller in comparisons(each, names)
            )
            identity = None if target is None else to_formula(target, names)
        twin.invariant = Invariant(self.invariant.state, gaps or None, identity)
        return twin

    @property
    def least_member(self) -> Network:
        return self(self.scheme.least)

    def quantity(self, problem: Problem) -> Comparable:
        """`problem`, which is posed for the least member, for every member."""

        def member(network: Network, relation: str, bound: Any) -> Statement:
            return Comparison(replace(problem, network=network.net), relation, bound)

        def general(relation: str, bound: Formula, tick: Callable[[], None]) -> Verdict:
            theorem = Theorem(self.scheme, problem, relation, bound)
            step = find_induction(theorem, self.invariant, tick)
            try:
                return certified(theorem, step, tick)
            except Rejected as error:
                if isinstance(error, Inapplicable) or self.invariant.inequalities is not None:
                    raise
                raise Rejected(f"{error}; with_invariant(...) can give a stronger one") from None

        return _OfEveryMember(self, str(problem), member, general)

    def _size(self, measure: str) -> Comparable:
        def member(network: Network, relation: str, bound: Any) -> Statement:
            statement: Statement = getattr(network, measure)._compared(relation, bound)
            return statement

        def general(relation: str, bound: Formula, tick: Callable[[], None]) -> Verdict:
            return decide_size(self.scheme, measure, relation, bound, tick)

        return _OfEveryMember(self, measure.replace("_", " "), member, general)

    @property
    def depth(self) -> Comparable:
        return self._size("depth")

    @property
    def width(self) -> Comparable:
        return self._size("width")

    @property
    def units(self) -> Comparable:
        return self._size("units")

    @property
    def nonzero_parameters(self) -> Comparable:
        return self._size("nonzero_parameters")

    @property
    def largest_parameter(self) -> Comparable:
        return self._size("largest_parameter")


@dataclass(frozen=True, eq=False, repr=False)
class _OfEveryMember(Comparable):
    family: Repeated
    label: str
    member: Callable[[Network, str, Any], Statement]
    general: Callable[[str, Formula, Callable[[], None]], Verdict]

    def __repr__(self) -> str:
        return f"{self.label}, for every {self.family.scheme.parameter}"

    def _compared(self, relation: str, bound: object) -> Statement:
        with located("bound"):
            return _ForEveryMember(
                self, relation, to_formula(bound, [self.family.scheme.parameter])
            )


@dataclass(eq=False, repr=False)
class _ForEveryMember(Statement):
    quantity: _OfEveryMember
    relation: str
    bound: Formula

    def at(self, **parameters: int) -> Statement:
        family = self.quantity.family
        bound = value_at(self.bound, [family.scheme.parameter], parameters)
        return self.quantity.member(family(*parameters.values()), self.relation, bound)

    def decide(self, options: Options) -> Verdict:
        name, least = self.quantity.family.scheme.parameter, self.quantity.family.scheme.least
        try:
            verdict = self.quantity.general(self.relation, self.bound, ticker(options.deadline))
        except (Rejected, OutOfTime) as failure:
            text = f"{self.quantity.label} {self.relation} {self.bound}"
            text += f" for all whole {name} >= {least}"
            reason = str(failure) or "the time limit was reached"
            verdict = Verdict(status="undecided", statement=text, method="induction", reason=reason)
        if verdict.status != "undecided":
            return verdict
        deadline = min(options.deadline, Options.within(_SECONDS_TO_REFUTE).deadline)
        held = []
        for value in (least + more for more in _MEMBERS_TRIED):
            member = self.at(**{name: value}).decide(replace(options, deadline=deadline))
            if member.status == "refuted":
                return replace(
                    member,
                    statement=f"at {name} = {value}, {member.statement}",
                    reason=verdict.reason,
                )
            if member.status == "undecided":
                break
            held.append(str(value))
        found = f"; it is proved for {name} = {', '.join(held)}" if held else ""
        return replace(verdict, reason=verdict.reason + found)
