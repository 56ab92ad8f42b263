"""The bound of `rounded.py` on one cell, in rationals: for cells where nothing can be spared."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.graph import Floats, Graph
from verify.kernel.formula import ONE, ZERO


class ExactCell(NamedTuple):
    low: list[mpq]
    high: list[mpq]

    @property
    def is_empty(self) -> bool:
        return any(low > high for low, high in zip(*self))


def exact_cell(graph: Graph, part: int, cell: Floats) -> ExactCell:
    """`cell` without the margins that rounding put on the inputs and around a sign change."""
    low, high = ([mpq(end) for end in ends] for ends in cell.tolist())
    box, relu = graph.boxes[part], graph.is_relu.tolist()
    low[graph.layers[0]], high[graph.layers[0]] = map(max, low, box.low), map(min, high, box.high)
    values = list(zip(low, high))
    for variable in range(graph.inputs + 1, graph.size):
        if relu[variable] and low[variable] < 0 < high[variable]:
            least = most = ZERO
            for operand, weight in graph.arguments[variable].items():
                least += weight * values[operand][weight < 0]
                most += weight * values[operand][weight > 0]
            low[variable], high[variable] = max(low[variable], least), min(high[variable], most)
        if relu[variable]:
            values[variable] = max(low[variable], ZERO), max(high[variable], ZERO)
    return ExactCell(low, high)


def chord_slope(graph: Graph, cell: ExactCell, variable: int) -> mpq:
    low, high = cell.low[variable], cell.high[variable]
    if low >= 0 or not graph.is_relu[variable]:
        return ONE
    return high / (high - low) if high > 0 else ZERO


def substitute(
    graph: Graph, top: int, sign: int, multiplier: Callable[[int, mpq], mpq]
) -> tuple[list[mpq], list[mpq]]:
    """c and m with sign * z[top] = sum of c[i] * h[i] - m[i] * z[i], and m[i] = multiplier(i, c[i]).

    For the constant and the inputs, m is 0.
    """
    c, m = [ZERO] * graph.size, [ZERO] * graph.size
    for operand, weight in graph.arguments[top].items():
        c[operand] = sign * weight
    for variable in range(min(top, graph.size) - 1, graph.inputs, -1):
        m[variable] = factor = multiplier(variable, c[variable])
        if factor:
            for operand, weight in graph.arguments[variable].items():
                c[operand] += factor * weight
    return c, m


def enclose_exactly(
    graph: Graph, cell: ExactCell, output: int, sign: int, given: Mapping[int, mpq]
) -> Extended:
    """A bound above on sign * residual[output]. A multiplier that is not given follows the chord."""
    if cell.is_empty:
        return -INFINITY

    def multiplier(variable: int, c: mpq) -> mpq:
        return given[variable] if variable in given else c * chord_slope(graph, cell, variable)

    total = ZERO
    terms = zip(*substitute(graph, graph.size + output, sign, multiplier), *cell, graph.is_relu)
    for c, m, low, high, relu in terms:
        points = (low, high, ZERO) if low < 0 < high else (low, high)
        total += max([-m * t if relu and t < 0 else (c - m) * t for t in points])
    return total
