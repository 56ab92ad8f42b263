"""Finding where a target is undefined, before any bound is looked at."""

import math
from dataclasses import replace
from itertools import islice, product

from gmpy2 import mpq

from verify.kernel.balls import precision
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import ZERO
from verify.kernel.network import IDENTITY, Layer, Net
from verify.kernel.smooth.cells import Cell, first_cells
from verify.kernel.smooth.prepared import ROUGH, PreparedProblem
from verify.kernel.smooth.ranges import ROOT_CAUSE, Empty, Limit, Limits, Unbounded
from verify.kernel.witness import describe_point
from verify.search.attempt import Attempt
from verify.search.smooth.numbers import along, finite, simplest
from verify.search.smooth.refinement import Refiner

_PRECISIONS = (128, 320)
_MOST_DOUBTS = 3


def require_defined(attempt: Attempt) -> None:
    """Raises `InputError` if the target has a pole or leaves the domain of a function."""
    problem = attempt.problem
    if isinstance(problem.target, Net):
        return
    count = problem.outputs
    zero = Net(
        problem.network.inputs, (Layer(((),) * count, (ZERO,) * count, (IDENTITY,) * count),)
    )
    prepared = PreparedProblem(
        replace(problem, network=zero, norm="max", output=None), attempt.tick
    )
    for bits in _PRECISIONS:
        with precision(bits):
            if not (prepared.partial and (doubts := _doubts(prepared, bits))):
                return
    cell, cause = min(doubts, key=lambda doubt: doubt[1] in (ROOT_CAUSE, ""))
    names = problem.region.variables
    place = ", ".join(f"{x} = {_decimal(along(side, ZERO))}" for x, side in zip(names, cell.box))
    if not cell.is_bounded or not cause:
        raise Inapplicable(f"the target could not be enclosed near {place}")
    if cause == ROOT_CAUSE:
        raise Inapplicable(
            f"the argument of a root could not be kept from going negative near {place}; "
            "if it only touches 0, write sqrt(relu(...))"
        )
    raise InputError(f"the target is undefined or unbounded near {place}: {cause}")


def _decimal(value: mpq) -> str:
    return f"{float(value):.12g}" if abs(value) < 2**1000 else str(math.floor(value))


def _doubts(prepared: PreparedProblem, bits: int) -> list[tuple[Cell, str]]:
    """Some cells that are too small to split and still may hold a fault, each with its cause."""
    refiner, pending = Refiner(prepared, bits, order=2), list(first_cells(prepared, bits))
    doubts: list[tuple[Cell, str]] = []
    while pending and len(doubts) < _MOST_DOUBTS:
        prepared.tick()
        cell = pending.pop()
        notes = cell.notes[ROUGH]
        if cell.errors(ROUGH) is not None or (cell.ranged and _failure(cell, cell.limits) is None):
            continue
        if cell.ranged or (notes and notes.limits is cell.limits):
            _try_points(cell)
        if (move := refiner.move_for(cell, 0, [ROUGH])) is None:
            doubts.append((cell, notes.failure.cause if notes and notes.failure else ""))
        else:
            pending += reversed(cell.after(move))
    return doubts


def _failure(cell: Cell, limits: Limits) -> Unbounded | None:
    ranges = cell.prepared.expander().ranges(limits)
    try:
        for form in cell.prepared.partial:
            ranges.limit(form)
    except Unbounded as failure:
        return failure
    except Empty:
        pass
    return None


def _try_points(cell: Cell) -> None:
    problem, sides = cell.prepared.problem, list(map(finite, cell.box))
    for point in (tuple(simplest(*side) for side in sides), *islice(product(*sides), 16)):
        failure = _failure(cell, {axis: Limit.closed(x, x) for axis, x in enumerate(point)})
        if failure and failure.certain and problem.region.contains(point):
            place = describe_point(problem, point)
            raise InputError(f"the target is undefined at {place}: {failure.cause}")
