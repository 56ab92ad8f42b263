"""Newton steps from a point to where units switch: to one kink, or to a vertex of several."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gmpy2 import mpq

from verify.search.refuting.batches import Array, Batches
from verify.search.refuting.moves import Moves, Place
from verify.search.smooth.numbers import simplest

_MOST_AXES = 6
_NEAREST = 48  # kinks that may go into a vertex


class Kinks:
    """The arguments of all units as affine functions near `place`, along a few of the axes."""

    def __init__(self, batches: Batches, moves: Moves, place: Place) -> None:
        self._batches, self._moves, self._place = batches, moves, place
        point = place.point
        self._axes = moves.random.sample(range(len(point)), min(len(point), _MOST_AXES))
        self._step = step = mpq(moves.random.choice((1, -1)), 1 << batches.bits // 2)
        nearby = [(*point[:i], point[i] + step, *point[i + 1 :]) for i in self._axes]
        values = batches.arguments(batches.values([point, *nearby]))
        with batches.rounding():
            slopes = (values[:, 1:] - values[:, :1]) * batches.numbers([1 / step])
            sizes = abs(slopes).sum(axis=1)
            # A slope far below the value is rounding, or leads nowhere.
            noise = abs(values[:, 0]) * batches.numbers([abs(step) * 2**16])
            moving = (sizes > noise) & (sizes < math.inf)
            self._values, self._slopes = values[moving, 0], slopes[moving]
            self._distances = abs(self._values) / sizes[moving]

    @property
    def nearest(self) -> Any:
        """The distance to the nearest kink that the point is not on; 1 if that is less."""
        return min([1, *(each for each in self._distances if each > abs(self._step))])

    def _moved(self, shift: Array) -> Place | None:
        """To the simplest point that the rounding allows, which is often the very kink."""
        if not all(abs(change) < math.inf for change in shift):
            return None
        point, slack = list(self._place.point), abs(self._step) * 2**16
        for axis, change in zip(self._axes, shift):
            if 0 < abs(change) < math.inf:
                x = point[axis] + mpq(change)
                point[axis] = simplest(x - slack, x + slack)
        return self._moves.within(point, self._place.part, self._place.point)

    def single(self, count: int) -> Iterator[Place | None]:
        """Half of them to the kinks of the first layers, which stay where they are."""
        random, total = self._moves.random, len(self._values)
        early = range(min(total, 2 * count))
        rows = random.sample(early, min(count // 2, total))
        rows += random.sample(range(total), min(count // 2, total))
        for row in dict.fromkeys(rows):
            slopes = self._slopes[row]
            with self._batches.rounding():
                shift = slopes * (-self._values[row] / (slopes @ slopes))
            yield self._moved(shift)

    def vertices(self, count: int) -> Iterator[Place | None]:
        """Each walk goes onto one near kink after another, and stays on those that it has met."""
        random, near = self._moves.random, np.argsort(self._distances, kind="stable")[:_NEAREST]
        for walk in range(count if len(near) else 0):
            rows = [row for row in near if not walk or random.random() < 0.6]
            with self._batches.rounding():
                shifts = list(_walk(self._values[rows], self._slopes[rows]))
            yield from map(self._moved, shifts[-2:])


def _walk(values: Array, slopes: Array) -> Iterator[Array]:
    shift, full = np.zeros(slopes.shape[1], object), (slopes * slopes).sum(axis=1)
    for _ in shift:
        squares = (slopes * slopes).sum(axis=1)
        if not len(free := np.flatnonzero(squares * 2**40 > full)):
            return
        row = free[np.argmin(values[free] ** 2 / squares[free])]
        normal = slopes[row] / squares[row]
        step, overlaps = normal * -values[row], slopes @ slopes[row]
        shift, values = shift + step, values + slopes @ step
        slopes = slopes - np.outer(overlaps, normal)
        yield shift
