"""Tallies for integrals: sums over merged cells, each weighted by its volume.

Below, v is a merged cell's volume in units of the cell that stands for it, and c is its objective
minus that cell's.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from flint import fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.polytope import Cell, Point, simplices
from verify.kernel.piecewise.tallies import Frame, Tallies
from verify.kernel.polynomial import Polynomial, degree, on_simplex, times, weighted


def _matrix(frame: Sequence[Point]) -> fmpq_mat:
    return fmpq_mat([list(map(to_fmpq, row[: len(frame)])) for row in frame])


def determinant(frame: Sequence[Point]) -> mpq:
    """d! times the volume of a simplex of full dimension."""
    return abs(from_fmpq(_matrix(frame).det()))


def _affine_maps(matrix: fmpq_mat) -> list[fmpq_mpoly]:
    """The entries of (1, inputs) times `matrix`."""
    ring = fmpq_mpoly_ctx.get(("x", matrix.nrows() - 1))
    return [
        sum((c * x for c, x in zip(slopes, ring.gens())), ring.constant(constant))
        for constant, *slopes in matrix.transpose().tolist()
    ]


def _substituted(form: fmpq_mpoly, inverse: fmpq_mat) -> fmpq_mpoly:
    """From a frame's barycentric coordinates to the inputs, given the inverse of its matrix."""
    coordinates = _affine_maps(inverse)
    return form.compose(*coordinates, ctx=coordinates[0].context())


def _from_flint(polynomial: fmpq_mpoly) -> Polynomial:
    return {
        tuple(j for j, power in enumerate(powers, 1) for _ in range(power)): from_fmpq(c)
        for powers, c in polynomial.terms()
    }


def in_inputs(polynomial: Polynomial, cell: Cell) -> Polynomial:
    """The same function on a bounded cell of full dimension, in terms of the inputs alone."""
    frame = [cell.rows[i] for i in next(simplices(cell))]
    form = on_simplex(polynomial, frame, degree(polynomial))
    return _from_flint(_substituted(form, _matrix(frame).inv()))


class Shifts(NamedTuple):
    """The sums of v and v*c, and the range of c, which is a constant."""

    mass: mpq = ONE
    first: mpq = ZERO
    low: mpq = ZERO
    high: mpq = ZERO


class ShiftTallies(Tallies[Shifts]):
    initial = Shifts()

    def __init__(self, *, equal_constants: bool) -> None:
        self._equal_constants = equal_constants

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        return objective if self._equal_constants else None

    def merged(
        self, kept: Shifts, other: Shifts, shift: mpq, frame: Frame, other_frame: Frame
    ) -> Shifts:
        ratio = determinant(other_frame) / determinant(frame)
        return Shifts(
            kept.mass + ratio * other.mass,
            kept.first + ratio * (other.first + shift * other.mass),
            min(kept.low, other.low + shift),
            max(kept.high, other.high + shift),
        )


class Moments(NamedTuple):
    """The sums of v, v*c and v*c^2, where c is a polynomial in the inputs."""

    mass: mpq
    first: fmpq_mpoly
    second: fmpq_mpoly

    def squares(self, objective: Polynomial) -> Polynomial:
        """The sum of v * (objective + c)^2."""
        factor = weighted([(self.mass, objective), (2, _from_flint(self.first))])
        return weighted([(1, times(objective, factor)), (1, _from_flint(self.second))])


class MomentTallies(Tallies[Moments]):
    difference_degree = limits.POLYNOMIAL_DEGREE

    def __init__(self, inputs: int) -> None:
        zero = fmpq_mpoly_ctx.get(("x", inputs)).constant(0)
        self.initial = Moments(ONE, zero, zero)

    def merged(
        self, kept: Moments, other: Moments, shift: mpq, frame: Frame, other_frame: Frame
    ) -> Moments:
        objective, inverse = self.program.polynomial, _matrix(frame).inv()
        bijection = inverse * _matrix(other_frame)
        ours, theirs = (on_simplex(objective, f, degree(objective)) for f in (frame, other_frame))
        gap = _substituted(theirs - ours, inverse)
        image = _affine_maps(bijection)[1:]
        old_first, old_second = other.first.compose(*image), other.second.compose(*image)
        first = old_first + gap * to_fmpq(other.mass)
        second = old_second + gap * (old_first + first)
        ratio = abs(bijection.det())
        return Moments(
            kept.mass + from_fmpq(ratio) * other.mass,
            kept.first + ratio * first,
            kept.second + ratio * second,
        )
