"""Keeps the best few points for one objective, and looks for better ones near them."""

import math
from collections.abc import Iterable
from typing import Any

from verify.search.refuting.batches import DOUBLE, Array, Batches
from verify.search.refuting.kinks import Kinks
from verify.search.refuting.moves import Moves, Place

_KEPT = 8
# Terms that one batch evaluates, and the most points in it.
_IN_FLOATS, _IN_MPFR = (4_000_000, 192), (300_000, 64)
_LEAST_POINTS = 6


def batch_size(batches: Batches) -> int:
    work, most = _IN_FLOATS if batches.bits == DOUBLE else _IN_MPFR
    return max(_LEAST_POINTS, min(work // batches.work, most))


class Climb:
    """`fine` has digits to spare. Random points are judged by `coarse`, which may be quicker."""

    def __init__(self, fine: Batches, moves: Moves) -> None:
        self.fine = self.coarse = fine
        self._moves = moves
        self.best: list[tuple[Any, Place]] = []
        self._rounds = 0
        self.last_batch: list[tuple[Any, Place]] = []
        self._joined: Place | None = None

    def judge(self, batches: Batches, given: Iterable[Place | None]) -> tuple[list[Place], Array]:
        """Keeps the best of the places, and returns all of them with the graph's values there."""
        places = [place for place in given if place is not None]
        values = batches.values([place.point for place in places])
        self.last_batch = [s for s in zip(batches.scores(values), places) if s[0] > -math.inf]
        # Of equal scores the newest stays, so that a climb wanders across a plateau.
        ranked = dict([*self.best, *self.last_batch])
        self.best = sorted(ranked.items(), key=lambda each: each[0], reverse=True)[:_KEPT]
        return places, values

    def wander(self) -> None:
        """Fresh points, and steps from the best. The steps that gain are then taken together."""
        moves, size = self._moves, batch_size(self.coarse)
        self._rounds += 1
        fresh = size if not self.best else size * 2 // (2 + min(self._rounds, 6))
        places = [moves.fresh() for _ in range(fresh)]
        if not self.best:
            self.judge(self.coarse, places)
            return
        (top, leader), others = self.best[0], [place for _, place in self.best]
        for number in range(size - fresh):
            places.append(moves.step(leader if number % 3 else moves.random.choice(others), others))
        self.judge(self.coarse, [*places, self._joined])
        joined = list(leader.point)
        for _, (point, _) in sorted((s for s in self.last_batch if s[0] > top), key=lambda s: s[0]):
            changed = [i for i, (x, y) in enumerate(zip(point, leader.point)) if x is not y]
            for axis in changed if len(changed) <= 2 else ():
                joined[axis] = point[axis]
        self._joined = moves.within(joined, leader.part, leader.point)

    def to_kinks(self, place: Place | None) -> tuple[list[Place], Array]:
        size = batch_size(self.fine) // 2
        kinks = place and Kinks(self.fine, self._moves, place)
        places = [*kinks.single(size), *kinks.vertices(1 + size // 8)] if kinks else []
        return self.judge(self.fine, dict.fromkeys(places))
