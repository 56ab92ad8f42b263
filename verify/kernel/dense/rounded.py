"""Bounds on many cells at once, in floats whose rounding is bounded.

A cell is an interval [low, high] for each input and for each variable's argument z. It stands for
the inputs at which all of them hold. On it, for any coefficient c and any multiplier m,

    c * h  <=  m * z + (the largest of c * h(t) - m * t for t in [low, high]).

Applied to each variable from the last to the first, that bounds any argument from above.

Rounding. The computed c and m are taken as exact choices. Let H bound each |h|, let M_i be at least
sum_j |w_ij| H_j + max(|low_i|, |high_i|), and S = sum_i |m_i| M_i, with m = 1 for the argument that
is bounded. With n variables and u = 2^-52, in any order of summation:
- the true coefficient of h_j differs from c_j by at most (2n + 2) u sum_i |m_i w_ij|, which moves
  the bound by at most (2n + 2) u S;
- the terms have total size at most 2 S, each is off by at most 4 u of its size, and at most 2n
  additions join them.
So (8n + 32) u S covers all, with room for its own rounding. As H and M lie in [2^-300, 2^300], it
covers underflow too, and S <= 2^600 rules out overflow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq
from threadpoolctl import ThreadpoolController

from verify.kernel.dense.matrices import Floats, Indices, Matrices
from verify.kernel.errors import Inapplicable

_LEAST, _MOST = 2.0**-300, 2.0**300
_CACHED_ENTRIES = 2**14  # rows are bounded in groups of about this size, to stay in the cache
# Symmetric intervals are common. Keeping the switch of slope away from them keeps the last bits of
# a matrix product, which vary between machines, from deciding it.
STEEP = 1.0009765
_THREAD_POOLS = ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """One thread, as more only wait for each other; and no warnings, as results are checked."""
    with _THREAD_POOLS.limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


def float_above(value: mpq) -> float:
    """The least float that is at least `value`."""
    try:
        near = float(value)
    except OverflowError:
        raise Inapplicable("a number is past the range of floats") from None
    return near if mpq(near) >= value else float(np.nextafter(near, np.inf))


def float_below(value: mpq) -> float:
    return -float_above(-value)


def root_cell(matrices: Matrices, part: int) -> Floats:
    """The cell of one part of the region: row 0 holds the low ends, row 1 the high ends."""
    cell, box = np.repeat([[-np.inf], [np.inf]], matrices.size, axis=1), matrices.boxes[part]
    cell[0, matrices.layers[0]] = [float_below(end) for end in box.low]
    cell[1, matrices.layers[0]] = [float_above(end) for end in box.high]
    cell[0, matrices.cuts[part]] = 0
    return cell


def halves(matrices: Matrices, cells: Floats, variables: Indices) -> Floats:
    """Cells 2i and 2i + 1 cover cell i: an input is cut at its middle, any other variable at 0."""
    index, result = np.arange(len(cells)), np.repeat(cells, 2, axis=0)
    low, high = cells[index, 0, variables], cells[index, 1, variables]
    cut = np.where(variables <= matrices.inputs, (low + high) / 2, 0)
    result[2 * index, 1, variables] = np.minimum(high, cut)
    result[2 * index + 1, 0, variables] = np.maximum(low, cut)
    return result


class Lines(NamedTuple):
    """For one layer of each cell: below * z <= h <= above * z + offset; and H and M."""

    below: Floats
    above: Floats
    offset: Floats
    value_size: Floats
    argument_size: Floats


class Bound(NamedTuple):
    upper: Floats
    rounding: Floats  # the share of `upper` that allows for rounding
    coefficients: dict[int, Floats]  # c, by layer


class Batch:
    """Cells, of shape (count, 2, variables). Their intervals are tightened in place.

    Use inside `with single_threaded()`.
    """

    def __init__(self, matrices: Matrices, cells: Floats, tick: Callable[[], None]) -> None:
        self.matrices, self.cells = matrices, cells
        self.lines: list[Lines] = []
        self._rounding = (8 * (matrices.size + 1) + 32) * 2.0**-52
        self._group = max(64, _CACHED_ENTRIES * len(matrices.layers) // matrices.size)
        for index in range(len(matrices.layers) - 1):
            size = self._size(index)
            if index:
                self._tighten(index, size, tick)
            self.lines.append(self._lines(index, size))
        self._residual_size = self._size(-1)
        self.is_empty = np.asarray((cells[:, 0] > cells[:, 1]).any(axis=1))

    def _size(self, index: int) -> Floats:
        layer = self.matrices.layers[index]
        size = np.full((len(self.cells), layer.stop - layer.start), _LEAST)
        for source, _, magnitudes in self.matrices.blocks[index]:
            size += self.lines[source].value_size @ magnitudes.T
        return _within_range(size)

    def _tighten(self, index: int, size: Floats, tick: Callable[[], None]) -> None:
        layer = self.matrices.layers[index]
        low, high = self.cells[:, 0, layer], self.cells[:, 1, layer]
        matters = self.matrices.is_relu[layer] | (low == 0) | (high == np.inf)
        every_cell, every_unit = np.nonzero(matters & (low <= 0) & (high >= 0))
        for start in range(0, len(every_cell), self._group // 2):
            tick()
            cell, unit = (a[start : start + self._group // 2] for a in (every_cell, every_unit))
            signs = np.ones(2 * len(cell))
            signs[1::2] = -1
            upper = self._enclose(index, size, cell.repeat(2), unit.repeat(2), signs).upper
            high[cell, unit] = np.minimum(high[cell, unit], upper[::2])
            low[cell, unit] = np.maximum(low[cell, unit], -upper[1::2])

    def _lines(self, index: int, size: Floats) -> Lines:
        layer = self.matrices.layers[index]
        low, high = self.cells[:, 0, layer], self.cells[:, 1, layer]
        relu = self.matrices.is_relu[layer]
        reach = np.maximum(np.abs(low), np.abs(high))
        linear = ~relu | (low >= 0)
        bent = ~linear & (high > 0)
        above = np.where(bent, high / (high - low), linear)
        return Lines(
            below=(linear | (high > -STEEP * low)).astype(np.float64),
            above=above,
            # Whatever the slope was rounded to, this line clears both ends of the graph of h.
            offset=np.maximum(-above * low, (1 - above) * high) * bent,
            value_size=np.maximum(np.where(relu, high, reach), _LEAST),
            argument_size=_within_range(size + reach),
        )

    def enclose_residuals(
        self, cell: Indices, output: Indices, sign: Floats, multipliers: Floats | None = None
    ) -> Bound:
        """For each row, a bound above on sign * residual[output] over that cell.

        `multipliers` has a column for each variable; NaN leaves the choice to `Lines`.
        """
        last = len(self.matrices.layers) - 1
        bound = self._enclose(last, self._residual_size, cell, output, sign, multipliers)
        bound.upper[self.is_empty[cell]] = -np.inf
        return bound

    def _enclose(
        self,
        top: int,
        size: Floats,
        cell: Indices,
        unit: Indices,
        sign: Floats,
        given: Floats | None = None,
    ) -> Bound:
        matrices, total, scale = self.matrices, np.zeros(len(cell)), size[cell, unit]
        found = {source: w.take(unit, 0) * sign[:, None] for source, w, _ in matrices.blocks[top]}
        for index in range(top - 1, 0, -1):
            if index not in found and given is None:
                continue
            lines, layer = self.lines[index], matrices.layers[index]
            c = found[index] if index in found else np.zeros((len(cell), lines.above.shape[1]))
            positive = np.maximum(c, 0)
            m = lines.below.take(cell, 0)
            m *= c - positive
            m += positive * lines.above.take(cell, 0)
            if given is not None:
                chosen = ~np.isnan(given[:, layer])
                m[chosen], positive[chosen] = given[:, layer][chosen], 0
                total += np.where(chosen, self._excess(layer, cell, c, m), 0).sum(axis=1)
            total += np.vecdot(positive, lines.offset.take(cell, 0))
            scale += np.vecdot(np.abs(m), lines.argument_size.take(cell, 0))
            for source, weights, _ in matrices.blocks[index]:
                found[source] = found[source] + m @ weights if source in found else m @ weights
        if 0 in found:
            low, high = (self.cells[cell, end, matrices.layers[0]] for end in (0, 1))
            total += np.maximum(found[0] * low, found[0] * high).sum(axis=1)
        rounding = self._rounding * scale
        return Bound(np.where(scale <= _MOST**2, total + rounding, np.inf), rounding, found)

    def _excess(self, layer: slice, cell: Indices, c: Floats, m: Floats) -> Floats:
        """The largest of c * h(t) - m * t, which is at an end of the interval or at 0."""
        low, high = self.cells[cell, 0, layer], self.cells[cell, 1, layer]
        floor = np.where(self.matrices.is_relu[layer], 0, -np.inf)
        at = [c * np.maximum(t, floor) - m * t for t in (low, high, np.clip(0, low, high))]
        return np.asarray(np.max(at, axis=0))


def _within_range(sizes: Floats) -> Floats:
    if not (sizes <= _MOST).all():
        raise Inapplicable("the values of the units are too large for floats to bound")
    return sizes
