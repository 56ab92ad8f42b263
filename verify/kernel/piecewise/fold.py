"""Runs a program over cells, merging those that have the same future.

Two cells merge if an affine bijection between them keeps the live values, and changes the objective
so far by a constant. Later stages read live values alone, so they then split both cells alike and
add the same to both objectives. One cell stands for both; its *tally* remembers what a norm needs
of the other. Its guard bounds become the lesser of the two at each vertex. They remain bounds
after a split, since a minimum of affine functions lies above its chords.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.polynomial import degree, value_at
from verify.kernel.piecewise.polytope import Cell, Point, independent, mixed, solve_linear, split
from verify.kernel.piecewise.stages import Program, Stage

T = TypeVar("T")
Frame = Sequence[Point]  # affinely independent vertices that span a cell, in matching order

_BATCH = 20_000  # past this many cells, they are run in groups to bound the memory


class TooManyCells(Inapplicable):
    pass


class Tallies(ABC, Generic[T]):
    """What a cell must remember about those that it stands for."""

    initial: T
    up_to_affine = False  # whether merged objectives may differ by more than a constant
    program: Program  # set by the run

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        """What else must be equal for a merge; `objective` is the value at frame[0]."""
        return None

    @abstractmethod
    def merged(self, kept: T, other: T, shift: mpq, frame: Frame, other_frame: Frame) -> T:
        """At the frames' first vertices, the other objective is the kept one plus `shift`."""

    def widened(self, tally: T, shifts: Iterable[mpq]) -> T:
        """Given how the objectives' difference varies over the vertices, if not by a constant."""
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

    up_to_affine = True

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


def rewritten(stage: Stage, row: Point, outputs: list[mpq]) -> Point:
    values, result = row + outputs[::-1], row[: stage.kept]
    for terms in stage.columns:
        total = ZERO
        for index, c in terms:
            if value := values[index]:
                total = total + c * value if total else c * value
        result.append(total)
    return result


def switched(stage: Stage, row: Point) -> Point:
    outputs = []
    for column, threshold, sign in stage.switches:
        z = row[column] - threshold if threshold and row[0] else row[column]
        outputs.append((z if z > 0 else ZERO) if sign > 0 else (-z if z < 0 else ZERO))
    return rewritten(stage, row, outputs)


