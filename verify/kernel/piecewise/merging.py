"""Which cells have the same future, and how one comes to stand for another.

Two cells are *alike* if an affine bijection between them keeps the live values. Later stages read
live values alone, so they split both cells alike and add the same to both objectives. One cell then
stands for both. Its guard bounds become the lesser of the two at each vertex. They remain bounds
after a split, since a minimum of affine functions lies above its chords.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from math import comb
from operator import ge, itemgetter
from typing import Any, Generic, TypeVar

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.polytope import (
    Cell,
    Point,
    independent,
    mixed,
    simplices,
    solve_linear,
)
from verify.kernel.piecewise.stages import Program, Stage
from verify.kernel.piecewise.tallies import Frame, Tallies
from verify.kernel.polynomial import degree, on_simplex, value_at

T = TypeVar("T")

_MOST_HOSTS = 8  # shapes
_MOST_TO_COMPARE = 10**6  # a cell's Bernstein coefficients times its vertices


class TooManyCells(Inapplicable):
    pass


class Collector(ABC, Generic[T]):
    """Takes the bounded cells that leave one stage, and gives those that stand for all."""

    def __init__(self, program: Program, stage: Stage) -> None:
        self._program, self._degree = program, degree(program.polynomial)
        self._bounds = program.first_live + stage.live
        self._names: dict[tuple[mpq, ...], int] = {}  # small numbers for tuples of live values
        self._live: list[tuple[mpq, ...]] = []
        self._vertices: dict[int, tuple[int, mpq, Point]] = {}
        self._frames: dict[tuple[int, ...], list[int]] = {}

    @abstractmethod
    def add(self, cell: Cell, tally: T) -> None: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[Cell, T]]: ...

    def _aligned(self, cell: Cell) -> tuple[Hashable, Cell, Sequence[mpq], list[int]]:
        """A shape, the cell reordered, its objective at each vertex, and which ones are a frame.

        Cells of equal shape are alike, by the bijection that keeps the order of their vertices.
        """
        known = self._vertices
        vertices = [
            (*(known.get(id(row)) or self._vertex(row)), mask)
            for row, mask in zip(cell.rows, cell.masks)
        ]
        vertices.sort(key=itemgetter(0, 1))
        names, values, rows, masks = zip(*vertices)
        chosen, places = self._frame(names, rows, cell.dimension + 1)
        shape = names, places, cell.dimension
        return shape, Cell(list(rows), list(masks), cell.dimension), values, chosen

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

    def _take_guards(self, kept: Cell, other: Cell) -> None:
        start = self._bounds
        for i, (row, theirs) in enumerate(zip(kept.rows, other.rows)):
            bounds = row[start:]
            if (least := list(map(min, bounds, theirs[start:]))) != bounds:
                kept.rows[i] = row[:start] + least  # a new row, as neighbours share the old one


class Merger(Collector[T]):
    """Merges alike cells whose objectives differ by no more than the tallies allow."""

    def __init__(self, tallies: Tallies[T], program: Program, stage: Stage) -> None:
        super().__init__(program, stage)
        self._tallies = tallies
        self._states: list[tuple[Cell, T]] = []
        self._kept: dict[Hashable, tuple[int, Sequence[mpq], Frame]] = {}

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[tuple[Cell, T]]:
        return iter(self._states)

    def _curvature(self, frame: Frame, base: mpq) -> list[mpq]:
        """With the values at the frame, these determine the objective on the cell."""
        if self._degree <= max(1, self._tallies.difference_degree):
            return []
        if self._degree == 2:
            terms = [(*m, c) for m, c in self._program.polynomial.items() if len(m) == 2]
            return [
                sum([c * (u[a] - v[a]) * (u[b] - v[b]) for a, b, c in terms], ZERO)
                for u, v in combinations(frame, 2)
            ]
        # A polynomial of degree n is fixed by its values on a simplex's lattice of spacing 1/n.
        shares = [ONE / self._degree] * self._degree
        return [
            value_at(self._program.polynomial, mixed(corners, shares)) - base
            for corners in combinations_with_replacement(frame, self._degree)
        ]

    def add(self, cell: Cell, tally: T) -> None:
        tallies = self._tallies
        shape, cell, values, chosen = self._aligned(cell)
        frame, base = [cell.rows[i] for i in chosen], values[0]
        key = (
            shape,
            tallies.likeness(frame, base),
            *([] if tallies.difference_degree else [values[i] - base for i in chosen[1:]]),
            *self._curvature(frame, base),
        )
        index, ours, kept_frame = self._kept.setdefault(key, (len(self._states), values, frame))
        if index == len(self._states):
            self._states.append((cell, tally))
            return
        kept, kept_tally = self._states[index]
        shift = base - ours[0]
        if tallies.difference_degree:
            tally = tallies.widened(tally, (b - a - shift for a, b in zip(ours, values)))
        self._take_guards(kept, cell)
        self._states[index] = kept, tallies.merged(kept_tally, tally, shift, kept_frame, frame)


class Pruner(Collector[T]):
    """For a supremum: drops a cell if an alike one has an objective that is nowhere smaller.

    That holds if none of its Bernstein coefficients, over the vertices, is smaller. The cells that
    remain are real ones, so they need no tally.

    The edge of the domain, or a tooth that is a little off, cuts cells into ever new shapes. Such a
    cell is dropped too if a part of a *host*, a cell of a common shape, is alike and as high.
    """

    def __init__(self, program: Program, stage: Stage, tick: Callable[[], None]) -> None:
        super().__init__(program, stage)
        self._tick = tick
        self._fronts: dict[Hashable, list[tuple[Sequence[Any], Cell, T]]] = {}
        self._arrivals: Counter[Hashable] = Counter()

    def __len__(self) -> int:
        return sum(map(len, self._fronts.values()))

    def __iter__(self) -> Iterator[tuple[Cell, T]]:
        common = [shape for shape, _ in self._arrivals.most_common(_MOST_HOSTS)]
        hosts = [[cell for _, cell, _ in self._fronts[shape]] for shape in common]
        for shape, front in self._fronts.items():
            for alike in () if shape in common else hosts:
                if front and (places := self._places(front[0][1], alike[0])):
                    front = [
                        (heights, cell, tally)
                        for heights, cell, tally in front
                        if not any(self._covers(host, places, cell, heights) for host in alike)
                    ]
            yield from ((cell, tally) for _, cell, tally in front)

    def _places(self, cell: Cell, host: Cell) -> list[tuple[tuple[int, ...], list[mpq]]] | None:
        """For each vertex, the one point of `host` with its live values: as vertices and weights.

        Being unique, these points are the images under an affine map.
        """
        live = slice(self._program.first_live, self._bounds)
        points, places = [[ONE, *row[live]] for row in cell.rows], {}
        for simplex in simplices(host):
            self._tick()
            corners = [[ONE, *host.rows[i][live]] for i in simplex]
            if (solved := solve_linear(corners, points)) is None:
                return None  # the live values are not coordinates on the host
            for k, weights in enumerate(solved):
                if min(weights) >= 0 and mixed(corners, weights) == points[k]:
                    places[k] = simplex, weights
        return [places[k] for k in sorted(places)] if len(places) == len(points) else None

    def _covers(
        self,
        host: Cell,
        places: list[tuple[tuple[int, ...], list[mpq]]],
        cell: Cell,
        heights: Sequence[Any],
    ) -> bool:
        """Whether `host` is as high at `places`, with guards that are nowhere larger."""
        self._tick()
        ours, theirs = (zip(*(row[self._bounds :] for row in c.rows)) for c in (cell, host))
        if not all(map(ge, map(min, ours), map(max, theirs))):
            return False
        image = [mixed([host.rows[i] for i in simplex], weights) for simplex, weights in places]
        return all(map(ge, self._heights(image), heights))

    def _heights(self, rows: Sequence[Point]) -> list[Any]:
        """The Bernstein coefficients, each times a factor that is the same for alike cells."""
        if self._degree == 1:
            return [value_at(self._program.polynomial, row) for row in rows]
        if len(rows) * comb(len(rows) + self._degree - 1, self._degree) > _MOST_TO_COMPARE:
            raise TooManyCells("the cells are too large to compare")
        form, places = on_simplex(self._program.polynomial, rows, self._degree), range(len(rows))
        monomials = combinations_with_replacement(places, self._degree)
        return [form[tuple(map(monomial.count, places))] for monomial in monomials]

    def add(self, cell: Cell, tally: T) -> None:
        shape, cell, *_ = self._aligned(cell)
        heights = self._heights(cell.rows)
        self._arrivals[shape] += 1
        front = self._fronts.setdefault(shape, [])
        for theirs, kept, _ in front:
            if all(map(ge, theirs, heights)):
                self._take_guards(kept, cell)
                return
        remaining = []
        for entry in front:
            if all(map(ge, heights, entry[0])):
                self._take_guards(cell, entry[1])
            else:
                remaining.append(entry)
        front[:] = [*remaining, (heights, cell, tally)]
