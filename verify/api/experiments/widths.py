"""How many random features it takes to come within a given distance of a target."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import combinations
from math import comb
from random import Random

from gmpy2 import mpq

from verify.api.experiments.estimates import Bracket, Quantile, Tick
from verify.api.experiments.trials import deferred
from verify.api.measures.integrals import Function, Functions, numbered
from verify.api.notation.domains import Domain
from verify.api.notation.numbers import Number, to_length, to_whole
from verify.api.statements.exact import Exact, exact, from_real
from verify.api.statements.provenance import Provenance
from verify.api.statements.statement import Undecided
from verify.kernel.balls import INFINITY
from verify.kernel.calculators.integration.projection import Basis, Projection
from verify.kernel.errors import InputError, TooLarge, located
from verify.kernel.formula import call
from verify.kernel.reals import compare

MOST_ENUMERATED_FEATURES = 14


class _Task:
    def __init__(self, target: Function, within: Number, on: Domain) -> None:
        self.functions = Functions(on)
        with located("target"):
            self.target = self.functions.number(target)
        radius = to_length(within, "within")
        self._squared_radius = radius * radius

    def start(self) -> tuple[Basis[int], Projection[int]]:
        basis = Basis(self.functions.inner)
        return basis, Projection(basis, self.target)

    def is_met(self, projection: Projection[int]) -> bool | None:
        sign = compare(projection.squared_distance(), self._squared_radius)
        return None if sign is None else sign <= 0


def min_width(
    target: Function,
    draw: Callable[[Random], Function],
    *,
    within: Number,
    on: Domain,
    level: Number = Fraction(9, 10),
    most: int = 200,
    trials: int = 100,
    seed: int = 0,
    confidence: Number = Fraction(19, 20),
) -> Quantile:
    """The least r for which r draws get `within` of `target`, with probability `level`.

    `draw(random)` gives one feature. Each trial draws until the exact root-mean-square distance is
    small enough; one that has not got there after `most` draws counts as anything above that.
    """
    task, most = _Task(target, within, on), to_whole(most, "most", 1)
    draw = deferred(draw, "draw")

    def first_success(random: Random, tick: Tick) -> Bracket:
        basis, projection = task.start()
        least, met = 0, task.is_met(projection)
        for draws in range(most + 1):
            if draws:
                tick()
                feature = draw(random)
                with located("a drawn feature"):
                    if basis.add(task.functions.number(feature)):
                        met = task.is_met(projection)
            if met:
                return mpq(least), mpq(draws)
            if met is not None:
                least = draws + 1
        return mpq(least), INFINITY

    return Quantile("MinWidth", first_success, level, trials, seed, confidence)


def success_probability(
    target: Function, features: Iterable[Function], draws: int, *, within: Number, on: Domain
) -> Exact:
    """The exact probability that uniform draws from `features` span a function near `target`."""
    task, draws = _Task(target, within, on), to_whole(draws, "draws", 0)
    numbers = numbered(task.functions, features)
    if not numbers:
        raise InputError("there is no feature to draw")
    if len(numbers) > MOST_ENUMERATED_FEATURES:
        raise TooLarge(f"every subset is tried, so {MOST_ENUMERATED_FEATURES} features is the most")

    def succeeds(subset: tuple[int, ...]) -> bool:
        basis, projection = task.start()
        for number in subset:
            basis.add(number)
        if (met := task.is_met(projection)) is None:
            raise Undecided("a distance agrees with `within` to the highest precision tried")
        return met

    # The chance that every draw falls among j given features; `call` bounds its size.
    confined = [exact(call("^", mpq(j, len(numbers)), mpq(draws))) for j in range(len(numbers) + 1)]
    chance = exact(0)
    for size in range(min(draws, len(numbers)) + 1):
        # By inclusion and exclusion, that the draws are exactly `size` given features.
        onto = sum((-1) ** (size - j) * comb(size, j) * confined[j] for j in range(size + 1))
        chance += onto * sum(map(succeeds, combinations(numbers, size)))
    given = task.functions.provenance(task.functions.number(target), *numbers)
    origin = Provenance.of((given.details, draws, str(within)), *given.trusts)
    return from_real(chance.constant, "probability of success", origin)
