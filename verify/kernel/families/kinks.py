"""The rule `count`: the number of linear pieces, and the total variation of the slope."""

from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case, Cell, Invariants, given_invariants
from verify.kernel.families.integrals import carried_over, sawtooth_in
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.teeth import Tooth
from verify.kernel.fields import Json, fields


class Teeth(NamedTuple):
    """On a cell, the error is a multiple of this sawtooth, whose start runs between the `ends`.
    `gain` is the multiple times the slope of that start."""

    sawtooth: tuple[Tooth, Sum]
    ends: tuple[mpq, ...]
    gain: Sum


class Bends(NamedTuple):
    """Inside one cell: between how many kinks, and between how much change of slope. `slope` is
    known if the cell has a length and no kink."""

    kinks: tuple[Sum, Sum]
    change: tuple[Sum, Sum] | None
    slope: Sum | None = None
    teeth: Teeth | None = None


def count_cell(case: Case, cell: Cell, invariants: Invariants) -> Bends:
    """p(x) + q(t), where t is a sawtooth, is linear between the teeth's ends if its second
    derivative vanishes. There the slope of t changes its sign, so it bends unless q' is 0."""
    error = case.error
    if error.norm not in ("pieces", "variation") or len(cell.inputs) > 1 or len(error.domain) > 1:
        raise Inapplicable("the rule count is for the kinks of a network on an interval")
    case.require_continuous()
    space, (x,) = cell.space, cell.inputs.values()
    (name,), residuals = x.names, case.residuals(space, [x], invariants)
    if len(residuals) > 1:
        raise Inapplicable("kinks for all parameters need one output")
    f, symbol = space.exact(residuals[0]), space.symbols[name]
    if any(space.varies(each) and space.symbols[each].op for each in f.names):
        raise Rejected("on a cell, the error is no polynomial")
    widths = (b.value - a.value for a in symbol.lows for b in symbol.highs)
    has_length = all(space.holds(width, strict=True) for width in widths)
    slope, found = f.derivative(name), sawtooth_in(space, f, name)
    bend, none = slope.derivative(name), (NOTHING, NOTHING)
    if found is None:
        if not space.vanishes(bend):
            raise Rejected("the error is not shown to be piecewise linear")
        known = carried_over(case, space, slope.replaced(name, NOTHING)) if has_length else None
        return Bends(none, none, known)
    end, orbit, direction = found
    rise, start = f.derivative(end), space.exact(orbit.start)
    pace = space.power(Sum.of(orbit.steepest), orbit.steps) * start.derivative(name)
    is_even = end not in rise.names or orbit.is_uniform
    if name in rise.names or not (
        is_even and space.vanishes(bend + rise.derivative(end) * pace**2)
    ):
        raise Rejected("the error is not shown to be piecewise linear")
    most = space.power(Sum.of(len(orbit.tooth)), orbit.steps) - 1
    rises = [rise.replaced(end, Sum.of(t)) for t in orbit.span]
    is_sharp = has_length and all(space.sign(each, strict=True) for each in rises)
    jumps = [space.function("abs", each * pace * 2) for each in rises]
    change = [most * space.least(jumps), -most * space.least([-jump for jump in jumps])]
    least, most, low, high = (
        carried_over(case, space, each) for each in (most * int(is_sharp), most, *change)
    )
    teeth = None
    if has_length and not slope and space.is_fixed(rise):
        steps, gain = (
            carried_over(case, space, each) for each in (orbit.steps, rise * start.derivative(name))
        )
        teeth = Teeth((orbit.tooth, steps), orbit.span[::direction], gain)
    return Bends(
        (least, most), (low, high) if has_length and orbit.is_uniform else None, None, teeth
    )


def _turn(before: Bends, after: Bends) -> Sum | None:
    """What is 0 just if the slope is the same on both sides of the point between two cells."""
    if (a := before.teeth) and (b := after.teeth):
        return b.gain - a.gain if a.sawtooth == b.sawtooth and a.ends[1] == b.ends[0] else None
    return None if before.slope is None or after.slope is None else after.slope - before.slope


def _pieces(space: Space, cells: list[Bends]) -> tuple[Sum, Sum]:
    least, most = (UNITY + Sum.total(cell.kinks[side] for cell in cells) for side in (0, 1))
    for before, after in pairwise(cells):
        turn = _turn(before, after)
        least += int(turn is not None and bool(space.sign(turn, strict=True)))
        most += int(turn is None or not space.vanishes(turn))
    return least, most


def _variation(space: Space, cells: list[Bends]) -> tuple[Sum, Sum]:
    if len(cells) == 1 and cells[0].change is not None:
        return cells[0].change
    slopes = [cell.slope for cell in cells if cell.slope is not None]
    if len(slopes) < len(cells):
        raise Rejected("the variation needs one even sawtooth, or cells that each have a length")
    total = Sum.total(space.function("abs", b - a) for a, b in pairwise(slopes))
    return total, total


def check_count(case: Case, step: Json) -> frozenset[int]:
    fields(step, "count", "rule cells", "invariants")
    invariants, space = given_invariants(step), case.space
    cells = [count_cell(case, cell, invariants) for cell in case.cells(step, is_solid=True)]
    least, most = (_pieces if case.error.norm == "pieces" else _variation)(space, cells)
    shown = dict.fromkeys(str(space.formula_of(each)) for each in (least, most))
    case.note(f"the count gives {' to '.join(shown)}")
    return case.signs(low=least - case.bound(space), high=most - case.bound(space))
