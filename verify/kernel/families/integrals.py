"""The rule `integrate`: L^p norms as formulas in the parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case, Cell, Invariants, given_invariants
from verify.kernel.families.slopes import Direction, Slopes
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.teeth import Orbit, density_after, tooth_of
from verify.kernel.fields import Json, fields
from verify.kernel.formula import call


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


def sawtooth_in(space: Space, f: Sum, name: str) -> tuple[str, Orbit, int] | None:
    """The orbit whose end f reads, if any. Its start must run once through its whole interval as
    the input runs through the cell; the sign tells whether upwards."""
    others = sorted(
        n for n in space.sources(f) - {name} if space.varies(n) and not space.symbols[n].op
    )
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


def _smooth_parts(
    space: Space, f: Sum, end: str, span: tuple[mpq, mpq]
) -> Iterator[tuple[Sum, mpq, mpq]]:
    """f between the kinks of the ReLUs in it, which must read the sawtooth alone."""
    names = sorted(name for name in f.names if space.varies(name) and space.symbols[name].op)
    lines = [tooth_of(space, Sum.symbol(name), end, *span) for name in names]
    if None in lines:
        raise Rejected("on a cell, the error is no polynomial")
    for low, high in pairwise(sorted({*span, *(b.low for each in lines for b in each or ())})):
        part = f
        for name, each in zip(names, lines):
            branch = next(b for b in each or () if high <= b.high)
            part = part.replaced(name, Sum.symbol(end) * branch.slope + branch.shift)
        yield part, low, high


def _with_sawtooth(space: Space, f: Sum, name: str, end: str, orbit: Orbit, sign: int) -> Sum:
    (a, b), (low, high), t = _ends(space, name)[::sign], orbit.span, Sum.symbol(name)
    scale, total = (b - a) * (1 / (high - low)), NOTHING
    for part, first, last in _smooth_parts(space, f, end, orbit.span):
        for j, c in enumerate(part.replaced(name, a + (t - low) * scale).coefficients(end)):
            # What does not read the sawtooth needs no step, unless it holds for some of its values.
            is_plain = j == 0 and (first, last) == orbit.span
            density = c if is_plain else density_after(space, orbit, c, name)
            total += _between(density * t**j, name, Sum.of(first), Sum.of(last))
    return total * scale * sign


def _integral(space: Space, f: Sum, names: Sequence[str]) -> Sum:
    if f and len(names) == 1 and (found := sawtooth_in(space, f, names[0])):
        return _with_sawtooth(space, f, names[0], *found)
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
    parts += [Slopes.along(space, name, set(names)).of(residual) for name in names if 1 in orders]
    total = NOTHING
    for part in parts:
        sign = space.sign(part) if p % 2 else 1
        size = space.exact(part) * sign if sign else space.function("abs", space.exact(part))
        total += _without_directions(space, space.reduced(size**p))
    return carried_over(case, space, _integral(space, total, names))


def by_its_supremum(case: Case) -> Case:
    """The rule `uniform`: an L^p norm is at most the supremum times the p-th root of the volume."""
    error, space, p = case.error, case.space, case.error.measure.p
    if not isinstance(p, mpq) or error.measure.orders != (0,) or len(error.target.outputs) > 1:
        raise Inapplicable("the rule uniform is for the L^p norm of one output")
    if any(None in ends for piece in error.domain for ends in piece.box):
        raise Inapplicable("the domain has no finite volume")
    volume = NOTHING
    for piece in error.domain:
        sides = [
            [space.formula(end, case.scope) for end in ends if end is not None]
            for ends in piece.box
        ]
        for low, high in sides:
            space.require(high - low, "a side of the domain may have no length", strict=True)
        volume += prod((high - low for low, high in sides), start=UNITY)
    bound = call("/", case.theorem.bound, call("^", space.formula_of(volume), 1 / p))
    case.note("the norm is bounded by the supremum")
    theorem = case.theorem._replace(subject=error._replace(norm="sup"), bound=bound)
    return replace(case.part(space), theorem=theorem)


def carried_over(case: Case, space: Space, f: Sum) -> Sum:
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
