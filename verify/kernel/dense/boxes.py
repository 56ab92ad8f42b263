"""A rational box around each part of a region."""

from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO, Real
from verify.kernel.piecewise.polytope import cell_of
from verify.kernel.reals import enclose_real
from verify.kernel.region import Part, Region

_DIGITS = 60  # to which an irrational end is enclosed


class Box(NamedTuple):
    """Entry 0 is the constant 1, as in the graph; the inputs follow."""

    low: list[mpq]
    high: list[mpq]


def _outside(end: Real | None, side: int) -> Extended:
    if end is None:
        return (-INFINITY, INFINITY)[side]
    return end if isinstance(end, mpq) else enclose_real(end, _DIGITS)[side]


def box_trusts(region: Region) -> tuple[str, ...]:
    return (RATIONALS,) if all(part.is_rational for part in region.parts) else (RATIONALS, BALLS)


def outer_ends(part: Part) -> tuple[list[Extended], list[Extended]]:
    """Bounds below and above on (1, x) for x in `part`. Cuts replace infinite ends if they can."""
    low: list[Extended] = [mpq(1), *(_outside(span.low, 0) for span in part.spans)]
    high: list[Extended] = [mpq(1), *(_outside(span.high, 1) for span in part.spans)]
    for cut in part.cuts * 2:
        ends = {i: high[i] if c > 0 else low[i] for i, c in enumerate(cut) if c}
        finite = {i: cut[i] * end for i, end in ends.items() if isinstance(end, mpq)}
        total = sum(finite.values(), ZERO)
        for i in ends:
            near = low if cut[i] > 0 else high
            if isinstance(near[i], float) and len(finite) - (i in finite) == len(ends) - 1:
                near[i] = (finite.get(i, ZERO) - total) / cut[i]
    return low, high


def enclose_part(part: Part) -> Box:
    """A bounded box that holds `part`. Some low end may pass its high end if `part` is empty."""
    low, high = outer_ends(part)
    if all(isinstance(end, mpq) for end in (*low, *high)):
        return Box(cast(list[mpq], low), cast(list[mpq], high))
    cell = cell_of(part) if part.cuts else None
    if cell is None or not cell.is_bounded:
        raise Inapplicable("branch and bound needs a bounded domain")
    columns = list(zip(*cell.rows))
    return Box(list(map(min, columns)), list(map(max, columns)))
