"""Convex polyhedra by their generators, split exactly by the double description method.

A generator is a row. Its column 0 is 1 for a vertex and 0 for a direction; the inputs follow. Any
further columns hold affine functions of the point, and are interpolated with it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import ONE, ZERO
from verify.kernel.region import Part, Region, Span

Point: TypeAlias = list[mpq]

_MOST_INPUTS = 256  # making a cell takes cubic time, and never ticks


class Cell(NamedTuple):
    """conv(vertices) + cone(rays) + span(lines), with no redundant generator.

    `rows` holds the vertices and rays. Bit b of masks[i] is set exactly if rows[i] lies on the b-th
    of some inequalities that define the cell. `dimension` is that of its affine hull.
    """

    rows: list[Point]
    masks: list[int]
    dimension: int
    lines: Sequence[Point] = ()

    @property
    def is_bounded(self) -> bool:
        return not self.lines and all(row[0] for row in self.rows)


def dot(coefficients: Sequence[mpq], row: Sequence[mpq]) -> mpq:
    return sum([c * x for c, x in zip(coefficients, row) if c], ZERO)


def _crossing(u: Point, v: Point, at_u: mpq, at_v: mpq) -> Point:
    """The generator between u and v at which a function with these values vanishes."""
    share = at_u / (at_u - at_v)
    row = [a if a == b else a + share * (b - a) for a, b in zip(u, v)]
    if u[0] != v[0]:
        scale = row[0]
        return [a / scale for a in row]
    return row


def _used_bits(masks: list[int]) -> int:
    used = 1  # kept for "column 0 >= 0", on which the directions lie
    for mask in masks:
        used |= mask
    return used


def _free_bit(masks: list[int]) -> int:
    used = _used_bits(masks)
    return ~used & (used + 1)


def split(cell: Cell, values: Sequence[mpq]) -> tuple[Cell | None, Cell | None]:
    """The parts of `cell` where an affine function is <= 0 and >= 0.

    `values` holds the function at each row, then along each line. If it keeps one sign, the cell is
    returned whole, on that side; a function that vanishes counts as <= 0.
    """
    rows, masks, dimension, lines = cell
    if lines and any(values[len(rows) :]):
        return _split_line(cell, values)
    above = [i for i, value in enumerate(values) if value > 0]
    if not above:
        return cell, None
    below = [i for i, value in enumerate(values) if value < 0]
    if not below:
        return None, cell

    bit, shared = _free_bit(masks), dimension - len(lines) - 1
    cut_rows = [row for row, value in zip(rows, values) if not value]
    cut_masks = [mask | bit for mask, value in zip(masks, values) if not value]
    for i in above:
        for j in below:
            common = masks[i] & masks[j]
            # An edge joins i and j exactly if no third generator lies on all that both lie on.
            if common.bit_count() >= shared and [m & common for m in masks].count(common) == 2:
                cut_rows.append(_crossing(rows[i], rows[j], values[i], values[j]))
                cut_masks.append(common | bit)
    if len(rows) + len(cut_rows) > 2 * limits.CELL_VERTICES:
        raise Inapplicable(f"a cell has more than {limits.CELL_VERTICES} vertices")
    return (
        Cell(
            [rows[j] for j in below] + cut_rows,
            [masks[j] for j in below] + cut_masks,
            dimension,
            lines,
        ),
        Cell(
            [rows[i] for i in above] + cut_rows,
            [masks[i] for i in above] + cut_masks,
            dimension,
            lines,
        ),
    )


def _split_line(cell: Cell, values: Sequence[mpq]) -> tuple[Cell, Cell]:
    """Slide every generator along one line onto the cut; that line becomes a ray on each side."""
    generators, count = [*cell.rows, *cell.lines], len(cell.rows)
    pivot = next(i for i in range(count, len(generators)) if values[i])
    ray = [a / values[pivot] for a in generators[pivot]]
    slid = [
        [a - value * step for a, step in zip(row, ray)]
        for i, (row, value) in enumerate(zip(generators, values))
        if i != pivot
    ]
    bit = _free_bit(cell.masks)
    # The new ray was a line, so it lies on every inequality but the new one.
    masks = [*(mask | bit for mask in cell.masks), _used_bits(cell.masks)]
    return (
        Cell([*slid[:count], [-a for a in ray]], masks, cell.dimension, slid[count:]),
        Cell([*slid[:count], ray], masks, cell.dimension, slid[count:]),
    )


def values_on(cell: Cell, function: Sequence[mpq]) -> list[mpq]:
    return [dot(function, row) for row in (*cell.rows, *cell.lines)]


def independent(vectors: Sequence[Sequence[mpq]], most: int) -> list[int]:
    """The indices of the first linearly independent `vectors`, up to `most` of them."""
    chosen: list[int] = []
    reduced: list[tuple[int, Sequence[mpq]]] = []
    for index, vector in enumerate(vectors):
        if len(chosen) == most:
            break
        for pivot, basis in reduced:
            if vector[pivot]:
                factor = vector[pivot] / basis[pivot]
                vector = [a - factor * b for a, b in zip(vector, basis)]
        if any(vector):
            chosen.append(index)
            reduced.append((next(i for i, a in enumerate(vector) if a), vector))
    return chosen


def solve_linear(
    columns: Sequence[Sequence[mpq]], targets: Sequence[Sequence[mpq]]
) -> list[list[mpq]] | None:
    """For each target, the weights on `columns` that give it. None if the columns are dependent.

    Each target must lie in their span.
    """
    size, matrix = len(columns), [list(row) for row in zip(*columns, *targets)]
    for k in range(size):
        pivot = next((i for i in range(k, len(matrix)) if matrix[i][k]), None)
        if pivot is None:
            return None
        matrix[k], matrix[pivot] = matrix[pivot], matrix[k]
        lead = matrix[k][k]
        matrix[k] = top = [a / lead for a in matrix[k]]
        for i, row in enumerate(matrix):
            if i != k and row[k]:
                matrix[i] = [a - row[k] * b for a, b in zip(row, top)]
    return [[row[size + t] for row in matrix[:size]] for t in range(len(targets))]


def keep(cell: Cell, function: Sequence[mpq]) -> Cell | None:
    """The part of `cell` where `function` >= 0, which may be a face. None if there is none."""
    values = values_on(cell, function)
    part = split(cell, values)[1]
    if part is None:
        on_cut = [i for i in range(len(cell.rows)) if not values[i]]
        rows = [cell.rows[i] for i in on_cut]
        rank = len(independent([*cell.lines, *rows], cell.dimension + 1))
        part = Cell(rows, [cell.masks[i] for i in on_cut], rank - 1, cell.lines)
    return part if any(row[0] for row in part.rows) else None


def whole_space(size: int) -> Cell:
    axes = [[ONE if i == j else ZERO for j in range(size + 1)] for i in range(size + 1)]
    return Cell([axes[0]], [0], size, axes[1:])


def inequalities(part: Part) -> list[Sequence[mpq]]:
    """The affine functions that are >= 0 exactly on `part`, whose ends must be rational."""
    size = len(part.spans)
    bounds = [
        [-sign * cast(mpq, end), *(mpq(sign * (i == j)) for j in range(size))]
        for i, span in enumerate(part.spans)
        for end, sign in zip(span, (1, -1))
        if end is not None
    ]
    return [*bounds, *part.cuts]


def cell_of(part: Part) -> Cell | None:
    """None if its cuts leave no point."""
    if not part.is_rational:
        raise Inapplicable("an end of the domain is irrational")
    size = len(part.spans)
    sides = sum(span.low != span.high and None not in span for span in part.spans)
    if size > _MOST_INPUTS:
        raise Inapplicable(f"the domain has more than {_MOST_INPUTS} variables")
    if 2**sides > limits.CELL_VERTICES:
        raise Inapplicable(f"the domain has more than {limits.CELL_VERTICES} corners")
    cell: Cell | None = whole_space(size)
    for inequality in inequalities(part):
        cell = cell and keep(cell, inequality)
    return cell


def cells_of(region: Region) -> list[Cell]:
    cells = [cell for part in region.parts if (cell := cell_of(part)) is not None]
    if not cells:
        raise InputError("the domain is empty")
    return cells


def simplices(cell: Cell) -> Iterator[tuple[int, ...]]:
    """A triangulation of a cell that holds no line, as indices of its rows, rays included."""

    def pulled(face: tuple[int, ...], dimension: int) -> Iterator[tuple[int, ...]]:
        """Joins the first generator to each facet that does not hold it."""
        if len(face) == dimension + 1:
            yield face
            return
        width = max(cell.masks[i] for i in face).bit_length()
        subfaces = {frozenset(i for i in face if cell.masks[i] >> b & 1) for b in range(width)}
        subfaces.discard(frozenset(face))
        for facet in sorted(subfaces, key=sorted):
            if face[0] not in facet and not any(facet < other for other in subfaces):
                for simplex in pulled(tuple(sorted(facet)), dimension - 1):
                    yield (face[0], *simplex)

    return pulled(tuple(range(len(cell.rows))), cell.dimension)


def mixed(rows: Sequence[Sequence[mpq]], weights: Sequence[mpq]) -> Point:
    return [dot(weights, column) for column in zip(*rows)]


def inner_point(cell: Cell) -> Point:
    """A point in the relative interior."""
    return mixed(cell.rows, [1 / sum((row[0] for row in cell.rows), ZERO)] * len(cell.rows))


def pointed(cell: Cell) -> Iterator[Cell]:
    """`cell`, cut into pieces that hold no line."""
    if not cell.lines:
        yield cell
        return
    values = [ONE if i == len(cell.rows) else ZERO for i in range(len(cell.rows) + len(cell.lines))]
    for half in _split_line(cell, values):
        yield from pointed(half)


def disjoint_cells(region: Region) -> list[Cell]:
    """Cells of full dimension that cover the region once, up to a null set."""
    size = len(region.variables)
    covered: list[list[Sequence[mpq]]] = []
    cells: list[Cell] = []
    for part in region.parts:
        if (whole := cell_of(part)) is not None and whole.dimension == size:
            fresh = [whole]
            for earlier in covered:
                fresh = [piece for cell in fresh for piece in _outside(cell, earlier)]
            cells += fresh
            covered.append([row for row in inequalities(part) if any(row[1:])])
    return cells


def _outside(cell: Cell, functions: list[Sequence[mpq]]) -> Iterator[Cell]:
    """The closure of the part where some function is negative. None of them may be zero."""
    for function in functions:
        below, above = split(cell, values_on(cell, function))
        if below is not None:
            yield below
        if above is None:
            return
        cell = above


def intervals_of(region: Region) -> list[Cell]:
    """The connected components of a region in one variable."""

    def reach(cell: Cell, sign: int) -> Extended:
        if cell.lines or any(not row[0] and sign * row[1] > 0 for row in cell.rows):
            return sign * INFINITY
        return sign * max(sign * row[1] for row in cell.rows if row[0])

    joined: list[list[Extended]] = []
    for low, high in sorted((reach(cell, -1), reach(cell, 1)) for cell in cells_of(region)):
        if joined and low <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], high)
        else:
            joined.append([low, high])
    spans = (Span(*(end if isinstance(end, mpq) else None for end in ends)) for ends in joined)
    return cells_of(Region(region.variables, tuple(Part((span,)) for span in spans)))
