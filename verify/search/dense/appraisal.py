"""A look at a batch of cells in floats: a bound for each, a good point, and what to split next."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verify.kernel.dense.matrices import Matrices
from verify.kernel.dense.rounded import Batch, Bound
from verify.search.dense.relaxation import rounded_program, solve, undecided_units
from verify.search.dense.simplex import Array

_MOST_INPUTS_TO_SPLIT = 32
_BALANCED_INPUTS = 7  # with fewer inputs, halving one tends to gain more than splitting a unit
_FEW_UNITS = 12  # up to here a linear program costs less than the splits that it saves
_LAST_UNITS = 5
_NARROWEST = 2.0**-20  # an input is not halved below this share of its range
_PROGRAM_ENTRIES = 2**17
_LARGEST_PROGRAM = 2**20
_NOISE = 64  # differences within this many rounding allowances are left to exact arithmetic


def forward(matrices: Matrices, points: Array) -> Array:
    """Every variable's argument at each point, the residuals included."""
    arguments = np.zeros((len(points), matrices.layers[-1].stop))
    arguments[:, 0], arguments[:, 1 : 1 + matrices.inputs] = 1, points
    floors = np.where(matrices.is_relu, 0, -np.inf)
    values: list[Array] = []
    for layer, blocks in zip(matrices.layers, matrices.blocks):
        for source, weights, _ in blocks:
            arguments[:, layer] += values[source] @ weights.T
        if layer.stop <= matrices.size:
            values.append(np.maximum(arguments[:, layer], floors[layer]))
    return arguments


class Multipliers(NamedTuple):
    """Those of several cells, a row each; NaN where the default serves."""

    units: Array
    values: Array


