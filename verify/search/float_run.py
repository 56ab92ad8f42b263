"""Decides what floats do to a statement. No machine float takes part, so results repeat."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import Extended
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.floats.program import require_run, runs_as_stored
from verify.kernel.floats.rounding import FloatFormat, Overflow
from verify.kernel.floats.run import RunLedger
from verify.kernel.formula import Call
from verify.kernel.ledger import Point
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, status_of
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.sampling import corners, scattered
from verify.search.solve import solve

# Work is counted in products and activations, not seconds, so that it is the same on any machine.
_FIRST_WORK, _LAST_WORK, _DRIFT_WORK = 2_000, 60_000, 4_000
_CORRELATED_WORK = 4_000_000
_UNIT_WORK = 4
_MOST_SPLITS = 16
_NUDGES = (0, 1, -1, 2, -2, 3, -3)


class FloatReport(NamedTuple):
    dtype: str
    weights: Verdict  # rounded weights in exact arithmetic
    evaluation_error: Extended  # no run is further than this from those exact outputs
    run: Verdict

    def __bool__(self) -> bool:
        raise InputError("a float report holds two verdicts; test its .weights or its .run")


def find_float_report(
    problem: Problem, goal: Goal, form: FloatFormat, options: Options
) -> FloatReport:
    # Half of the time is kept for the run, which one observation may settle.
    search = FloatSearch(problem, form, first_half(options))
    require_run(problem.network, form)
    weights = search.weights_verdict(goal)
    search.options = options
    run = search.run_verdict(goal, weights)
    return FloatReport(form.name, weights, search.drift, run)


def first_half(options: Options) -> Options:
    return replace(options, deadline=(time.monotonic() + options.deadline) / 2)


class FloatSearch:
    """One problem in one format. The verdicts share the rounded network and what was observed."""

    def __init__(self, problem: Problem, form: FloatFormat, options: Options) -> None:
        self.form, self.options = form, options
        self.ledger = RunLedger(problem, form, self._tick)
        if isinstance(problem.target, tuple) and any(isinstance(f, Call) for f in problem.target):
            from verify.search.smooth import require_defined

            # An overflow or one observation would give a verdict without ever meeting a pole.
            with suppress(Rejected, OutOfTime):
                require_defined(Attempt(problem, Goal(), options))
        layers = problem.network.layers
        self._work = sum(len(row) + _UNIT_WORK for layer in layers for row in layer.rows)
        region = problem.region
        first = islice((corner for part in region.parts for corner in corners(part)), 4)
        self._samples = chain(first, scattered(region))

    def _tick(self) -> None:
        if time.monotonic() > self.options.deadline:
            raise OutOfTime

    def weights_verdict(self, goal: Goal) -> Verdict:
        """The goal for the rounded weights, in exact arithmetic."""
        subject, ledger = f"weights rounded to {self.form.name}", self.ledger
        if runs_as_stored(ledger.problem.network, self.form):  # perhaps with wider weights
            ledger = RunLedger(ledger.problem, self.form, self._tick, converted=True)
        if ledger.rounded is None:
            return ledger.verdict(goal, subject)
        verdict = solve(ledger.rounded, goal, self.options)
        return replace(verdict, statement=f"{subject}: {verdict.statement}")

    @cached_property
    def drift(self) -> Extended:
        """The best bound found on |run - exact outputs of the rounded network|."""
        ledger, net = self.ledger, self.ledger.problem.network
        hidden = net.hidden
        with suppress(OutOfTime):
            if not ledger.overflow:
                ledger.bound_drift(min(_DRIFT_WORK // self._work, _MOST_SPLITS), correlated=False)
                units = sum(len(layer.rows) for layer in hidden)
                has_paths = len(hidden) > 1 or net.source or any(a.own for a in net.activations)
                if has_paths and self._work * units <= _CORRELATED_WORK:
                    ledger.bound_drift(0, correlated=True)
        return ledger.drift

    def run_verdict(self, goal: Goal, known: Verdict | None = None) -> Verdict:
        """The goal for the float run; with no bound, the best bound that can be proved.

        `known` is the result of `weights_verdict`, if that has been asked for.
        """
        ledger = self.ledger
        require_run(ledger.problem.network, self.form)
        reason = "no run was seen to break the bound, and the bound on rounding errors exceeds it"
        try:
            self._search(goal, known if known is None or known.problem == ledger.rounded else None)
        except OutOfTime:
            reason = "the time limit was reached"
        if goal.bound is None and isinstance(ledger.upper, mpq):
            # The worst of all summation orders is not sought: state the bound that was found.
            end = _rounded_up(ledger.upper, goal.digits)
            goal = Goal(">=", -end) if ledger.problem.norm == "min" else Goal("<=", end)
        elif goal.bound is None:
            reason = "no finite bound was found"
        return ledger.verdict(goal, f"run in {self.form.name}", reason)

    def _search(self, goal: Goal, known: Verdict | None) -> None:
        ledger = self.ledger
        if ledger.rounded is None:
            return
        self._sample(_FIRST_WORK, goal)
        if ledger.overflow or (known is None and self._settles(goal)):
            return
        drift = self.drift
        if known is not None:
            self._learn(known)
        for subgoal in self._subgoals(goal, drift, asked=known is not None):
            if not self._settles(goal):
                self._learn(solve(ledger.rounded, subgoal, self.options))
        self._sample(_LAST_WORK, goal)

    def _subgoals(self, goal: Goal, drift: Extended, *, asked: bool) -> Iterator[Goal]:
        """What to ask of the rounded network: first to leave room for the drift."""
        norm = self.ledger.problem.norm
        if goal.bound is not None and isinstance(drift, mpq) and drift > 0:
            yield goal._replace(bound=goal.bound + (drift if norm == "min" else -drift))
        if not asked:
            yield goal

    def _settles(self, goal: Goal) -> bool:
        observed = self.ledger.witness is not None
        return observed and goal.bound is not None and status_of(self.ledger, goal) != "undecided"

    def _learn(self, exact: Verdict) -> None:
        self.ledger.add_drift_to(exact)
        if exact.witness is not None:
            for nudge in _NUDGES:
                self._observe(exact.witness, nudge)

    def _sample(self, work: int, goal: Goal) -> None:
        points: Iterable[Point] = islice(self._samples, max(work // self._work, 5))
        for point in points:
            if self.ledger.overflow or (work > _FIRST_WORK and self._settles(goal)):
                return
            self._observe(point)

    def _observe(self, point: Point, nudge: int = 0) -> None:
        """Run at the input of the format nearest to `point`, moved by `nudge` places."""
        self._tick()
        form = self.form
        with suppress(Rejected, Overflow):
            nearest = map(form.round, point)
            self.ledger.observe(tuple(form.round(x + nudge * form.spacing(x)) for x in nearest))


def _rounded_up(value: mpq, digits: int) -> mpq:
    """A decimal of about `digits` digits, no less than `value`."""
    size = value.numerator.bit_length() - value.denominator.bit_length()
    unit = mpq(10) ** (size * 3 // 10 - digits)
    return -(-value // unit) * unit
