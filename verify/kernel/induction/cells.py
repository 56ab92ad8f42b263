"""Affine functions, and layers of ReLUs, on polyhedra that may be unbounded."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE
from verify.kernel.piecewise.polytope import Cell, keep, split, values_on, whole_space
from verify.kernel.polynomial import Polynomial, affine_row, degree, times, weighted


class Unit(NamedTuple):
    weights: Sequence[tuple[int, mpq]]
    bias: Polynomial  # affine, in the clocks
    relu: bool


Layers: TypeAlias = list[list[Unit]]


def _row(affine: Polynomial, columns: int) -> list[mpq]:
    if degree(affine) > 1:
        raise Inapplicable("an inequality of the invariant is not linear, or mixes rates")
    return affine_row(affine, columns)


def after(polynomial: Polynomial, point: Sequence[Polynomial]) -> Polynomial:
    """`polynomial`, with point[j] in place of column j."""
    one: Polynomial = {(): ONE}
    return weighted((c, reduce(times, [point[j] for j in m], one)) for m, c in polynomial.items())


def polyhedron(columns: int, inequalities: Sequence[Polynomial]) -> Cell:
    cell: Cell | None = whole_space(columns - 1)
    for inequality in inequalities:
        cell = cell and keep(cell, _row(inequality, columns))
    if cell is None:
        raise Rejected("the invariant holds nowhere")
    return cell


def values_of(cell: Cell, affine: Polynomial) -> list[mpq]:
    return values_on(cell, _row(affine, len(cell.rows[0])))


def least_on(cell: Cell, affine: Polynomial) -> mpq | None:
    """None if the function is not bounded below."""
    values = values_of(cell, affine)
    along = zip(cell.rows, values)
    if any(values[len(cell.rows) :]) or any(value < 0 for row, value in along if not row[0]):
        return None
    return min(value for row, value in zip(cell.rows, values) if row[0])


def affine_pieces(
    cell: Cell, layers: Layers, inputs: list[Polynomial], tick: Callable[[], None]
) -> list[tuple[Cell, list[Polynomial]]]:
    pieces = [(cell, inputs)]
    for layer in layers:
        partial: list[tuple[Cell, list[Polynomial], list[Polynomial]]] = [
            (c, v, []) for c, v in pieces
        ]
        for weights, bias, relu in layer:
            grown = []
            for part, values, outputs in partial:
                tick()
                z = weighted([(ONE, bias), *((c, values[j]) for j, c in weights)])
                halves = split(part, values_of(part, z)) if relu else (None, part)
                grown += [(h, values, [*outputs, out]) for h, out in zip(halves, ({}, z)) if h]
            partial = grown
        pieces = [(part, outputs) for part, _, outputs in partial]
    return pieces
