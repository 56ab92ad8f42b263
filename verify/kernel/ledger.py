"""The gate. Search and replay alike hand steps to a ledger, which keeps what they prove."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import INFINITY, RATIONALS, Extended
from verify.kernel.errors import Contradiction, Inapplicable, InputError, Rejected, quoted
from verify.kernel.fields import Json, items
from verify.kernel.formula import ZERO, Real
from verify.kernel.frozen import frozen
from verify.kernel.problem import Problem, Side
from verify.kernel.reals import compare

T = TypeVar("T")
Point = tuple[Real, ...]

# Every proof rule: its name in a certificate, and the module of the kernel that has `check_<name>`.
# Modules load on first use, to keep the command's start short.
RULES = {
    "witness": "witness",
    "intervals": "boxes",
    "fold": "piecewise.peel",
    "pieces": "piecewise.pieces",
    "integral": "piecewise.integrals",
    "slopes": "piecewise.slopes",
    "kinks": "piecewise.kinks",
    "taylor": "smooth.rule",
    "substitution": "smooth.substitution",
    "ridge": "smooth.ridge",
    "hulls": "smooth.hulls",
    "tails": "calculus.tails",
    "identity": "calculus.identity",
    "tie": "calculus.tie",
    "antiderivative": "calculus.antiderivative",
    "branch": "dense.rule",
    "lattice": "dense.lattice",
    "zero_one": "dense.zero_one",
    "level_set": "dense.level_set",
    "rnorm": "shallow.rnorm",
    "nearby": "nearby",
    "summaries": "summaries.rule",
    "blocks": "compose.rule",
    "median": "compose.median",
    "split": "cutting.split",
    "sum": "cutting.sums",
    "thin": "integrals.thin",
    "strips": "integrals.strips",
    "rival": "integrals.rival",
    "secant": "secant",
    "split_lp": "cutting.integrals",
    "sum_lp": "cutting.integrals",
    "partials": "cutting.partials",
    "floors": "cutting.floors",
    "gates": "cutting.gates",
    "names": "cutting.names",
}
# Any other rule would take a strip for a part of the domain.
_KNOW_STRIPS = ("witness", "intervals", "split", "sum", "names")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What one step proves, in terms of the problem's sides.

    uppers: a bound on each side named. lower: some side is at least this, and is so at `witness` if
    there is one. exact: the largest of the sides in `uppers` has just this value.
    outline: the tree of a proof that rests on lemmas, as indented lines.
    notes: leads for the search, such as where to look for a witness; the kernel never reads them.
    """

    method: str
    uppers: Mapping[Side, Extended] = field(default_factory=dict)
    lower: Extended = -INFINITY
    witness: Point | None = None
    exact: Real | None = None
    trusts: tuple[str, ...] = (RATIONALS,)
    outline: tuple[str, ...] = ()
    notes: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "uppers", frozen(dict(self.uppers)))


class Entry(NamedTuple):
    step: Json
    finding: Finding


