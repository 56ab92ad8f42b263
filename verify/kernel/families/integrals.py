"""The rules `integrate` and `count`: L^p norms and numbers of linear pieces, as formulas."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case, Cell, Invariants, given_invariants
from verify.kernel.families.slopes import Direction, Slopes
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.teeth import Orbit, density_after
from verify.kernel.fields import Json, fields


def _ends(space: Space, name: str) -> tuple[Sum, Sum]:
    """The range of an input, for every value of what comes before it."""
    symbol, found = space.symbols[name], []
    for ends, sign in ((symbol.lows, 1), (symbol.highs, -1)):
        values = [end.value for end in ends]
        tight = [a for a in values if all(space.holds((a - b) * sign) for b in values)]
        if not tight:
            space.doubt(*[a - b for a, b in pairwise(values)])
            raise Rejected(f"a cell has no single finite end in {name}")
        found.append(tight[0])
    space.require(found[1] - found[0], f"a cell may be empty in {name}")
    return found[0], found[1]


def _onto(space: Space, f: Sum, name: str) -> tuple[str, Orbit, int] | None:
    """The orbit whose end f reads, if any. Its start must run once through its whole interval as
    the input runs through the cell; the sign tells whether upwards."""
    others = sorted(set(filter(space.varies, f.names)) - {name})
    if not others:
        return None
    orbit = space.symbols[others[0]].origin
    if len(others) == 1 and isinstance(orbit, Orbit) and orbit.is_full:
        start = space.exact(orbit.start)
        if set(filter(space.varies, start.names)) == {name} and len(start.coefficients(name)) == 2:
            ends = [start.replaced(name, end) for end in _ends(space, name)]
            for sign in (1, -1):
                if all(space.vanishes(a - b) for a, b in zip(ends, orbit.span[::sign])):
                    return others[0], orbit, sign
    raise Rejected(
        "on a cell, the error is no polynomial in the input and one sawtooth that fills it"
    )


def _between(f: Sum, name: str, low: Sum, high: Sum) -> Sum:
    area = f.antiderivative(name)
    return area.replaced(name, high) - area.replaced(name, low)


def _integral(space: Space, f: Sum, names: Sequence[str]) -> Sum:
    if f and len(names) == 1 and (found := _onto(space, f, names[0])):
        (end, orbit, sign), (name,) = found, names
        (a, b), (low, high) = _ends(space, name)[::sign], map(Sum.of, orbit.span)
        scale, t = (b - a) * (1 / (orbit.span[1] - orbit.span[0])), Sum.symbol(name)
        powers = enumerate(f.replaced(name, a + (t - low) * scale).coefficients(end))
        moved = Sum.total(
            (density_after(space, orbit, c, name) if j else c) * t**j for j, c in powers
        )
        return _between(moved, name, low, high) * scale * sign
    for place, name in reversed(list(enumerate(names))) if f else ():
        if not set(filter(space.varies, f.names)) <= set(names[: place + 1]):
            break
        f = _between(f, name, *_ends(space, name))
    if not space.is_fixed(f):
        raise Rejected("on a cell, the error is no polynomial")
    return f


def _without_directions(space: Space, f: Sum) -> Sum:
    """Where all branches are equally steep, the direction of an orbit's end is 1 or -1."""
    for name in sorted(f.names):
        if isinstance(origin := space.symbols[name].origin, Direction) and origin.orbit.is_uniform:
            f = Sum.total(
                c * Sum.symbol(name) ** (j % 2) for j, c in enumerate(f.coefficients(name))
            )
    return f


def whole_exponent(case: Case) -> int:
    norm = case.error.measure
    if not isinstance(norm.p, mpq) or norm.p.denominator != 1 or max(norm.orders, default=2) > 1:
        raise Inapplicable("the rule integrate is for a whole p, and at most first derivatives")
    if len(case.error.domain) > 1 or len(case.error.target.outputs) > 1:
        raise Inapplicable("an integral for all parameters needs one output, and no union")
    if 1 in norm.orders:
        case.require_continuous()
    return int(norm.p)


