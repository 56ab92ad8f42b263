"""Verdicts, and how they follow from what has been shown."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Literal, NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, Extended
from verify.kernel.definedness import doubt_about
from verify.kernel.display import Displayed
from verify.kernel.errors import InputError, InternalError
from verify.kernel.fields import Json
from verify.kernel.formula import Call, Real
from verify.kernel.ledger import Ledger, Point
from verify.kernel.network import Net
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


def digest(*things: object) -> str:
    return sha256(repr(things).encode()).hexdigest()[:32]


class _Seal(NamedTuple):
    """What a verdict said when the kernel proved it."""

    statement: str
    figures: tuple[object, ...]
    trusts: frozenset[str]
    assumes: frozenset[str]


def _maker() -> str:
    """The module that is making a verdict, directly or by `replace`."""
    frame = sys._getframe(3)  # past `__post_init__` and `__init__`
    while frame.f_globals.get("__name__") in ("dataclasses", "copy") and frame.f_back:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))


@dataclass(frozen=True, kw_only=True)
class Verdict(Displayed):
    """The outcome of a statement, with lower <= value <= upper.

    Only the kernel makes a proved one. Others may copy it with a preface, notes or more trust.
    """

    status: Status
    statement: str
    method: str
    lower: Extended = -INFINITY
    upper: Extended = INFINITY
    exact: Real | None = None
    relation: str | None = None
    bound: Real | None = None
    written: str = field(default="", compare=False)  # the bound, if it was given as text
    witness: Point | None = None
    simple_witness: Point | None = None  # a short point that breaks the bound too
    variables: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()  # of the network's units
    trusts: tuple[str, ...] = ()
    assumes: tuple[str, ...] = ()  # of `trusts`: cited theorems, and the claim's own code
    reason: str = ""
    scope: Literal["instances", "all"] = "instances"
    for_all: tuple[str, ...] = ()  # the parameters for all values of which it is proved
    fails_at: tuple[tuple[str, str], ...] = ()  # the values of them that refute a theorem
    details: str = ""  # a digest of what `statement` leaves out, such as a list of points
    outline: tuple[str, ...] = ()  # the tree of a composed or inductive proof
    document: Json | None = None  # the certificate of a proof for all parameters
    problem: Problem | None = None
    steps: tuple[Json, ...] = ()
    parts: tuple[Verdict, ...] = ()
    _had_certificate: bool = False
    _seal: _Seal | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        seal = None
        if self.status == "proved":
            value = self.lower, self.upper, self.exact, self.witness
            figures = *value, self.relation, self.bound, self.scope, self.for_all
            seal = _Seal(self.statement, figures, frozenset(self.trusts), frozenset(self.assumes))
            if not self._keeps(seal) and not (maker := _maker()).startswith("verify.kernel."):
                fault = InternalError if maker.startswith("verify.") else InputError
                raise fault("only the kernel makes or alters a proved verdict; use prove(...)")
        object.__setattr__(self, "_seal", seal)

    def _keeps(self, new: _Seal) -> bool:
        return (
            (old := self._seal) is not None
            and new.statement.endswith(old.statement)
            and new.figures == old.figures
            and new.trusts >= old.trusts
            and new.assumes >= old.assumes
            and all(self.parts)
        )

    @property
    def certified(self) -> bool:
        """Whether every part has a certificate that replay checks."""
        if self.parts:
            return all(part.certified for part in self.parts)
        has_proof = self.problem is not None or self.document is not None or self._had_certificate
        return has_proof and self.status in ("proved", "refuted")

    @property
    def fingerprint(self) -> str:
        """A digest of the whole statement, without the weights of networks and the bound."""
        if self.parts:
            return digest(*(part.fingerprint for part in self.parts))
        return digest(self.statement.removesuffix(f" {self.relation} {self.bound}"), self.details)

    def assuming(self, *names: str) -> Verdict:
        """The same verdict, resting on `names` too."""
        trusts, assumes = dict.fromkeys(self.trusts + names), dict.fromkeys(self.assumes + names)
        return replace(self, trusts=tuple(trusts), assumes=tuple(assumes))

    def slim(self) -> Verdict:
        """Without the network and the proof, to be sent or kept beside its certificates."""
        parts, had = tuple(part.slim() for part in self.parts), self.certified
        return replace(
            self, problem=None, steps=(), document=None, parts=parts, _had_certificate=had
        )

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __str__(self) -> str:
        return Displayed.describe(self)

    def __repr__(self) -> str:
        value = self.exact if self.exact is not None else f"[{self.lower}, {self.upper}]"
        text = f"{self.status}: {self.statement}; value {value}"
        if self.witness is not None:
            text += f" at ({', '.join(map(str, self.witness))})"
        return f"{text} ({self.reason})" if self.reason else text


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
    if ledger.problem.measure.is_infimum:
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
        kinds=problem.network.kinds if type(problem.network) is Net else (),
        trusts=tuple(sorted(trusts, reverse=True)),
        reason=reason if status == "undecided" else "",
        outline=tuple(line for entry in entries for line in entry.finding.outline),
        problem=problem,
        steps=tuple(entry.step for entry in entries),
    )


def regardless_of(verdict: Verdict, parameters: tuple[str, ...]) -> Verdict:
    """For a statement that was made with symbols for the parameters, and has none of them."""
    return replace(verdict, scope="all", for_all=parameters) if verdict else verdict


def conjunction(parts: Sequence[Verdict]) -> Verdict:
    """The verdict of all `parts` together. Its figures are those of the first of the worst."""
    if len(parts) == 1:
        return parts[0]
    worst = min(parts, key=lambda part: WORST_FIRST.index(part.status))
    general = all(part.scope == "all" for part in parts)
    return replace(
        worst,
        kinds=tuple(sorted({name for part in parts for name in part.kinds})),
        trusts=tuple(dict.fromkeys(name for part in parts for name in part.trusts)),
        assumes=tuple(dict.fromkeys(name for part in parts for name in part.assumes)),
        scope="all" if general else "instances",
        for_all=tuple(dict.fromkeys(name for part in parts if general for name in part.for_all)),
        parts=tuple(leaf for part in parts for leaf in part.parts or (part,)),
    )
