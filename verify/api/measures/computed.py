"""Quantities that are computed outright: on balls, on finite sets, and counts of kinks."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from verify.api.notation.numbers import to_real
from verify.api.statements.exact import Exact, exact
from verify.api.statements.statement import Comparable, Statement, Undecided, prove
from verify.kernel.errors import Inapplicable, InputError, OutOfTime, located
from verify.kernel.formula import Real
from verify.kernel.measured import Measured, decide_measured
from verify.kernel.verdict import Goal, Verdict
from verify.search.options import Options


class Computed(Comparable):
    """Used like a `Quantity`. `compute(tick)` runs once, when the value is first needed."""

    def __init__(
        self,
        label: str,
        compute: Callable[[Callable[[], None]], Measured],
        variables: tuple[str, ...] = (),
    ) -> None:
        self.label, self._compute, self.variables = label, compute, variables
        self._measured: Measured | None = None

    def _compared(self, relation: str, bound: object) -> Statement:
        with located("bound"):
            return _Comparison(self, relation, to_real(bound))

    def __bool__(self) -> bool:
        raise InputError("a quantity is not a statement; compare it with a bound")

    def __repr__(self) -> str:
        return self.label

    def request(self) -> Statement:
        """What `prove(quantity)` decides: to find the value."""
        return _Comparison(self, "<=", None)

    def value(self) -> Exact:
        """The proved exact value. Where there is only an enclosure, use `prove(quantity)`."""
        verdict = prove(self)
        if verdict.exact is None:
            raise Undecided(f"no exact value was found: {verdict!r}")
        return exact(verdict.exact, self.label)

    def measured(self, deadline: float) -> Measured:
        def tick() -> None:
            if time.monotonic() > deadline:
                raise OutOfTime

        if self._measured is None:
            self._measured = self._compute(tick)
        return self._measured


@dataclass(eq=False, repr=False)
class _Comparison(Statement):
    quantity: Computed
    relation: str
    bound: Real | None

    def decide(self, options: Options) -> Verdict:
        label, relation, bound = self.quantity.label, self.relation, self.bound
        try:
            measured = self.quantity.measured(options.deadline)
        except (Inapplicable, OutOfTime) as refusal:
            return Verdict(
                status="undecided",
                statement=label if bound is None else f"{label} {relation} {bound}",
                method="none",
                relation=None if bound is None else relation,
                bound=bound,
                reason=str(refusal) or "the time limit was reached",
            )
        verdict = decide_measured(label, measured, Goal(relation, bound, options.digits))
        return replace(verdict, variables=self.quantity.variables)
