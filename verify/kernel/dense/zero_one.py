"""The rule `zero_one`: a network that only compares its inputs is known from the corners of a cube.

The cube is cut into one simplex for each order of the coordinates, whose vertices are a rising
chain of corners. If no ReLU has arguments of opposite signs at two corners of which one is above
the other, then every node is affine on every simplex, and so is largest at a corner.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.boxes import box_trusts, outer_ends
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import CONSTANT, Form, Linear, Relu, forms_of
from verify.kernel.problem import Side

MOST_INPUTS = 22
_MOST_VALUES = 256  # of one sum over the corners
_MOST_BITS = 2**31  # of the tables that are held at once
_MISFIT = "the network does more than compare its inputs"

# For each value, the corners where it is taken: bit k stands for the corner with the digits of k.
_Table: TypeAlias = dict[mpq, int]


class Corner(NamedTuple):
    """The side is largest, on the cube, at this point."""

    value: mpq
    point: list[mpq]


class _Cube:
    def __init__(self, size: int, tick: Callable[[], None]) -> None:
        self.everywhere, self._tick = (1 << 2**size) - 1, tick
        self._low_halves: list[int] = []  # for each axis, the corners with the digit 0
        for axis in range(size):
            self._low_halves = [half | half << 2**axis for half in self._low_halves]
            self._low_halves.append((1 << 2**axis) - 1)

    def coordinate(self, axis: int, low: mpq, high: mpq) -> _Table:
        half = self._low_halves[axis]
        return {low: half, high: self.everywhere ^ half} if low != high else {low: self.everywhere}

    def sum(self, form: Form, tables: dict[int, _Table]) -> _Table:
        total = {ZERO: self.everywhere}
        for node, c in sorted(form.items()):
            self._tick()
            before, total = total, {}
            for value, corners in tables[node].items():
                term = c * value
                for old, others in before.items():
                    if both := corners & others:
                        total[old + term] = total.get(old + term, 0) | both
            if len(total) > _MOST_VALUES:
                raise Inapplicable(_MISFIT)
        return total

    def _above(self, corners: int) -> int:
        for axis, half in enumerate(self._low_halves):
            corners |= (corners & half) << 2**axis
        return corners

    def relu(self, table: _Table) -> _Table:
        result = {value: corners for value, corners in table.items() if value > 0}
        positive = reduce(or_, result.values(), 0)
        negative = self.everywhere ^ positive ^ table.get(ZERO, 0)
        if self._above(positive) & negative or self._above(negative) & positive:
            raise Inapplicable(_MISFIT)
        return (
            result if positive == self.everywhere else {**result, ZERO: self.everywhere ^ positive}
        )


def _best_corners(ledger: Ledger, low: mpq, high: mpq, *, shifted: bool) -> dict[Side, Corner]:
    """On [low, high]^n; if `shifted`, a further coordinate is taken from each of the others."""
    size = ledger.problem.network.inputs
    if size > MOST_INPUTS:
        raise Inapplicable(f"corners are listed for at most {MOST_INPUTS} inputs")
    graph, residuals = ledger.shared(polynomial_residuals_of)
    cube, held = _Cube(size + shifted, ledger.tick), 0
    tables = {CONSTANT: {ONE: cube.everywhere}}
    for axis in range(size):
        tables[axis + 1] = cube.coordinate(axis, low, high)
        if shifted:
            pair = {0: tables[axis + 1], 1: cube.coordinate(size, low, high)}
            tables[axis + 1] = cube.sum({0: ONE, 1: -ONE}, pair)
    cone = graph.cone(node for form in residuals for node in form)
    last_reader = {operand: index for index in cone for operand in graph.operands[index]}
    kept = {CONSTANT}.union(*residuals)
    for index in filter(lambda index: index > size, cone):
        if not isinstance(node := graph.nodes[index], Linear | Relu):
            raise Inapplicable(_MISFIT)
        table = cube.sum(forms_of(node)[0], tables)
        tables[index] = cube.relu(table) if isinstance(node, Relu) else table
        held += len(tables[index])
        for operand in graph.operands[index]:
            if last_reader[operand] == index and operand not in kept:
                held -= len(tables.pop(operand))
        if held << size > _MOST_BITS:
            raise Inapplicable("the values at the corners take too much memory")
    best = {}
    for side in ledger.problem.sides:
        table = cube.sum(residuals[side.output], tables)
        value = max(side.sign * each for each in table)
        corner = table[side.sign * value].bit_length() - 1
        *point, shift = (high if corner >> axis & 1 else low for axis in range(size + 1))
        best[side] = Corner(value, [x - shift * shifted for x in point])
    return best


def _range(ledger: Ledger) -> tuple[Extended, Extended]:
    ends = [outer_ends(part) for part in ledger.problem.region.parts]
    return min(min(low[1:]) for low, _ in ends), max(max(high[1:]) for _, high in ends)


def corners_of_cube(ledger: Ledger) -> dict[Side, Corner]:
    """Of the least cube around the region. Use through `ledger.shared`."""
    low, high = _range(ledger)
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        raise Inapplicable("no cube holds the domain")
    return _best_corners(ledger, low, high, shifted=False)


def corners_of_cone(ledger: Ledger) -> dict[Side, Corner]:
    """Of a set whose multiples cover the region, for a graph with no bias. Use `ledger.shared`."""
    graph, residuals = ledger.shared(polynomial_residuals_of)
    nodes = (graph.nodes[index] for index in graph.cone(i for form in residuals for i in form))
    if any(CONSTANT in form for node in nodes for form in forms_of(node)):
        raise Inapplicable(_MISFIT)
    low, high = _range(ledger)
    if high <= 0:
        return _best_corners(ledger, -ONE, ZERO, shifted=False)
    return _best_corners(ledger, ZERO, ONE, shifted=low < 0)


def check_zero_one(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "zero_one", "rule cone")
    if not problem.is_extremum:
        raise Inapplicable(f"corners do not bound the norm {problem.norm}")
    if not isinstance(step["cone"], bool):
        raise InputError("zero_one.cone: expected true or false")
    uppers: dict[Side, Extended] = {}
    for side, corner in ledger.shared(corners_of_cone if step["cone"] else corners_of_cube).items():
        at_zero = side.sign * ledger.shared(polynomial_residuals_of).forms[side.output].get(
            CONSTANT, ZERO
        )
        uppers[side] = INFINITY if step["cone"] and corner.value > at_zero else corner.value
    return Finding(method="the 0-1 principle", uppers=uppers, trusts=box_trusts(problem.region))
