"""Verdicts, and how they follow from what has been shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Literal, NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, Extended
from verify.kernel.definedness import doubt_about
from verify.kernel.fields import Json
from verify.kernel.formula import Call, Real
from verify.kernel.ledger import Ledger, Point
from verify.kernel.problem import Problem
from verify.kernel.reals import compare, is_narrow

Status = Literal["proved", "refuted", "tested", "undecided"]
WORST_FIRST: tuple[Status, ...] = ("refuted", "undecided", "tested", "proved")

# The signs of value - bound under which each relation holds.
RELATIONS = {"<=": {-1, 0}, "<": {-1}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


class Goal(NamedTuple):
    """`value relation bound`; with no bound, to find the value to `digits` significant digits."""

    relation: str = "<="
    bound: Real | None = None
    digits: int = 10


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The outcome of a statement, with lower <= value <= upper."""

    status: Status
    statement: str
    method: str
    lower: Extended = -INFINITY
    upper: Extended = INFINITY
    exact: Real | None = None
    relation: str | None = None
    bound: Real | None = None
    witness: Point | None = None
    simple_witness: Point | None = None  # a short point that breaks the bound too
    variables: tuple[str, ...] = ()
    trusts: tuple[str, ...] = ()
    reason: str = ""
    scope: Literal["instances", "all"] = "instances"
    outline: tuple[str, ...] = ()  # the tree of a composed or inductive proof
    document: Json | None = None  # the certificate of a proof by induction
    problem: Problem | None = None
    steps: tuple[Json, ...] = ()
    parts: tuple[Verdict, ...] = ()

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        value = self.exact if self.exact is not None else f"[{self.lower}, {self.upper}]"
        text = f"{self.status}: {self.statement}; value {value}"
        if self.witness is not None:
            text += f" at ({', '.join(map(str, self.witness))})"
        return f"{text} ({self.reason})" if self.reason else text

    def _repr_html_(self) -> str:
        return str(import_module("verify.report.notebook").verdict_html(self))


def _sign(value: Extended | Real, bound: Real) -> int | None:
    if isinstance(value, float):
        return 1 if value > 0 else -1
    return compare(value, bound)


def status_from_signs(least: int | None, most: int | None, relation: str) -> Status:
    """From the signs of lower - bound and upper - bound; None is an unknown sign."""
    possible = range(-1 if least is None else least, (1 if most is None else most) + 1)
    holds = {sign in RELATIONS[relation] for sign in possible}
    return "proved" if holds == {True} else "refuted" if holds == {False} else "undecided"


def _enclosure(ledger: Ledger) -> tuple[Extended, Extended, Real | None]:
    lower, upper, exact = ledger.lower, ledger.upper, ledger.exact
    if isinstance(lower, mpq) and lower == upper:
        exact = lower
    if ledger.problem.norm == "min":
        return -upper, -lower, None if exact is None else -exact
    return lower, upper, exact


def _status_by_bounds(ledger: Ledger, goal: Goal) -> Status:
    lower, upper, exact = _enclosure(ledger)
    if goal.bound is None:
        return "proved" if is_narrow(lower, upper, goal.digits) else "undecided"
    if exact is not None and (sign := compare(exact, goal.bound)) is not None:
        return status_from_signs(sign, sign, goal.relation)
    return status_from_signs(_sign(lower, goal.bound), _sign(upper, goal.bound), goal.relation)


def status_of(ledger: Ledger, goal: Goal) -> Status:
    # A counterexample stands whatever the target does elsewhere, so only a proof waits for this.
    status = _status_by_bounds(ledger, goal)
    return "undecided" if status == "proved" and doubt_about(ledger) else status


def decide(ledger: Ledger, goal: Goal, reason: str = "") -> Verdict:
    """The verdict that the ledger supports. `reason` is kept if that is "undecided"."""
    lower, upper, exact = _enclosure(ledger)
    status, entries = status_of(ledger, goal), ledger.entries
    problem, trusts = ledger.problem, set(ledger.trusts)
    if status != _status_by_bounds(ledger, goal):
        reason = "; ".join(filter(None, (doubt_about(ledger), reason)))
    by_intervals = status == "proved" and ledger.upper == INFINITY and problem.may_be_undefined
    if by_intervals or isinstance(goal.bound, Call):
        trusts.add(BALLS)
    return Verdict(
        status=status,
        statement=str(problem) + ("" if goal.bound is None else f" {goal.relation} {goal.bound}"),
        method="; ".join(ledger.methods) or "none",
        lower=lower,
        upper=upper,
        exact=exact,
        relation=None if goal.bound is None else goal.relation,
        bound=goal.bound,
        witness=ledger.witness,
        variables=problem.region.variables,
        trusts=tuple(sorted(trusts, reverse=True)),
        reason=reason if status == "undecided" else "",
        outline=tuple(line for entry in entries for line in entry.finding.outline),
        problem=problem,
        steps=tuple(entry.step for entry in entries),
    )


def conjunction(parts: Sequence[Verdict]) -> Verdict:
    """The verdict of all `parts` together. Its figures are those of the first of the worst."""
    if len(parts) == 1:
        return parts[0]
    worst = min(parts, key=lambda part: WORST_FIRST.index(part.status))
    return replace(
        worst,
        trusts=tuple(dict.fromkeys(name for part in parts for name in part.trusts)),
        scope="all" if all(part.scope == "all" for part in parts) else "instances",
        parts=tuple(leaf for part in parts for leaf in part.parts or (part,)),
    )
