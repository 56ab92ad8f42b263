"""Quantities that are computed outright: on balls, on finite sets, and counts of kinks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from verify.api.measures.quantities import AnyQuantity
from verify.api.statements.statement import Statement
from verify.kernel.calculators.measured import Measured, decide_measured
from verify.kernel.errors import Inapplicable, OutOfTime
from verify.kernel.formula import Real
from verify.kernel.verdict import Goal, Verdict, digest
from verify.search.attempt import ticker
from verify.search.options import Options


class Computed(AnyQuantity):
    """Used like a `Quantity`. `compute(tick)` runs once, when the value is first needed."""

    def __init__(
        self,
        label: str,
        compute: Callable[[Callable[[], None]], Measured],
        calculator: str,
        details: object,
        variables: tuple[str, ...] = (),
        kinds: tuple[str, ...] = (),
    ) -> None:
        """`details` is all that `label` leaves out of the statement, but for weights."""
        self.calculator, self.details, self.kinds = calculator, details, kinds
        self.label, self._compute, self.variables = label, compute, variables
        self._measured: Measured | None = None

    def _against(self, relation: str, bound: Real | None) -> Statement:
        return _Comparison(self, relation, bound)

    def __repr__(self) -> str:
        return self.label

    def measured(self, deadline: float) -> Measured:
        if self._measured is None:
            self._measured = self._compute(ticker(deadline))
        return self._measured


@dataclass(eq=False, repr=False)
class _Comparison(Statement):
    quantity: Computed
    relation: str
    bound: Real | None

    def decide(self, options: Options) -> Verdict:
        label, relation, bound = self.quantity.label, self.relation, self.bound
        details = digest(self.quantity.details)
        try:
            measured = self.quantity.measured(options.deadline)
        except (Inapplicable, OutOfTime) as refusal:
            return Verdict(
                status="undecided",
                statement=label if bound is None else f"{label} {relation} {bound}",
                method="none",
                relation=None if bound is None else relation,
                bound=bound,
                details=details,
                reason=str(refusal) or "the time limit was reached",
            )
        goal = Goal(relation, bound, options.digits)
        verdict = decide_measured(label, measured, goal, self.quantity.calculator)
        verdict = replace(verdict, variables=self.quantity.variables, kinds=self.quantity.kinds)
        return replace(verdict, details=details, written=self.written)