class Fold(Generic[T]):
    """One run. Once `cells` is exhausted, `failed` holds the units whose guards did not hold."""

    def __init__(
        self, program: Program, tallies: Tallies[T], tick: Callable[[], None], most: int | None
    ) -> None:
        self.failed: set[int] = set()
        self._program, self._tallies, self._tick, self._most = program, tallies, tick, most
        tallies.program = program
        self._degree = degree(program.polynomial)
        self._quadratic = {m: c for m, c in program.polynomial.items() if len(m) == 2}

    def cells(self, start: Sequence[Cell]) -> Iterator[tuple[Cell, T]]:
        stages = self._program.stages
        pending = [(0, [(cell, self._tallies.initial) for cell in start])]
        while pending:
            number, states = pending.pop()
            if number == len(stages):
                yield from states
            elif len(states) > _BATCH:
                pending += [
                    (number, states[: len(states) // 2]),
                    (number, states[len(states) // 2 :]),
                ]
            else:
                self._tallies.observe(number, states)
                states = self._advanced(stages[number], states, last=number + 1 == len(stages))
                pending.append((number + 1, states))

    def _advanced(
        self, stage: Stage, states: list[tuple[Cell, T]], *, last: bool
    ) -> list[tuple[Cell, T]]:
        following: list[tuple[Cell, T]] = []
        merger = None if last or not stage.switches else _Merger(self, stage, following)
        for cell, tally in states:
            self._check_guards(stage, cell)
            pieces = self._pieces(stage, cell)
            # ReLUs are continuous, so a vertex has the same new row in every piece that it is in.
            rows = {id(row): row for piece in pieces for row in piece.rows}
            rows = {key: switched(stage, row) for key, row in rows.items()}
            for old_rows, masks, dimension, old_lines in pieces:
                lines = old_lines and [switched(stage, line) for line in old_lines]
                piece = Cell([rows[id(row)] for row in old_rows], masks, dimension, lines)
                if merger is None or not piece.is_bounded:
                    following.append((piece, tally))
                else:
                    merger.add(piece, tally)
            self._check_size(len(following) // 8 if last else len(following))
        return following

    def _check_size(self, cells: int) -> None:
        self._tick()
        if self._most is not None and cells > self._most:
            raise TooManyCells("the cells do not merge")

    def _check_guards(self, stage: Stage, cell: Cell) -> None:
        for unit, column, sign, least in stage.guards:
            for row in cell.rows:
                if (row[column] if sign > 0 else -row[column]) < (least if row[0] else 0):
                    self.failed.add(unit)
            if cell.lines and any(line[column] for line in cell.lines):
                self.failed.add(unit)

    def _pieces(self, stage: Stage, cell: Cell) -> list[Cell]:
        pieces = [cell]
        for column, threshold, _ in stage.switches:
            halves: list[Cell] = []
            for piece in pieces:
                generators = (*piece.rows, *piece.lines) if piece.lines else piece.rows
                if threshold:
                    values = [r[column] - threshold if r[0] else r[column] for r in generators]
                else:
                    values = [row[column] for row in generators]
                halves += filter(None, split(piece, values))
                if len(halves) > 64:
                    self._check_size(len(halves) // 8)
            pieces = halves
        return pieces


class _Merger(Generic[T]):
    """Collects the bounded cells that leave one stage into `states`."""

    def __init__(self, fold: Fold[T], stage: Stage, states: list[tuple[Cell, T]]) -> None:
        self._fold, self._states = fold, states
        self._program, self._tallies = fold._program, fold._tallies
        self._bounds = self._program.first_live + stage.live
        self._names: dict[tuple[mpq, ...], int] = {}  # small numbers for tuples of live values
        self._live: list[tuple[mpq, ...]] = []
        self._vertices: dict[int, tuple[int, mpq, Point]] = {}
        self._frames: dict[tuple[int, ...], list[int]] = {}
        self._kept: dict[Hashable, tuple[int, mpq, Frame]] = {}

    def _vertex(self, row: Point) -> tuple[int, mpq, Point]:
        """The name of its live values, its objective, and the row, which keeps its id in use."""
        live = tuple(row[self._program.first_live : self._bounds])
        name = self._names.setdefault(live, len(self._live))
        if name == len(self._live):
            self._live.append(live)
        vertex = self._vertices[id(row)] = name, value_at(self._program.polynomial, row), row
        return vertex

    def _frame(
        self, names: tuple[int, ...], rows: Sequence[Point], size: int
    ) -> tuple[list[int], Hashable]:
        """Which vertices span the cell, and what fixes the others' places among them."""
        if names not in self._frames:
            self._frames[names] = independent([(ONE, *self._live[n]) for n in names], size)
        if len(chosen := self._frames[names]) == size:
            return chosen, None  # the live values are coordinates on the cell
        points = [row[: 1 + self._program.inputs] for row in rows]
        chosen = independent(points, size)
        places = solve_linear([points[i] for i in chosen], points) or []
        return chosen, tuple(map(tuple, places))

    def _curvature(self, frame: Frame, base: mpq) -> list[mpq]:
        """With the values at the frame, these determine the objective on the cell."""
        fold = self._fold
        if fold._degree <= 1:
            return []
        if fold._degree == 2:
            terms = fold._quadratic.items()
            return [
                sum([c * (u[a] - v[a]) * (u[b] - v[b]) for (a, b), c in terms], ZERO)
                for u, v in combinations(frame, 2)
            ]
        # A polynomial of degree n is fixed by its values on a simplex's lattice of spacing 1/n.
        shares = [ONE / fold._degree] * fold._degree
        return [
            value_at(self._program.polynomial, mixed(corners, shares)) - base
            for corners in combinations_with_replacement(frame, fold._degree)
        ]

    def add(self, cell: Cell, tally: T) -> None:
        known = self._vertices
        vertices = [
            (*(known.get(id(row)) or self._vertex(row)), mask)
            for row, mask in zip(cell.rows, cell.masks)
        ]
        vertices.sort(key=itemgetter(0, 1))
        names, values, rows, masks = zip(*vertices)
        chosen, places = self._frame(names, rows, cell.dimension + 1)
        frame, base = [rows[i] for i in chosen], values[0]
        key = (
            names,
            places,
            self._tallies.likeness(frame, base),
            *([] if self._tallies.up_to_affine else [values[i] - base for i in chosen[1:]]),
            *self._curvature(frame, base),
            cell.dimension,
        )
        index, kept_base, kept_frame = self._kept.setdefault(key, (len(self._states), base, frame))
        if index == len(self._states):
            self._states.append((Cell(list(rows), list(masks), cell.dimension), tally))
            return
        kept, kept_tally = self._states[index]
        if self._tallies.up_to_affine:
            ours = (value_at(self._program.polynomial, row) - kept_base for row in kept.rows)
            tally = self._tallies.widened(tally, (b - base - a for a, b in zip(ours, values)))
        start = self._bounds
        for i, (row, other) in enumerate(zip(kept.rows, rows)):
            bounds = row[start:]
            if (least := list(map(min, bounds, other[start:]))) != bounds:
                kept.rows[i] = row[:start] + least  # a new row, as neighbours share the old one
        tally = self._tallies.merged(kept_tally, tally, base - kept_base, kept_frame, frame)
        self._states[index] = kept, tally
