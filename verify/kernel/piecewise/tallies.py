"""What a cell remembers about the cells that were merged into it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from gmpy2 import mpq

from verify.kernel.formula import ZERO
from verify.kernel.piecewise.polytope import Cell, Point, mixed, solve_linear
from verify.kernel.piecewise.stages import Program

T = TypeVar("T")
Frame = Sequence[Point]  # affinely independent vertices that span a cell, in matching order


class Tallies(ABC, Generic[T]):
    initial: T
    difference_degree = 0  # of the polynomial by which merged objectives may differ
    program: Program  # set by the run

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        """What else must be equal for a merge; `objective` is the value at frame[0]."""
        return None

    @abstractmethod
    def merged(self, kept: T, other: T, shift: mpq, frame: Frame, other_frame: Frame) -> T:
        """At the frames' first vertices, the other objective is the kept one plus `shift`."""

    def widened(self, tally: T, shifts: Iterable[mpq]) -> T:
        """Given how the objectives' difference varies over the vertices."""
        return tally

    def observe(self, number: int, states: Sequence[tuple[Cell, T]]) -> None:
        """Shown the cells that enter each stage."""


class Extremes(NamedTuple):
    """The least and greatest constant among the merged objectives, and the way back to each.

    A way back is None or (frame, the frame that it maps to, the way on from there).
    """

    low: mpq = ZERO
    high: mpq = ZERO
    to_low: Any = None
    to_high: Any = None


class ExtremeTallies(Tallies[Extremes]):
    initial = Extremes()

    def merged(
        self, kept: Extremes, other: Extremes, shift: mpq, frame: Frame, other_frame: Frame
    ) -> Extremes:
        if (low := other.low + shift) < kept.low:
            kept = kept._replace(low=low, to_low=(frame, other_frame, other.to_low))
        if (high := other.high + shift) > kept.high:
            kept = kept._replace(high=high, to_high=(frame, other_frame, other.to_high))
        return kept


class LooseTallies(ExtremeTallies):
    """Merges objectives that differ by an affine function, and keeps only that function's range.

    The extremes then bound the truth from outside, and need not be attained.
    """

    difference_degree = 1

    def widened(self, tally: Extremes, shifts: Iterable[mpq]) -> Extremes:
        least, *_, most = sorted([ZERO, *shifts])
        return tally._replace(low=tally.low + least, high=tally.high + most)


def traced(way: Any, row: Sequence[mpq], inputs: int) -> tuple[mpq, ...]:
    """The input that `row` stands for at the end of a way back."""
    point = list(row[: inputs + 1])
    while way is not None:
        source, target, way = way
        (weights,) = solve_linear([vertex[: inputs + 1] for vertex in source], [point]) or [[]]
        point = mixed([vertex[: inputs + 1] for vertex in target], weights)
    return tuple(point[1:])