class Appraisal:
    """For each cell: `upper`, a `point` with its `value`, and the variable to `split`.

    That is 0 where floats can do no more.
    """

    def __init__(self, batch: Batch, output: Array, sign: Array, tick: Callable[[], None]) -> None:
        self._batch, self._matrices, self._tick = batch, batch.matrices, tick
        self._output, self._sign = output, sign
        count, matrices = len(batch.cells), batch.matrices
        bound = batch.enclose_residuals(np.arange(count), output, sign)
        self.upper, self.noise = _with_margin(bound), _NOISE * bound.rounding
        self._coefficients = np.zeros((count, matrices.size))
        for index, found in bound.coefficients.items():
            self._coefficients[:, matrices.layers[index]] = found
        self._slopes = np.concatenate([lines.above for lines in batch.lines], axis=1)
        self._offsets = np.concatenate([lines.offset for lines in batch.lines], axis=1)
        inputs = slice(1, 1 + matrices.inputs)
        low, high = batch.cells[:, 0, inputs], batch.cells[:, 1, inputs]
        self.point = np.where(self._coefficients[:, inputs] > 0, high, low)
        self.arguments = forward(matrices, self.point)
        self.split = np.zeros(count, np.intp)
        self.is_empty = batch.is_empty
        self.multipliers: dict[int, tuple[Multipliers, int]] = {}
        self.units = undecided_units(matrices, batch.cells).sum(axis=1)

    @property
    def value(self) -> Array:
        each = np.arange(len(self.point))
        return np.asarray(self._sign * self.arguments[each, self._matrices.size + self._output])

    def refine(self, enough: float, best: float, full_widths: Array) -> None:
        """Choose splits for the cells above `enough`, by a linear program where that pays."""
        rows = np.flatnonzero(self.upper > enough)
        if len(rows) and self._matrices.inputs <= _MOST_INPUTS_TO_SPLIT:
            self._choose_inputs(rows, full_widths[rows])
        self.split[self.upper <= best + self.noise] = 0
        rows = rows[(self.split[rows] == 0) | (self.units[rows] <= _FEW_UNITS)]
        is_huge = self.units[rows] * (self.units[rows] + self._matrices.inputs) > _LARGEST_PROGRAM
        self.split[rows[is_huge]] = self._slack(rows[is_huge]).argmax(axis=1)
        rows = rows[~is_huge][np.argsort(-self.units[rows[~is_huge]])]
        while len(rows):
            units = self.units[rows[0]] + 1
            count = 1 + _PROGRAM_ENTRIES // (2 * units * (units + self._matrices.inputs))
            self._solve(rows[:count], enough, best)
            rows = rows[count:]

    def _slack(self, rows: Array) -> Array:
        """How much each unit's two lines may add to the bound."""
        return np.asarray(np.abs(self._coefficients[rows]) * self._offsets[rows])

    def _choose_inputs(self, rows: Array, full_widths: Array) -> None:
        """Share each unit's slack among the inputs that move it; halve the one with the most."""
        matrices, cells = self._matrices, self._batch.cells[rows]
        widths = (cells[:, 1] - cells[:, 0])[:, matrices.layers[0]]
        slack = self._slack(rows)
        moves = [np.eye(matrices.inputs + 1)[1:] * widths[:, None, :]]
        shares = np.zeros((len(rows), matrices.inputs))
        for layer, blocks in zip(matrices.layers[1:-1], matrices.blocks[1:-1]):
            move = np.zeros((len(rows), matrices.inputs, layer.stop - layer.start))
            for source, weights, _ in blocks:
                move += moves[source] @ weights.T
            moves.append(move * self._slopes[rows, None, layer])
            move = np.abs(move)
            weight = slack[:, layer] / np.maximum(move.sum(axis=1), np.finfo(float).tiny)
            shares += np.vecdot(move, weight[:, None, :])
        shares[(widths[:, 1:] <= _NARROWEST * full_widths) | (full_widths == 0)] = 0
        preference = (_BALANCED_INPUTS / np.maximum((full_widths > 0).sum(axis=1), 1)) ** 2
        worthwhile = preference * shares.max(axis=1) > slack.max(axis=1)
        each, chosen = np.arange(len(rows)), shares.argmax(axis=1)
        # Halving never gets past a ridge, so the longer it has gone on, the sooner units take over.
        halvings = np.log2(full_widths[each, chosen] / widths[each, 1 + chosen])
        self.split[rows] = (1 + chosen) * (worthwhile & (self.units[rows] > _LAST_UNITS + halvings))

    def _solve(self, rows: Array, enough: float, best: float) -> None:
        matrices, output, sign = self._matrices, self._output[rows], self._sign[rows]
        cells, each, noise = self._batch.cells[rows], np.arange(len(rows)), self.noise[rows]
        program, units = rounded_program(matrices, cells, self._slopes[rows], output, sign)
        relaxed = solve(program, enough - noise, self._tick)

        bent = (program.low < 0) & (program.high > 0)
        differs = (units > 0) & ((relaxed.shift != 0) | (bent & (relaxed.price <= 0)))
        multipliers = Multipliers(units, np.where(differs, relaxed.multiplier, np.nan))
        given = np.full((len(rows), matrices.size), np.nan)
        given[each[:, None], units] = multipliers.values
        upper = _with_margin(self._batch.enclose_residuals(rows, output, sign, given))
        for index in np.flatnonzero(upper < self.upper[rows]).tolist():
            self.multipliers[int(rows[index])] = multipliers, index
        self.upper[rows] = upper = np.minimum(upper, self.upper[rows])
        self.point[rows] = np.clip(relaxed.point, program.box_low, program.box_high)
        self.arguments[rows] = forward(matrices, self.point[rows])

        wrong = bent & (relaxed.error > 1e-9 * (program.high - program.low))
        price = np.maximum(relaxed.price, 1e-6 * np.abs(relaxed.price).max(initial=1e-100))
        score = np.where(wrong, price * -program.slope * program.low, 0)
        split = np.where(self.split[rows], self.split[rows], units[each, score.argmax(axis=1)])
        self.split[rows] = split * (wrong.any(axis=1) & (upper > best + noise))


def _with_margin(bound: Bound) -> Array:
    """Replay on another machine rounds differently, and must still come out below this."""
    return np.asarray(bound.upper + 2 * np.nan_to_num(bound.rounding))
