"""Covers a thin set with boxes, on each of which its function is monotone in one input."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import INFINITY
from verify.kernel.formula import ONE, ZERO
from verify.kernel.integrals.density import UNKNOWN, Density
from verify.kernel.integrals.masses import Box, volume, with_side
from verify.kernel.intervals import NOUGHT, Interval
from verify.search.integrals.budget import uncertainty
from verify.search.smooth.numbers import along, log_gap

_SLABS = (mpq(-1, 3), mpq(1, 3))
_TRIMS = (ZERO, mpq(1, 2), mpq(1, 2))  # where an end is cut off, with the side as [-1, 1]


@dataclass(eq=False)
class Cell:
    """A node of the tree that `leaves` reads."""

    box: Box
    entry: object = None
    halves: list[Cell] = field(default_factory=list)
    bounds: Interval = NOUGHT

    def cut(self, axis: int, at: mpq) -> list[Cell]:
        low, high = self.box[axis]
        self.entry = [axis, str(at)]
        self.halves = [Cell(with_side(self.box, axis, side)) for side in ((low, at), (at, high))]
        return self.halves

    def walk(self) -> Iterator[Cell]:
        pending = [self]
        while pending:
            yield (cell := pending.pop())
            pending += cell.halves[::-1]


class Tree:
    """Leaves with bounds that add up. The least certain is cut first."""

    def __init__(self, box: Box) -> None:
        self.root = Cell(box)
        self._queue: list[tuple[object, int, Cell]] = []
        self._order = count()

    def push(self, cell: Cell) -> None:
        heapq.heappush(self._queue, (-uncertainty(cell.bounds), next(self._order), cell))

    def pop(self) -> Cell:
        return heapq.heappop(self._queue)[2]

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def total(self) -> Interval:
        return intervals.weighted((ONE, cell.bounds) for _, _, cell in self._queue)

    def widest(self, cell: Cell, axes: list[int]) -> int:
        """Of `axes`, for its share of the whole."""

        def width(axis: int) -> float:
            whole = log_gap(*self.root.box[axis])
            return log_gap(*cell.box[axis]) - (whole if whole < INFINITY else 0)

        return max(axes, key=width)

    @property
    def entries(self) -> list[object]:
        return [cell.entry for cell in self.root.walk()]


class Cover(Tree):
    def __init__(self, density: Density, box: Box, axes: list[int], speck: mpq) -> None:
        """`axes` are the inputs that the function reads. Where its gradient vanishes, a box of
        no more volume than `speck` counts in full."""
        super().__init__(box)
        self._density, self._axes, self._speck = density, axes, speck
        self.spare = ZERO
        self._admit(self.root)

    def _admit(self, cell: Cell) -> None:
        if self._density.misses(cell.box):
            return
        self._judge(cell)
        if cell.entry is None and (size := volume(cell.box)) <= self._speck:
            cell.entry, self.spare = "all", self.spare + mpq(size)
            return
        if uncertainty(cell.bounds) and isinstance(cell.entry, int):
            axis = cell.entry
            for end in (0, 1):
                cell = self._trimmed(cell, axis, end)
            if cell.entry is None:
                self._judge(cell)
        self.push(cell)

    def _judge(self, cell: Cell) -> None:
        found = {axis: self._density.along(cell.box, axis) for axis in self._axes}
        best = min(found, key=lambda axis: (found[axis][1], -found[axis][0]))
        cell.entry, cell.bounds = (None, UNKNOWN) if found[best] == UNKNOWN else (best, found[best])

    def _trimmed(self, cell: Cell, axis: int, end: int) -> Cell:
        """Without what the set misses at one end, since the slope varies less on a short box."""
        for place in _TRIMS:
            at = along(side := cell.box[axis], place if end else -place)
            if self._density.misses(
                with_side(cell.box, axis, (at, side[1]) if end else (side[0], at))
            ):
                cell = cell.cut(axis, at)[1 - end]
        return cell

    @property
    def unmeasured(self) -> Box | None:
        """A box on which the function is not yet seen to be monotone."""
        worst = self._queue[0][2] if self._queue else None
        return worst.box if worst is not None and worst.bounds[1] == INFINITY else None

    def refine(self, cuts: int) -> None:
        """Not across a box's direction, for each half would count the whole cross-section."""
        for _ in range(cuts):
            if not len(self):
                return
            cell = self.pop()
            others = [axis for axis in self._axes if axis != cell.entry]
            axis = self.widest(cell, others or self._axes)
            for half in cell.cut(axis, self._place(cell, axis)):
                self._admit(half)

    def _place(self, cell: Cell, axis: int) -> mpq:
        """A box with no direction loses a slab that has one, so that few boxes surround a peak."""
        side = cell.box[axis]
        for place in _SLABS if cell.entry is None else ():
            at = along(side, place)
            slab = with_side(cell.box, axis, (side[0], at) if place < 0 else (at, side[1]))
            if self._density.along(slab, axis) != UNKNOWN:
                return at
        return along(side, ZERO)
