"""The bound of `rounded.py` on one cell, in rationals: for cells where nothing can be spared."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.matrices import Floats, Matrices
from verify.kernel.dense.rounded import STEEP
from verify.kernel.formula import ONE, ZERO

_STEEP = mpq(STEEP)
_LOPSIDED = 2**20


class ExactCell(NamedTuple):
    low: list[mpq]
    high: list[mpq]

    @property
    def is_empty(self) -> bool:
        return any(low > high for low, high in zip(*self))


def exact_cell(
    matrices: Matrices, part: int, rounded: Floats, tick: Callable[[], None]
) -> ExactCell:
    """`rounded`, without the margins of the inputs and of the units that only just reach 0."""
    low, high = cell = ExactCell(*([mpq(end) for end in ends] for ends in rounded.tolist()))
    box, relu = matrices.boxes[part], matrices.is_relu.tolist()
    low[matrices.layers[0]], high[matrices.layers[0]] = (
        map(max, low, box.low),
        map(min, high, box.high),
    )
    values = list(zip(low, high))
    for i in range(matrices.inputs + 1, matrices.size):
        if relu[i] and low[i] < 0 < high[i]:
            tick()
            least = most = ZERO
            for operand, weight in matrices.arguments[i].items():
                least += weight * values[operand][weight < 0]
                most += weight * values[operand][weight > 0]
            low[i], high[i] = max(low[i], least), min(high[i], most)
            if 0 < -low[i] * _LOPSIDED < high[i]:
                low[i] = max(low[i], -_enclose(matrices, cell, i, -1, {}))
            elif 0 < high[i] * _LOPSIDED < -low[i]:
                high[i] = min(high[i], _enclose(matrices, cell, i, 1, {}))
        if relu[i]:
            values[i] = max(low[i], ZERO), max(high[i], ZERO)
    return cell


def chord_slope(matrices: Matrices, cell: ExactCell, variable: int) -> mpq:
    low, high = cell.low[variable], cell.high[variable]
    if low >= 0 or not matrices.is_relu[variable]:
        return ONE
    return high / (high - low) if high > 0 else ZERO


def substitute(
    matrices: Matrices, top: int, sign: int, multiplier: Callable[[int, mpq], mpq]
) -> tuple[list[mpq], list[mpq]]:
    """c and m such that sign * z[top] is the sum of c[i] * h[i] - m[i] * z[i].

    m[i] = multiplier(i, c[i]), except that it is 0 for the constant and the inputs.
    """
    c, m = [ZERO] * matrices.size, [ZERO] * matrices.size
    for operand, weight in matrices.arguments[top].items():
        c[operand] = sign * weight
    for variable in range(min(top, matrices.size) - 1, matrices.inputs, -1):
        m[variable] = factor = multiplier(variable, c[variable])
        if factor:
            for operand, weight in matrices.arguments[variable].items():
                c[operand] += factor * weight
    return c, m


def _enclose(
    matrices: Matrices, cell: ExactCell, top: int, sign: int, given: Mapping[int, mpq]
) -> mpq:
    def multiplier(variable: int, c: mpq) -> mpq:
        if variable in given:
            return given[variable]
        slope = chord_slope(matrices, cell, variable)
        if c < 0 < slope < 1:
            return c if cell.high[variable] > -_STEEP * cell.low[variable] else ZERO
        return c * slope

    total = ZERO
    for c, m, low, high, relu in zip(
        *substitute(matrices, top, sign, multiplier), *cell, matrices.is_relu
    ):
        points = (low, high, ZERO) if low < 0 < high else (low, high)
        total += max([-m * t if relu and t < 0 else (c - m) * t for t in points])
    return total


def enclose_exactly(
    matrices: Matrices, cell: ExactCell, output: int, sign: int, given: Mapping[int, mpq]
) -> Extended:
    """A bound above on sign * residual[output], with the multipliers `given` and default others."""
    return (
        -INFINITY
        if cell.is_empty
        else _enclose(matrices, cell, matrices.size + output, sign, given)
    )
