"""The float run: a network's error when its weights and all its arithmetic are rounded.

The value is the worst over the inputs of the domain that the format holds, and over all runs that
`drift` allows; an output that is not finite has an infinite error. The reference run, one of them,
bounds it from below. The exact error of the rounded network plus the drift bounds it from above.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended, Value, ends, precision
from verify.kernel.errors import Contradiction, InputError, Rejected, located
from verify.kernel.evaluate import Values
from verify.kernel.floats.drift import IEEE, LIBRARY, Drift, enclose_drift
from verify.kernel.floats.operations import operation
from verify.kernel.floats.program import (
    Apply,
    Program,
    in_format,
    program_to_judge,
    runs_as_stored,
)
from verify.kernel.floats.reference import Unsettled, reference_run
from verify.kernel.floats.rounding import FloatFormat, Overflow
from verify.kernel.ledger import Entry, Finding, Ledger
from verify.kernel.network import Net
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, decide
from verify.kernel.witness import describe_point


class _Known(Values):
    """Exact values, except that the outputs of one network are given."""

    def __init__(self, outputs: Sequence[Value]) -> None:
        self._outputs: Sequence[Value] | None = outputs

    def network(self, net: Net, inputs: Sequence[Value]) -> list[Value]:
        # A problem evaluates its own network first; a second one is the target.
        outputs, self._outputs = self._outputs, None
        return super().network(net, inputs) if outputs is None else list(outputs)


class RunLedger(Ledger):
    """Bounds on the error of the float run. `rounded` is the problem with rounded weights, or
    None if one overflows. If `converted`, a model is first brought to the format throughout."""

    def __init__(
        self,
        problem: Problem,
        form: FloatFormat,
        tick: Callable[[], None],
        *,
        converted: bool = False,
    ) -> None:
        if not problem.is_extremum:
            raise InputError(f"a float run has the norms sup, max and min, not {problem.norm}")
        super().__init__(problem, tick)
        self._form, self._overflow, self._drift = form, "", Drift(INFINITY)
        self._rounded: Problem | None = None
        self._network = net = problem.network
        try:
            if converted or not runs_as_stored(net, form):
                net = in_format(net, form)
        except Overflow as error:
            self._overflowed(str(error), None)
        else:
            self._rounded = replace(problem, network=net)
            self._network = net if converted else self._network

    @property
    def form(self) -> FloatFormat:
        return self._form

    @property
    def rounded(self) -> Problem | None:
        return self._rounded

    @property
    def overflow(self) -> str:
        return self._overflow

    @property
    def drift(self) -> Extended:
        return self._drift.bound

    @cached_property
    def _program(self) -> Program:
        return program_to_judge(self._network, self.form)

    def apply(self, step: object) -> Finding:
        raise Rejected("the proof rules speak of exact arithmetic, not of a float run")

    def _keep(self, finding: Finding) -> None:
        self._record(Entry({}, finding))

    def _overflowed(self, place: str, point: tuple[mpq, ...] | None) -> None:
        self._overflow = self.overflow or place
        self._keep(Finding(method="overflow", lower=INFINITY, witness=point))

    def observe(self, point: tuple[mpq, ...]) -> None:
        """Record the error of the reference run at `point`."""
        problem, form = self.problem, self.form
        if self.rounded is None or tuple(map(form.round, point)) != point:
            raise Rejected(f"the input or a weight is no number of {form.name}")
        if not problem.region.contains(point):
            raise Rejected("the input is outside the domain")
        try:
            outputs = reference_run(self._program, point, problem.output)
        except Unsettled as error:
            raise Rejected(str(error)) from None
        except Overflow as error:
            self._overflowed(str(error), point)
            return
        with precision(2 * form.bits + 64):
            with located(f"the target is undefined at {describe_point(problem, point)}"):
                residuals = problem.residuals(_Known(outputs), point)
            sides = (residuals[i] if sign > 0 else -residuals[i] for i, sign in problem.sides)
            lower = max(ends(side)[0] for side in sides)
        trusts = (RATIONALS, BALLS)
        self._keep(Finding(method="reference run", lower=lower, witness=point, trusts=trusts))

    def bound_drift(self, splits: int, *, correlated: bool) -> None:
        """Lower `drift`, a bound on how far any run's outputs are from the rounded network's."""
        if self.rounded is not None:
            region, output = self.problem.region, self.problem.output
            bounds = enclose_drift(
                self._program, region, self.form, splits, self.tick, correlated=correlated
            )
            found = max(bounds) if output is None else bounds[output]
            self._drift = found if found.bound <= self.drift else self._drift

    def add_drift_to(self, exact: Verdict) -> None:
        """Bound the run by way of a verdict on the rounded network in exact arithmetic."""
        if self.rounded is None or exact.problem != self.rounded:
            raise Contradiction("the verdict is not about the rounded network")
        upper = -exact.lower if self.problem.norm == "min" else exact.upper
        if isinstance(upper, mpq) and isinstance(self.drift, mpq):
            ops = {step.op for step in self._program.steps if isinstance(step, Apply)}
            library = any(operation(op).accuracy == "library" for op in ops)
            finding = Finding(
                method=f"{exact.method} on the rounded weights, plus a bound on rounding errors",
                uppers=dict.fromkeys(self.problem.sides, upper + self.drift),
                trusts=(*exact.trusts, BALLS, IEEE, *([LIBRARY] if library else [])),
            )
            self._keep(finding)

    def verdict(self, goal: Goal, subject: str, reason: str = "") -> Verdict:
        """It names no problem and no steps, since no certificate replays it."""
        verdict = decide(self, goal, self._drift.obstacle or reason)
        if verdict.status == "proved" and self.witness is None and not self.overflow:
            # The domain may hold no number of the format, and then there is no run.
            reason = f"no input that {self.form.name} holds was found in the domain"
            verdict = replace(verdict, status="undecided", reason=reason)
        return replace(
            verdict,
            statement=f"{subject}: {verdict.statement}",
            reason=self.overflow or verdict.reason,
            problem=None,
            steps=(),
        )
