"""Seeded experiments. Their statements carry a confidence interval, and are at best "tested"."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import Generic, NamedTuple, TypeVar

from gmpy2 import mpq, mpz

from verify.api.experiments.trials import deferred
from verify.api.notation.numbers import Number, to_real, to_whole
from verify.api.statements.exact import Exact, exact
from verify.api.statements.statement import Comparable, Statement
from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import InputError, OutOfTime, TooLarge, located, quoted
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.reals import compare, enclose_real
from verify.kernel.verdict import RELATIONS, Verdict
from verify.search.attempt import ticker
from verify.search.options import Options

T = TypeVar("T")
Tick = Callable[[], None]
Bracket = tuple[Extended, Extended]
MOST_TRIALS = 20_000
_GRID = 2**12  # the ends of a probability's interval are multiples of its inverse
GENERATOR = "seeded pseudo-random draws standing in for independent ones"


def fraction_of_one(value: Number, name: str) -> mpq:
    with located(name):
        number = to_real(value)
    if not (isinstance(number, mpq) and 0 < number < 1 and number.denominator <= 10**12):
        raise InputError(
            f"{name} must lie strictly between 0 and 1 and have a denominator of at most 10^12, "
            f"unlike {quoted(value)}"
        )
    return number


def _lower_tails(trials: int, p: mpq) -> Iterator[mpz]:
    """P(B <= j) * denominator(p)^trials for j = 0..trials, where B is binomial and 0 < p < 1."""
    hit, miss = p.numerator, p.denominator - p.numerator
    term, tail = miss**trials, mpz(0)
    for j in range(trials + 1):
        tail += term
        yield tail
        term = term * (hit * (trials - j)) // (miss * (j + 1))


def _rare_counts(trials: int, p: mpq, risk: mpq) -> int:
    """The largest j with P(B < j) <= risk."""
    most = mpz(risk * p.denominator**trials // 1)
    return next(j for j, tail in enumerate(_lower_tails(trials, p)) if tail > most)


class Interval(NamedTuple):
    """An interval made by a method that covers the truth with probability >= `confidence`."""

    low: Extended
    high: Extended
    confidence: Exact


class Estimate(Comparable, ABC, Generic[T]):
    """An unknown number, with an experiment that brackets it. The trials run when first needed.

    `<=` and `>=` use a one-sided interval, and `is_consistent_with` a two-sided one.
    """

    def __init__(
        self,
        label: str,
        trial: Callable[[Random, Tick], T],
        trials: int,
        seed: int,
        confidence: Number,
    ) -> None:
        self.label, self._trial = label, trial
        self.trials, self.seed = to_whole(trials, "trials", 1), to_whole(seed, "seed", 0)
        if self.trials > MOST_TRIALS:
            raise TooLarge(f"an experiment may have at most {MOST_TRIALS} trials")
        self._risk = 1 - fraction_of_one(confidence, "confidence")
        self._outcomes: list[T] = []

    @abstractmethod
    def _interval(self, outcomes: list[T], below: mpq, above: mpq) -> Interval:
        """One that misses low with probability <= `below`, and high with at most `above`."""

    def remark(self) -> str:
        return ""

    def interval(self, relation: str = "==", tick: Tick = lambda: None) -> Interval:
        # Each trial has a stream of its own, so that one's length does not shift the next.
        for index in range(len(self._outcomes), self.trials):
            tick()
            self._outcomes.append(self._trial(Random(f"{self.seed}/{index}"), tick))
        share = ZERO if "<" in relation else ONE if ">" in relation else ONE / 2
        return self._interval(self._outcomes, share * self._risk, (1 - share) * self._risk)

    def is_consistent_with(self, value: Number) -> Statement:
        """The statement that the two-sided interval holds `value`."""
        return _Experiment(self, "==", to_real(value))

    def _compared(self, relation: str, bound: object) -> Statement:
        if relation in ("==", "!="):
            raise InputError("an experiment cannot show equality; use .is_consistent_with(value)")
        with located("bound"):
            return _Experiment(self, relation, to_real(bound))

    def __bool__(self) -> bool:
        raise InputError("an estimate is not a statement; compare it with a bound")

    def __repr__(self) -> str:
        return f"<{self.label}, from {self.trials} trials with seed {self.seed}>"


@dataclass(eq=False, repr=False)
class _Experiment(Statement, Generic[T]):
    estimate: Estimate[T]
    relation: str
    bound: Real

    def decide(self, options: Options) -> Verdict:
        estimate = self.estimate
        words = "is consistent with" if self.relation == "==" else self.relation
        statement = f"{estimate.label} {words} {self.bound}"
        method = f"seeded experiment, {estimate.trials} trials, seed {estimate.seed}"
        try:
            low, high, confidence = estimate.interval(self.relation, ticker(options.deadline))
        except OutOfTime:
            return Verdict(
                status="undecided", statement=statement, method=method, reason="out of time"
            )
        signs = [
            (1 if end > 0 else -1) if isinstance(end, float) else compare(end, self.bound)
            for end in (low, high)
        ]
        if self.relation == "==":
            supported = signs[0] in (-1, 0) and signs[1] in (0, 1)
        else:
            supported = RELATIONS[self.relation].issuperset(signs)
        level = int(confidence.enclose()[0] * 10**4)
        evidence = f"the interval at confidence {level / 100:g}% is [{low}, {high}]"
        # `lower` and `upper` of a verdict are proved bounds, so the interval does not go there.
        return Verdict(
            status="tested" if supported else "undecided",
            statement=statement,
            method=f"{method}: {evidence}{estimate.remark()}",
            relation=self.relation,
            bound=self.bound,
            trusts=(GENERATOR,),
            reason=f"statistical evidence, not proof: {evidence}"
            if supported
            else f"the experiment does not support it: {evidence}{estimate.remark()}",
        )


class Quantile(Estimate[Bracket]):
    """The least t with P(outcome <= t) >= level. A trial need only bracket its outcome."""

    def __init__(
        self,
        label: str,
        trial: Callable[[Random, Tick], Bracket],
        level: Number,
        trials: int,
        seed: int,
        confidence: Number,
    ) -> None:
        super().__init__(label, trial, trials, seed, confidence)
        self._level = fraction_of_one(level, "level")

    def _interval(self, outcomes: list[Bracket], below: mpq, above: mpq) -> Interval:
        # The j-th least outcome exceeds the quantile only if fewer than j are at most the quantile,
        # which each is with probability >= level; likewise from above. Ties only help.
        n, level = self.trials, self._level
        first, last = _rare_counts(n, level, below), n + 1 - _rare_counts(n, 1 - level, above)
        tails = [tail for j, tail in enumerate(_lower_tails(n, level), 1) if j in (first, last)]
        scale = level.denominator**n
        coverage = mpq((tails[-1] if last <= n else scale) - (tails[0] if first else 0), scale)
        return Interval(
            sorted(low for low, _ in outcomes)[first - 1] if first else -INFINITY,
            sorted(high for _, high in outcomes)[last - 1] if last <= n else INFINITY,
            exact(coverage, "confidence"),
        )

    def remark(self) -> str:
        unsettled = sum(high == INFINITY for _, high in self._outcomes)
        return f"; {unsettled} trial(s) ended undecided" if unsettled else ""


class _Probability(Estimate[bool]):
    def _interval(self, outcomes: list[bool], below: mpq, above: mpq) -> Interval:
        hits = sum(outcomes)
        low, high = 1 - self._most(self.trials - hits, below), self._most(hits, above)
        return Interval(low, high, exact(1 - below - above, "confidence"))

    def _most(self, hits: int, risk: mpq) -> mpq:
        """Clopper and Pearson's bound: the least p on the grid with P(B <= hits) <= risk."""
        plausible, excluded = 0, _GRID
        while excluded - plausible > 1:
            middle = (plausible + excluded) // 2
            if _rare_counts(self.trials, mpq(middle, _GRID), risk) > hits:
                excluded = middle
            else:
                plausible = middle
        return mpq(excluded, _GRID)


def quantile(
    trial: Callable[[Random], Number],
    level: Number,
    *,
    trials: int = 100,
    seed: int = 0,
    confidence: Number = Fraction(19, 20),
) -> Quantile:
    """The `level`-quantile of `trial(random)`, bracketed by order statistics."""
    trial = deferred(trial, "trial")

    def bracket(random: Random, _: Tick) -> Bracket:
        outcome = trial(random)
        with located("the outcome of a trial"):
            return enclose_real(to_real(outcome), 15)

    return Quantile(f"{level}-quantile", bracket, level, trials, seed, confidence)


def probability(
    trial: Callable[[Random], object],
    *,
    trials: int = 100,
    seed: int = 0,
    confidence: Number = Fraction(19, 20),
) -> Estimate[bool]:
    """The probability that `trial(random)` is true."""
    trial = deferred(trial, "trial")
    return _Probability(
        "probability", lambda random, _: bool(trial(random)), trials, seed, confidence
    )