def integrate_cell(case: Case, cell: Cell, invariants: Invariants) -> Sum:
    """A formula in the parameters of `case`."""
    (space, inputs), p, orders = cell, whole_exponent(case), case.error.measure.orders
    names = [name for x in inputs.values() for name in x.names]
    (residual,) = case.residuals(space, list(inputs.values()), invariants)
    parts = [residual] if 0 in orders else []
    parts += [Slopes(space, name, set(names)).of(residual) for name in names if 1 in orders]
    total = NOTHING
    for part in parts:
        if (sign := space.sign(part) if p % 2 else 1) is None:
            space.doubt(space.exact(part))
            raise Rejected("the error may change its sign on a cell")
        total += _without_directions(space, space.reduced((space.exact(part) * sign) ** p))
    return _carried_over(case, space, _integral(space, total, names))


def _carried_over(case: Case, space: Space, f: Sum) -> Sum:
    """A cell has made symbols of its own, so the formula is what is kept."""
    return case.space.formula(space.formula_of(f), case.symbols)


def check_integrate(case: Case, step: Json) -> frozenset[int]:
    fields(step, "integrate", "rule cells", "invariants")
    p, invariants = whole_exponent(case), given_invariants(step)
    total = Sum.total(integrate_cell(case, cell, invariants) for cell in case.cells(step))
    case.note(f"the integral of |error|^{p} is {case.space.formula_of(total)}")
    bound = case.bound(case.space)
    case.space.require(bound, "the bound may be negative")
    excess = case.space.reduced(total - bound**p)
    return case.signs(low=excess, high=excess)


class Pieces(NamedTuple):
    """Of one cell. `slope` is known if it is a single piece."""

    least: Sum
    most: Sum
    slope: Sum | None = None


def count_cell(case: Case, cell: Cell, invariants: Invariants) -> Pieces:
    """p(x) + q(t), where t is a sawtooth, is linear between the teeth's ends if its second
    derivative vanishes. There the slope of t changes its sign, so it bends unless q' is 0."""
    if case.error.norm != "pieces" or len(cell.inputs) > 1 or len(case.error.domain) > 1:
        raise Inapplicable("the rule count is for the pieces of a network on an interval")
    case.require_continuous()
    space, (x,) = cell.space, cell.inputs.values()
    (name,), residuals = x.names, case.residuals(space, [x], invariants)
    if len(residuals) > 1:
        raise Inapplicable("pieces for all parameters need one output")
    f, symbol = space.exact(residuals[0]), space.symbols[name]
    has_length = all(
        space.holds(b.value - a.value, strict=True) for a in symbol.lows for b in symbol.highs
    )
    slope, found = f.derivative(name), _onto(space, f, name)
    bend, count, is_sharp = slope.derivative(name), UNITY, has_length
    if found is not None:
        end, orbit, _ = found
        rise = f.derivative(end)
        pace = space.power(Sum.of(orbit.steepest), orbit.steps) * space.exact(
            orbit.start
        ).derivative(name)
        if name in rise.names or (end in rise.names and not orbit.is_uniform):
            raise Rejected("the error is not shown to be piecewise linear")
        bend += rise.derivative(end) * pace * pace
        count = space.power(Sum.of(len(orbit.tooth)), orbit.steps)
        is_sharp &= all(space.sign(rise.replaced(end, Sum.of(t)), strict=True) for t in orbit.span)
    if not space.vanishes(bend):
        raise Rejected("the error is not shown to be piecewise linear")
    most = _carried_over(case, space, count)
    if found is not None or not has_length:
        return Pieces(most if is_sharp else UNITY, most)
    return Pieces(most, most, _carried_over(case, space, slope.replaced(name, NOTHING)))


def _count(space: Space, cells: Iterable[Pieces]) -> tuple[Sum, Sum]:
    """Neighbouring cells may share a piece."""
    first, *rest = cells
    least, most = first.least, first.most
    for before, after in pairwise([first, *rest]):
        turn = None if before.slope is None or after.slope is None else after.slope - before.slope
        least += after.least - int(turn is None or not space.sign(turn, strict=True))
        most += after.most - int(turn is not None and space.vanishes(turn))
    return least, most


def check_count(case: Case, step: Json) -> frozenset[int]:
    fields(step, "count", "rule cells", "invariants")
    invariants, cells = given_invariants(step), case.cells(step, is_solid=True)
    least, most = _count(case.space, (count_cell(case, cell, invariants) for cell in cells))
    shown = dict.fromkeys(str(case.space.formula_of(each)) for each in (least, most))
    case.note(f"there are {' to '.join(shown)} pieces")
    bound = case.bound(case.space)
    return case.signs(low=least - bound, high=most - bound)
