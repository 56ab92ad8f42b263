"""Functions that are a wave on each of finitely many polytopes, and their inner products."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel.calculators.integration.cells import affine_product, over_box, over_cell
from verify.kernel.calculators.integration.closed import NOUGHT, Closed, inverse, rational, total
from verify.kernel.calculators.integration.waves import Affine, Wave, Waves, affine_form, times
from verify.kernel.errors import Inapplicable, InputError, TooLarge
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.piecewise.polytope import Cell, cell_of, split, values_on
from verify.kernel.region import Region

MOST_CUT_DIMENSIONS = 6  # a cube of dimension d falls into d! simplices
MOST_PIECES = 4096

Cut: TypeAlias = tuple[mpq, ...]


class Piece(NamedTuple):
    """`wave` on the points of the domain at which every cut is >= 0."""

    wave: Wave
    cuts: tuple[Cut, ...]
    cell: Cell | None  # None for the whole domain
    affine: Cut | None  # the wave's coefficients, if it is affine and rational


Piecewise: TypeAlias = tuple[Piece, ...]  # with disjoint interiors; the function is 0 elsewhere


class _Kink(Exception):
    def __init__(self, cut: Cut, below: Cell, above: Cell) -> None:
        self.sides = ((tuple(-c for c in cut), below), (cut, above))


def _rationals(form: Affine | None) -> Cut | None:
    values = tuple(c.rational for c in form or ())
    return cast(Cut, values) if values and None not in values else None


class _OnCell(Waves):
    def __init__(self, space: Space, cell: Cell | None) -> None:
        super().__init__(space.size)
        self._space, self._cell = space, cell

    def is_nonnegative(self, form: Affine) -> bool:
        lead = next(c for c in form[1:] if c)
        monomial, size = next(iter(lead.terms.items()))
        ratios = [c.terms.get(monomial, ZERO) / size for c in form]
        if form != tuple(map(lead.scaled, ratios)):
            raise InputError("no exact integral: a kink does not lie on a rational hyperplane")
        if (sign := lead.sign()) == 0:
            return True
        cut = tuple(sign * ratio for ratio in ratios)
        cell = self._cell or self._space.cell
        below, above = split(cell, values_on(cell, cut))
        if below and above:
            raise _Kink(cut, below, above)
        return above is not None


class Space:
    """The piecewise waves on one bounded convex domain."""

    def __init__(self, region: Region) -> None:
        if len(region.parts) > 1:
            raise InputError("the parts of a union may overlap: integrate over each and add")
        self.size, self._part = len(region.variables), region.parts[0]
        self._box = None
        if self._part.is_bounded_box:
            constant = _OnCell(self, None).constant
            ends = [
                cast(Affine, affine_form(constant(cast(Real, end)), self.size))[0]
                for span in self._part.spans
                for end in span
            ]
            self._box = list(zip(ends[::2], ends[1::2]))

    @cached_property
    def cell(self) -> Cell:
        if self.size > MOST_CUT_DIMENSIONS:
            raise TooLarge(f"kinks and cuts are integrated in at most {MOST_CUT_DIMENSIONS} inputs")
        try:
            cell = cell_of(self._part)
        except Inapplicable as error:
            raise InputError(f"no exact integral across kinks or cuts: {error}") from None
        if cell is None or not cell.is_bounded or cell.dimension < self.size:
            raise InputError("the domain must be bounded and have positive volume")
        return cell

    @cached_property
    def one(self) -> Piecewise:
        return self.function(lambda waves: waves.rational(ONE))

    @cached_property
    def _density(self) -> Closed:
        volume = self.integral(self.one, self.one)
        if volume.sign() == 0:
            raise InputError("the domain must have positive volume")
        return inverse(volume)

    def function(self, evaluate: Callable[[Waves], Wave]) -> Piecewise:
        """What `evaluate` computes from `waves.inputs`, with the domain split at every kink."""
        done: list[Piece] = []
        pending: list[tuple[tuple[Cut, ...], Cell | None]] = [((), None)]
        while pending:
            if len(done) + len(pending) > MOST_PIECES:
                raise TooLarge(f"a function to integrate may have at most {MOST_PIECES} pieces")
            cuts, cell = pending.pop()
            try:
                wave = evaluate(_OnCell(self, cell))
            except _Kink as kink:
                pending += [((*cuts, cut), side) for cut, side in kink.sides]
            else:
                done.append(Piece(wave, cuts, cell, _rationals(affine_form(wave, self.size))))
        return tuple(piece for piece in done if piece.wave)

    def integral(self, f: Piecewise, g: Piecewise) -> Closed:
        """The integral of f * g."""
        return total(self._overlap(p, q) for p in f for q in g).real_part

    def inner(self, f: Piecewise, g: Piecewise) -> Closed:
        """The mean of f * g, for a uniform point of the domain."""
        return self._density * self.integral(f, g)

    def _overlap(self, p: Piece, q: Piece) -> Closed:
        if self._box and not (p.cuts or q.cuts):
            return over_box(times(p.wave, q.wave), self._box)
        p, q = (p, q) if len(p.cuts) >= len(q.cuts) else (q, p)
        cell = p.cell or self.cell
        for cut in q.cuts:
            if (inside := split(cell, values_on(cell, cut))[1]) is None:
                return NOUGHT
            cell = inside
        if p.affine and q.affine:
            return rational(affine_product(p.affine, q.affine, cell))
        return over_cell(times(p.wave, q.wave), cell)
