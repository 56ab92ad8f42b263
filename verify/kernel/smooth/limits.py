"""The intervals, open or closed at each end, by which a cell limits its nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.intervals import Interval, plus, times


class Empty(Exception):
    """No point meets all the limits."""


class Limit(NamedTuple):
    """An interval whose ends are (value, nudge): an open end is nudged inward, by 1 or -1."""

    low: tuple[Extended, int]
    high: tuple[Extended, int]

    @staticmethod
    def closed(low: Extended, high: Extended) -> Limit:
        return Limit((low, 0), (high, 0))

    @property
    def ends(self) -> Interval:
        return self.low[0], self.high[0]

    def meet(self, other: Limit) -> Limit:
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low > high:
            raise Empty
        return Limit(low, high)

    def image(self, scale: mpq, offset: mpq) -> Limit:
        sign = 1 if scale > 0 else -1
        moved = [(plus(times(scale, end), offset), sign * nudge) for end, nudge in self]
        return Limit(*moved[::sign])


EVERYTHING = Limit.closed(-INFINITY, INFINITY)
Limits: TypeAlias = Mapping[int, Limit]  # by node; every input has one, and they come first
