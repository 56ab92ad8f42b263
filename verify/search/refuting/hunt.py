"""The order of the hunt, and the way from a lead to a witness."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any

from gmpy2 import mpq

from verify.kernel.errors import InputError, Rejected
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Residuals
from verify.kernel.nodes import Relu, Step, scaled
from verify.kernel.reals import enclose_real, is_narrow
from verify.kernel.witness import DEFAULT_BITS, witness_step
from verify.search.attempt import Attempt
from verify.search.refuting.batches import DOUBLE, Batches
from verify.search.refuting.climbing import Climb
from verify.search.refuting.kinks import Kinks
from verify.search.refuting.moves import Moves, Place
from verify.search.refuting.sleepers import Sleepers
from verify.search.smooth.numbers import log_size, simplest

_MOST_BITS = 8192
_SURVEY = 6  # points
_FLOAT_NOISE = 2.0**-8  # of the range of the residual, which floats may be off by


def _bits_for(residuals: Residuals, level: mpq) -> int:
    """Twice those of the finest threshold or of the bound, so that half can tell a slope."""
    units = (node for node in residuals.graph.nodes if isinstance(node, Relu | Step))
    lengths = [unit.threshold.denominator.bit_length() for unit in units]
    finest = max([*lengths, math.ceil(-log_size(level)) if level else 0, 0])
    return min(DEFAULT_BITS + 2 * finest, _MOST_BITS)


def _length(place: Place) -> int:
    return sum(x.numerator.bit_length() + x.denominator.bit_length() for x in place.point)


class Hunt:
    """Seeded, so that the same rounds find the same points. Witnesses go to `attempt`."""

    def __init__(self, attempt: Attempt, residuals: Residuals) -> None:
        self._attempt, problem, bound = attempt, attempt.problem, attempt.goal.bound
        self._level = ZERO if bound is None else enclose_real(bound, 40)[0]
        self._level *= -1 if problem.measure.is_infimum else 1
        self._roots = [scaled(sign, residuals.forms[output]) for output, sign in problem.sides]
        self._fine = Batches(residuals.graph, self._roots, _bits_for(residuals, self._level))
        self._moves = Moves(problem.region)
        self._climb = Climb(self._fine, self._moves)
        self._sleepers = Sleepers(self._fine, self._moves)
        self._offered: Any = -math.inf
        self._float_noise = ZERO

    def rounds(self) -> Iterator[None]:
        """Each takes a small part of a second. They end once the goal is decided."""
        for _ in self._turns():
            if self._climb.best and self._attempt.goal.bound is not None:
                self._confirm()
            if self._attempt.decided:
                return
            yield

    def _turns(self) -> Iterator[None]:
        climb, moves, sleepers = self._climb, self._moves, self._sleepers
        yield from self._survey()
        for turn in count():
            for _ in range(3):
                climb.wander()
                yield
            start = climb.best[0][1] if climb.best and turn % 2 else moves.fresh("generic")
            sleepers.note(*climb.to_kinks(start))
            yield
            sleepers.note(*climb.judge(self._fine, sleepers.wake_one()))
            yield

    def _survey(self) -> Iterator[None]:
        """Finds the finest scale, and whether floats are good enough."""
        fine, moves = self._fine, self._moves
        places, values = self._climb.judge(fine, [moves.fresh("generic") for _ in range(_SURVEY)])
        if not places:
            return
        yield
        self._sleepers.note(places, values)
        nearest = mpq(Kinks(fine, moves, places[0]).nearest)
        moves.finest = max(moves.finest, math.ceil(-log_size(nearest)))
        yield
        scores = fine.scores(values)
        spread = float(max(*abs(scores), abs(self._level)))
        if 2.0**-50 < spread < math.inf:
            floats = Batches(fine.graph, self._roots, DOUBLE)
            rounded = floats.scores(floats.values([place.point for place in places]))
            gaps = [abs(a - b) for a, b in zip(scores, rounded)]
            if all(gap < spread * _FLOAT_NOISE for gap in gaps):
                self._climb.coarse, self._float_noise = floats, 4 * mpq(max(gaps))

    def _score(self, place: Place) -> Any:
        return self._fine.scores(self._fine.values([place.point]))[0]

    def _confirm(self) -> None:
        climb, (score, place) = self._climb, self._climb.best[0]
        # A tie decides only some relations, and rounding may put it on either side.
        noise = (1 + abs(self._level)) / 2 ** (self._fine.bits * 3 // 4)
        if score < self._level - max(noise, self._float_noise) or score <= self._offered:
            return
        if (true_score := self._score(place)) >= self._level - noise:
            self._offered = max(mpq(score), mpq(true_score)) + noise
            margin = min(mpq(true_score) - self._level, abs(self._level) or ONE) / 2
            self._offer(self._simplified(place, self._level + max(margin, noise)))
        if climb.coarse is not self._fine and not self._attempt.decided:
            places = [place for _, place in climb.best]
            climb.coarse, climb.best, self._float_noise = self._fine, [], ZERO
            climb.judge(self._fine, places)

    def _simplified(self, place: Place, least: mpq) -> Place:
        """The shortest of some points that score more than `least`, for a user to check by hand."""
        starts = [each for score, each in self._climb.last_batch if score > least]
        start = min([place, *starts], key=_length)
        reaches = (mpq(1, 1 << bits) for bits in (1, 4, 8, 16, 32, 64, 128))
        points = ([simplest(x - reach, x + reach) for x in start.point] for reach in reaches)
        near = [
            *filter(None, (self._moves.within(p, start.part, start.point) for p in points)),
            start,
        ]
        scores = self._fine.scores(self._fine.values([each.point for each in near]))
        return next((each for each, score in zip(near, scores) if score > least), place)

    def _offer(self, place: Place) -> None:
        """Balls lose more digits than rounded numbers do, so the kernel may need more."""
        for bits in (DEFAULT_BITS, 2 * self._fine.bits, 8 * self._fine.bits):
            try:
                found = self._attempt.ledger.apply(witness_step(place.point, bits))
            except (Rejected, InputError):  # a unit that cancels may have no value there
                return
            if self._attempt.decided or is_narrow(found.lower, found.notes, 6):
                return

    def offer_best(self) -> None:
        for _, place in self._climb.best[:1]:
            self._offer(place)
