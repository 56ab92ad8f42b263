"""The float run: a network's error when its weights and all its arithmetic are rounded.

The value is the worst over the inputs of the domain that the format holds, and over all runs that
`drift` allows; an overflow counts as an infinite error. The reference run, which is one of them,
bounds it from below. The exact error of the rounded network plus the drift bounds it from above.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended, Value, ends, precision
from verify.kernel.errors import Contradiction, InputError, Rejected, located
from verify.kernel.evaluate import VALUES, Values
from verify.kernel.floats.drift import IEEE, LIBRARY, LIBRARY_ACTIVATIONS, enclose_drift
from verify.kernel.floats.rounding import FloatFormat, Overflow, round_network
from verify.kernel.formula import ZERO, Real
from verify.kernel.ledger import Entry, Finding, Ledger
from verify.kernel.network import Activation, Net, Row
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, decide
from verify.kernel.witness import describe_point


def reference_run(net: Net, point: Sequence[mpq], form: FloatFormat) -> list[mpq]:
    """The outputs of a rounded `net`, the same on every machine. Raises `Overflow`.

    A unit rounds each product, adds them from left to right and the bias last, and applies its
    activation correctly rounded.
    """
    values = list(point)
    for index, layer in enumerate(net.layers):
        with located(f"layers[{index}]"):
            values = [
                _activated(activation, _summed(row, bias, values, form), form)
                for row, bias, activation in zip(*layer)
            ]
    return values


def _summed(row: Row, bias: Real, values: Sequence[mpq], form: FloatFormat) -> mpq:
    total = ZERO
    for column, weight in row:
        if values[column]:
            total = form.round(total + form.round(weight * values[column]))
    return form.round(total + bias)


def _activated(activation: Activation, z: mpq, form: FloatFormat) -> mpq:
    if activation.name in ("identity", "relu"):
        return max(z, ZERO) if activation.name == "relu" else z
    if activation.name in ("sigmoid", "tanh", "gaussian", "exp"):
        # From here on outward, each of these rounds to its limit or overflows.
        far = mpq(form.most_exponent + form.bits)
        z = min(max(z, -far), far)

    def enclose(bits: int) -> tuple[Extended, Extended]:
        with precision(bits):
            return ends(VALUES.activate(activation, z))

    return form.round_enclosed(enclose)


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
    None if one overflows."""

    def __init__(self, problem: Problem, form: FloatFormat, tick: Callable[[], None]) -> None:
        if not problem.is_extremum:
            raise InputError(f"a float run has the norms sup, max and min, not {problem.norm}")
        super().__init__(problem, tick)
        self.form, self.overflow = form, ""
        self.drift: Extended = INFINITY
        self.rounded: Problem | None = None
        try:
            self.rounded = replace(problem, network=round_network(problem.network, form))
        except Overflow as error:
            self._overflowed(str(error), None)

    def apply(self, step: object) -> Finding:
        raise Rejected("the proof rules speak of exact arithmetic, not of a float run")

    def _keep(self, finding: Finding) -> None:
        self._record(Entry({}, finding))

    def _overflowed(self, place: str, point: tuple[mpq, ...] | None) -> None:
        self.overflow = self.overflow or place
        self._keep(Finding(method="overflow", lower=INFINITY, witness=point))

    def observe(self, point: tuple[mpq, ...]) -> None:
        """Record the error of the reference run at `point`."""
        problem, form = self.problem, self.form
        if self.rounded is None or tuple(map(form.round, point)) != point:
            raise Rejected(f"the input or a weight is no number of {form.name}")
        if not problem.region.contains(point):
            raise Rejected("the input is outside the domain")
        try:
            outputs = reference_run(self.rounded.network, point, form)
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
            net, output = self.rounded.network, self.problem.output
            bounds = enclose_drift(
                net, self.problem.region, self.form, splits, self.tick, correlated=correlated
            )
            self.drift = min(self.drift, max(bounds) if output is None else bounds[output])

    def add_drift_to(self, exact: Verdict) -> None:
        """Bound the run by way of a verdict on the rounded network in exact arithmetic."""
        if self.rounded is None or exact.problem != self.rounded:
            raise Contradiction("the verdict is not about the rounded network")
        upper = -exact.lower if self.problem.norm == "min" else exact.upper
        if isinstance(upper, mpq) and isinstance(self.drift, mpq):
            library = any(a.name in LIBRARY_ACTIVATIONS for a in self.rounded.network.activations)
            finding = Finding(
                method=f"{exact.method} on the rounded weights, plus a bound on rounding errors",
                uppers=dict.fromkeys(self.problem.sides, upper + self.drift),
                trusts=(*exact.trusts, BALLS, IEEE, *([LIBRARY] if library else [])),
            )
            self._keep(finding)

    def verdict(self, goal: Goal, subject: str, reason: str = "") -> Verdict:
        """It names no problem and no steps, since no certificate replays it."""
        verdict = decide(self, goal, reason)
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
