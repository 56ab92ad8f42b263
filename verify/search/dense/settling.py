"""A cell's linear program in rationals, for where floats cannot tell the bound from the best."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.exact import (
    ExactCell,
    chord_slope,
    enclose_exactly,
    exact_cell,
    substitute,
)
from verify.kernel.dense.matrices import Matrices
from verify.kernel.formula import ONE, ZERO
from verify.kernel.problem import Side
from verify.search.dense.relaxation import Program, Relaxed, solve, undecided_units
from verify.search.dense.simplex import Array

_CLEAR = 1e-6  # the share of its range by which a float must miss a kink or an end to be believed


class Settlement(NamedTuple):
    upper: Extended
    multipliers: dict[int, mpq]
    point: list[mpq]  # where the program peaks; empty if the cell is
    split: int  # the unit that the program gets most wrong there, or 0


class Lead(NamedTuple):
    """The solution in floats: the inputs, and every argument there."""

    point: Array
    arguments: Array


def _solve(
    forms: list[list[mpq]],
    cell: ExactCell,
    slopes: list[mpq],
    inputs: list[int],
    units: list[int],
    enough: mpq,
    tick: Callable[[], None],
) -> Relaxed:
    box = (np.array([[ends[i] for i in inputs]], object) for ends in cell)
    of_units = (np.array([[each[i] for i in units]], object) for each in (*cell, slopes))
    program = Program(np.array([forms], object), *box, *of_units)
    return solve(program, np.array([enough], object), tick)


def find_point(
    matrices: Matrices, part: int, rounded: Array, tick: Callable[[], None]
) -> list[mpq]:
    """A point that should meet the cuts of a part; no coordinates if the part is empty."""
    cell, cuts = exact_cell(matrices, part, rounded, tick), sorted(set(matrices.cuts[part]))
    if cell.is_empty:
        return []
    inputs = list(range(1, matrices.inputs + 1))
    # Any objective serves; a lopsided one keeps the simplex method from going in circles.
    objective = {variable: mpq(1, variable + 1) for variable in inputs}
    rows = (objective, *(matrices.arguments[cut] for cut in cuts))
    forms = [[row.get(variable, ZERO) for variable in (0, *inputs, *cuts)] for row in rows]
    floor = sum((c * cell.low[variable] for variable, c in objective.items()), -ONE)
    relaxed = _solve(forms, cell, [ONE] * matrices.size, inputs, cuts, floor, tick)
    return [] if relaxed.is_low[0] else list(relaxed.point[0])


def settlements(
    matrices: Matrices,
    part: int,
    side: Side,
    rounded: Array,
    lead: Lead,
    enough: mpq,
    tick: Callable[[], None],
) -> Iterator[Settlement]:
    """First a small program, of what floats left in doubt; then, if asked, the whole one."""
    cell = exact_cell(matrices, part, rounded, tick)
    if cell.is_empty:
        yield Settlement(-INFINITY, {}, [], 0)
        return
    units = np.flatnonzero(undecided_units(matrices, rounded[None])[0]).tolist()
    units = [unit for unit in units if cell.low[unit] <= 0 <= cell.high[unit]]
    margin = _CLEAR * (rounded[1] - rounded[0])
    sides = {
        unit: ONE if lead.arguments[unit] > 0 else ZERO
        for unit in units
        if abs(lead.arguments[unit]) > margin[unit]
    }
    ends = {
        variable: cell[end][variable]
        for variable, x in enumerate(lead.point, 1)
        for end in (0, 1)
        if abs(x - rounded[end, variable]) <= margin[variable]
    }
    doubtful = [unit for unit in units if unit not in sides]
    yield _settle(matrices, cell, side, doubtful, sides, ends, enough, tick)
    if sides or ends:
        yield _settle(matrices, cell, side, units, {}, {}, enough, tick)


def _settle(
    matrices: Matrices,
    cell: ExactCell,
    side: Side,
    units: list[int],
    assumed_slopes: dict[int, mpq],
    assumed_inputs: dict[int, mpq],
    enough: mpq,
    tick: Callable[[], None],
) -> Settlement:
    """What is assumed only guides the choice of multipliers; the bound holds on the whole cell."""
    slopes = [chord_slope(matrices, cell, variable) for variable in range(matrices.size)]
    for unit, slope in assumed_slopes.items():
        slopes[unit] = slope
    inputs = [
        variable for variable in range(1, matrices.inputs + 1) if variable not in assumed_inputs
    ]
    objective, forms = (matrices.size + side.output, side.sign), []
    for top, sign in (objective, *((unit, 1) for unit in units)):
        tick()
        c, _ = substitute(matrices, top, sign, lambda variable, c: c * slopes[variable])
        constant = sum((c[variable] * x for variable, x in assumed_inputs.items()), c[0])
        forms.append([constant, *(c[variable] for variable in inputs + units)])

    relaxed = _solve(forms, cell, slopes, inputs, units, enough, tick)
    shifts = dict(zip(units, relaxed.shift[0]))
    _, m = substitute(matrices, *objective, lambda v, c: c * slopes[v] + shifts.get(v, ZERO))
    multipliers = {unit: m[unit] for unit in (*units, *assumed_slopes)}
    point = {**assumed_inputs, **dict(zip(inputs, relaxed.point[0]))}
    faults = [
        (error * abs(price), error, unit)
        for unit, error, price in zip(units, relaxed.error[0], relaxed.price[0])
        if error and cell.low[unit] < 0 < cell.high[unit]
    ]
    return Settlement(
        upper=enclose_exactly(matrices, cell, *side, multipliers),
        multipliers=multipliers,
        point=[point[variable] for variable in sorted(point)],
        split=max(faults)[-1] if faults else 0,
    )
