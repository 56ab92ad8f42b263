"""Quantities that are computed outright: on balls, on finite sets, and counts of kinks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from verify.api.measures.quantities import AnyQuantity
from verify.api.measures.residuals import Residual
from verify.api.statements.provenance import target_digest, with_details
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
        given: Residual,
        variables: tuple[str, ...] = (),
        points: object = None,
    ) -> None:
        self.calculator, self.given = calculator, given
        # All that `label` leaves out of the statement, but for weights.
        self.details = given.details if points is None else (given.details, points)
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
        details, target = digest(self.quantity.details), self.quantity.given.target
        return with_details(self._decided(options), details, target_digest(target))

    def _decided(self, options: Options) -> Verdict:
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
        goal = Goal(relation, bound, options.digits)
        verdict = decide_measured(label, measured, goal, self.quantity.calculator)
        variables, kinds = self.quantity.variables, self.quantity.given.kinds
        return replace(verdict, variables=variables, kinds=kinds, written=self.written)