class Ledger:
    """Bounds `lower` <= largest side <= `upper`, with the steps that they rest on.

    `tick` is called often during long steps, and may raise `OutOfTime`. All else is read-only.
    """

    def __init__(self, problem: Problem, tick: Callable[[], None] = lambda: None) -> None:
        self._problem = problem
        self.tick = tick
        self._lower: Extended = -INFINITY if problem.measure.is_signed else ZERO
        self._uppers: dict[Side, Extended] = dict.fromkeys(problem.sides, INFINITY)
        self._witness: Point | None = None
        self._exact: dict[Side, Real] = {}
        self._support: dict[object, Entry] = {}
        self._shared: dict[object, Any] = {}
        self._lemmas: dict[Problem, Ledger] = {}
        self._nesting = 0

    @property
    def problem(self) -> Problem:
        return self._problem

    @property
    def lower(self) -> Extended:
        return self._lower

    @property
    def uppers(self) -> Mapping[Side, Extended]:
        return MappingProxyType(self._uppers)

    @property
    def upper(self) -> Extended:
        return max(self._uppers.values())

    @property
    def witness(self) -> Point | None:
        return self._witness

    @property
    def has_points(self) -> bool:
        """Whether it is plain that the domain is not empty: a box, or a lower bound, shows it."""
        return "lower" in self._support or not all(part.cuts for part in self.problem.region.parts)

    @property
    def exact(self) -> Real | None:
        """The value, if a step has given it as a formula and no side can exceed it."""
        ceilings = [self._exact.get(side, upper) for side, upper in self.uppers.items()]
        for value in self._exact.values():
            if all(
                not isinstance(c, float) and (c is value or compare(c, value) in (-1, 0))
                for c in ceilings
            ):
                return value
        return None

    @property
    def entries(self) -> list[Entry]:
        """The steps that the present bounds need. No step depends on another."""
        return list({id(entry): entry for entry in self._support.values()}.values())

    @property
    def methods(self) -> list[str]:
        methods = {
            name: None for entry in self.entries for name in entry.finding.method.split("; ")
        }
        return [method for method in methods if method != "witness"] or list(methods)

    @property
    def trusts(self) -> tuple[str, ...]:
        return tuple(
            sorted({name for e in self.entries for name in e.finding.trusts}, reverse=True)
        )

    @property
    def outline(self) -> list[str]:
        """What is shown from above, then the trees of the steps that show it."""
        bound = f">= {-self.upper}" if self.problem.measure.is_infimum else f"<= {self.upper}"
        methods = "; ".join(self.methods) or "nothing"
        below = (f"  {line}" for entry in self.entries for line in entry.finding.outline)
        return [f"{self.problem} {bound}, by {methods}", *below]

    def lemma(self, problem: Problem, steps: object) -> Ledger:
        """The ledger of another problem, once `steps` have been applied to it."""
        if self._nesting == limits.LEMMA_DEPTH:
            raise Rejected(f"lemmas are nested more than {limits.LEMMA_DEPTH} deep")
        lemma = self._lemmas.setdefault(problem, Ledger(problem))
        lemma.tick, lemma._nesting = self.tick, self._nesting + 1
        for step in items(steps, "lemma"):
            if not isinstance(step, dict):
                raise Rejected("a step is not an object")
            if all(step is not entry.step for entry in lemma.entries):
                lemma.apply(step)
        return lemma

    def shared(self, build: Callable[[Ledger], T]) -> T:
        """`build(self)`, computed once for all steps. The search may hold it, so containers are
        frozen, and an object must be `locked` or keep its state private.
        """
        if build not in self._shared:
            self._shared[build] = frozen(build(self))
        result: T = self._shared[build]
        return result

    def forget(self) -> None:
        """Drop the work that steps share, which a step that was cut off may have left half done."""
        self._shared, self._lemmas = {}, {}

    def apply(self, step: Json) -> Finding:
        """Check `step` and record what it proves. Raises `Rejected` if it does not hold."""
        rule = step.get("rule")
        if not isinstance(rule, str) or rule not in RULES:
            raise Rejected(f"unknown rule {quoted(rule)}")
        if self.problem.region.strips and rule not in _KNOW_STRIPS:
            raise Inapplicable(f"the rule {rule} is not for a domain with strips")
        check = getattr(import_module(f"verify.kernel.{RULES[rule]}"), f"check_{rule}")
        finding: Finding = check(self, step)
        self._record(Entry(frozen(step), finding))
        return finding

    def _record(self, entry: Entry) -> None:
        finding = entry.finding
        for bound in (finding.lower, *finding.uppers.values()):
            if type(bound) is not mpq and bound not in (INFINITY, -INFINITY):
                raise Contradiction(f"{finding.method} gave the inexact bound {bound!r}")
        for side, upper in finding.uppers.items():
            if side in self.uppers and upper < self.uppers[side]:
                self._uppers[side], self._support[side] = upper, entry
        first_witness = finding.witness is not None and self.witness is None
        if finding.lower > self.lower or (finding.lower == self.lower and first_witness):
            self._lower, self._witness = finding.lower, finding.witness
            self._support["lower"] = entry
        if finding.exact is not None:
            for side in finding.uppers:
                self._exact[side], self._support["exact", side] = finding.exact, entry
        if self.lower > self.upper:
            if not self.has_points:
                raise InputError("the domain is empty")  # or no norm would be negative
            raise Contradiction(
                f"{self.problem}: the lower bound {self.lower} exceeds the upper bound {self.upper}"
            )


def methods_of(own: str, lemmas: Iterable[Ledger]) -> str:
    """A rule's own method, then each of those that its lemmas use."""
    names = (name for lemma in lemmas for name in lemma.methods)
    return "; ".join(dict.fromkeys([own, *names]))
