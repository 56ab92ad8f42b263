"""Where to cut a piece: along a unit that reads the inputs alone, or through a strip."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.cutting.tiles import Row, Tile
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import FUNCTIONS
from verify.kernel.nodes import (
    CONSTANT,
    Apply,
    Constant,
    Form,
    Linear,
    Node,
    Product,
    Relu,
    Step,
    forms_of,
)
from verify.kernel.piecewise.polytope import dot
from verify.kernel.region import Strips

_CHAIN = 5  # ReLUs in a row


class Front(NamedTuple):
    """What a graph does to affine functions of its inputs."""

    units: dict[int, list[Relu | Step]]  # by argument
    floors: list[Form]
    half_turns: mpq  # the most multiples of pi by which a periodic function's argument rises


def operands_of(node: Node) -> list[int]:
    if isinstance(node, Relu | Step):
        return [node.argument]
    return [index for form in forms_of(node) for index in form]


def front_of(nodes: Sequence[Node], inputs: int) -> Front:
    units: dict[int, list[Relu | Step]] = {}
    affine, angles, floors, turns = set(range(inputs + 1)), set(), [], ZERO
    for index, node in enumerate(nodes):
        if type(node) is Linear:
            if node.form.keys() <= affine:
                affine.add(index)
        elif type(node) is Relu or type(node) is Step:
            if node.argument in affine:
                units.setdefault(node.argument, []).append(node)
        elif type(node) is Product:
            for factor, other in ((node.left, node.right), (node.right, node.left)):
                if type(nodes[max(factor)]) is Constant and other.keys() <= affine:
                    angles.add(index)
        elif type(node) is Apply and node.function in FUNCTIONS:
            if node.function == "floor" and node.args[0].keys() <= affine:
                floors.append(node.args[0])
            if FUNCTIONS[node.function].period:
                rise = sum((abs(c) for each, c in node.args[0].items() if each in angles), ZERO)
                turns = max(turns, rise)
    return Front(units, floors, turns)


def _row(form: Form, inputs: int) -> list[mpq]:
    return [form.get(j, ZERO) for j in range(inputs + 1)]


def heights_of(nodes: Sequence[Node]) -> list[int]:
    """For each node, the most ReLUs on a path from it."""
    heights = [0] * len(nodes)
    for index in range(len(nodes) - 1, 0, -1):
        height = heights[index] + (type(node := nodes[index]) is Relu)
        for operand in operands_of(node):
            heights[operand] = max(heights[operand], height)
    return heights


def _unit_row(nodes: Sequence[Node], front: Front, inputs: int) -> Row:
    """Chains of teeth are cut in step. Otherwise an axis is best, since boxes stay alike."""
    heights = heights_of(nodes)

    def merit(argument: int) -> tuple[int, bool, int]:
        return max(heights[argument], _CHAIN), argument <= inputs, len(front.units[argument])

    units = front.units[argument := max(front.units, key=merit)]
    node, middle = nodes[argument], sorted(units, key=lambda unit: unit.threshold)[len(units) // 2]
    row = _row(node.form if isinstance(node, Linear) else {argument: ONE}, inputs)
    row[CONSTANT] -= middle.threshold
    return tuple(middle.sign * c for c in row)


def _floor_rows(tile: Tile, front: Front) -> Iterator[tuple[int, Row]]:
    """For each floor, its number of jumps and the middle one."""
    for form in front.floors:
        row = _row(form, len(tile.axes))
        if tile.cuts:
            values = [dot(row, vertex) for vertex in tile.vertices]
        else:
            values = [row[0] + sum(side(c, ZERO) for c in row[1:]) for side in (min, max)]
        low, high = int(min(values) // 1), int(max(values) // 1)
        yield high - low, (row[0] - (low + high + 1) // 2, *row[1:])


def _along(axis: int, place: mpq, inputs: int) -> Row:
    return -place, *(mpq(j == axis) for j in range(inputs))


def _middle(strips: Strips, number: int) -> mpq:
    return strips.start + number * strips.period + strips.width / 2


def _among_strips(tile: Tile, row: Row) -> Row:
    """A cut through a strip leaves no sliver on its wrong side, and keeps a box a box."""
    read = [j for j, c in enumerate(row[1:]) if c]
    if not (striped := [(j, strips) for j in read if (strips := tile.axes[j].strips)]):
        return row
    axis, strips = max(striped, key=lambda each: abs(row[each[0] + 1]))
    if len(read) > 1:
        return _along(axis, _middle(strips, strips.number // 2), len(tile.axes))
    number, within = strips.place_of(-row[0] / row[axis + 1])
    if 0 <= number < strips.number and within <= strips.width:
        return _along(axis, _middle(strips, number), len(tile.axes))
    return row


def best_cut(tile: Tile, nodes: Sequence[Node], front: Front) -> Row | None:
    inputs = len(tile.axes)
    if front.units:
        row = _unit_row(nodes, front, inputs)
    elif front.floors:
        row = min(_floor_rows(tile, front))[1]
    else:
        read = {index for node in nodes for index in operands_of(node)}
        for j, axis in enumerate(tile.axes):
            if axis.strips and j + 1 in read:
                return _along(j, _middle(axis.strips, axis.strips.number // 2), inputs)
        return None
    return _among_strips(tile, row)
