"""The linear program of a cell: each unit that may switch lies in the triangle around its graph.

A unit's value is written h = slope * z + t, with the slope of its chord and 0 <= t <= offset. Then
every argument is affine in the inputs and the t, and the constraints left are h >= 0 and h >= z.
They also hold a unit that was split, or a cut, on its side of 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verify.kernel.dense.matrices import Matrices
from verify.search.dense.simplex import Array, maximise


class Program(NamedTuple):
    """Many programs of one size. `forms` holds the objective, then each unit's argument.

    Its columns are the constant 1, the inputs, and each unit's t.
    """

    forms: Array
    box_low: Array
    box_high: Array
    low: Array
    high: Array
    slope: Array


class Relaxed(NamedTuple):
    """The best point, and for each unit what the solution says of it."""

    point: Array
    argument: Array
    error: Array  # h - relu(z)
    price: Array  # the bound's derivative in t
    shift: Array  # the multiplier, less the one that follows the chord
    multiplier: Array
    is_low: Array


def solve(program: Program, enough: Array, tick: Callable[[], None]) -> Relaxed:
    forms, box_low, box_high, low, high, slope = program
    inputs, units = box_low.shape[1], np.arange(low.shape[1])
    first_t = 1 + inputs
    forms = forms.copy()
    forms[:, :, 0] += (forms[:, :, 1:first_t] @ box_low[:, :, None])[:, :, 0]
    arguments = forms[:, 1:]
    values = arguments * slope[:, :, None]
    values[:, units, first_t + units] += 1
    matrix = np.concatenate([forms[:, :1], values, values - arguments], axis=1)
    one = forms[:, 0, :1] * 0 + 1
    column_widths = np.concatenate([one, box_high - box_low, -slope * low], axis=1)
    row_widths = np.concatenate([one, high, -low], axis=1)

    x, duals, is_low = maximise(matrix, column_widths, row_widths, enough, tick)
    z = (arguments @ x[:, :, None])[:, :, 0]
    duals[:, 0] = 1
    price = (duals[:, None, :] @ matrix[:, :, first_t:])[:, 0]
    on_zero, on_argument = duals[:, 1 : 1 + len(units)], duals[:, 1 + len(units) :]
    return Relaxed(
        point=box_low + x[:, 1:first_t],
        argument=z,
        error=slope * z + x[:, first_t:] - np.maximum(z, 0),
        price=price,
        shift=slope * (on_zero + on_argument) - on_argument,
        multiplier=slope * price - on_argument,
        is_low=is_low,
    )


def undecided_units(matrices: Matrices, cells: Array) -> Array:
    """Which variables a cell's program must hold: the others are linear all over the cell."""
    low, high = cells[:, 0], cells[:, 1]
    held = (matrices.is_relu | (low == 0)) & (low <= 0) & (high >= 0)
    held[:, matrices.layers[0]] = False
    return np.asarray(held)


def rounded_program(
    matrices: Matrices, cells: Array, slopes: Array, output: Array, sign: Array
) -> tuple[Program, Array]:
    """The programs of `cells`, and the units that they hold. Short lists are padded with 0."""
    held = undecided_units(matrices, cells)
    each, most = np.arange(len(cells))[:, None], max(1, held.sum(axis=1).max())
    units = np.argsort(~held, axis=1, kind="stable")[:, :most]
    real = held[each, units]
    units *= real

    seeds = np.zeros((len(cells), 1 + most, matrices.layers[-1].stop))
    seeds[each[:, 0], 0, matrices.size + output] = sign
    seeds[each, 1 + np.arange(most), units] = real
    found = np.zeros((len(cells), 1 + most, matrices.size))
    for layer, blocks in zip(matrices.layers[:0:-1], matrices.blocks[:0:-1]):
        m = seeds[:, :, layer]
        if layer.stop <= matrices.size:
            m = m + found[:, :, layer] * slopes[:, None, layer]
        for source, weights, _ in blocks:
            found[:, :, matrices.layers[source]] += m @ weights
    of_units = np.take_along_axis(found, units[:, None, :], axis=2) * real[:, None, :]
    forms = np.concatenate([found[:, :, matrices.layers[0]], of_units], axis=2)
    box = cells[:, :, 1 : 1 + matrices.inputs]
    low, high, slope = (a[each, units] * real for a in (cells[:, 0], cells[:, 1], slopes))
    return Program(forms, box[:, 0], box[:, 1], low, high, slope), units
