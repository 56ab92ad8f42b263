"""The dual simplex method on many small programs at once, in floats or on arrays of rationals.

A solver library takes longer to set up one such program than this takes to solve ten. Every
iterate gives a valid bound, so a program stops as soon as its bound is low enough.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_TOLERANCE = 1e-10  # as a share of a variable's range


class Solution(NamedTuple):
    point: Array
    duals: Array  # of the rows; positive where one is held at 0, negative at its width
    is_low: Array  # whether the maximum is at most `enough`, or there is no feasible point


def maximise(
    matrix: Array, column_widths: Array, row_widths: Array, enough: Array, tick: Callable[[], None]
) -> Solution:
    """For each program, maximise row 0 of matrix @ x, or show that it is at most `enough`.

    x[0] = 1; every other x[j], and every other row, lies between 0 and its width. Both kinds of
    widths have 1 in place 0.
    """
    exact = matrix.dtype == object
    tolerance = 0 if exact else _TOLERANCE
    count, rows, columns = matrix.shape
    one = row_widths[:, :1]  # of the right type: a quotient of two ints would be a float
    row_scales = np.where(row_widths > 0, row_widths, one)
    table = matrix * column_widths[:, None, :] / row_scales[:, :, None]
    # Scaled, each variable runs from 0 to its top, 0 or 1. Rows are numbered after columns.
    tops = (np.concatenate([column_widths, row_widths], axis=1) > 0) * one
    free = np.tile(np.arange(columns), (count, 1))
    basic = np.tile(np.arange(columns, columns + rows), (count, 1))
    x = np.where(table[:, 0] > 0, tops[:, :columns], 0)
    x[:, 0] = 1
    values, costs = np.zeros((2, *tops.shape), matrix.dtype)
    active, is_low = np.arange(count), np.zeros(count, bool)

    for remaining in range(8 * rows + 32, -1, -1):
        tick()
        each = np.arange(len(active))
        at = (table @ x[:, :, None])[:, :, 0]
        excess = np.maximum(-at, at - tops[active[:, None], basic])
        excess[:, 0] = 0
        urgency = np.where(excess > tolerance, excess, 0)
        if not exact:  # the steepest edge
            urgency /= np.sqrt(np.vecdot(table[:, :, 1:], table[:, :, 1:]) + 1)
        leaving = urgency.argmax(axis=1)
        needed, too_low = excess[each, leaving], at[each, leaving] < 0
        row = table[each, leaving]
        push = np.where(too_low[:, None], row, -row)

        # Move variables to their other end, cheapest first, until the leaving row is within range.
        free_tops = tops[active[:, None], free]
        gain = np.where(x > 0, -push, push) * free_tops
        gain[:, 0] = 0
        helps = gain > tolerance / columns
        price = np.where(helps, np.abs(table[:, 0]) / np.where(helps, gain, 1), np.inf)
        order = price.argsort(axis=1)
        gained = np.where(helps, gain, 0)[each[:, None], order].cumsum(axis=1)
        short = gained < (needed - tolerance)[:, None]

        low = at[:, 0] <= enough[active]
        solved = (leaving == 0) | low | (remaining == 0)
        infeasible = short[:, -1] & ~solved
        if (done := solved | infeasible).any():
            for i in np.flatnonzero(infeasible):
                # Along this ray of duals the bound falls without end.
                length = 2 * (at[i, 0] - enough[active[i]]) / (needed[i] - gained[i, -1])
                table[i, 0] += length * push[i]
                costs[active[i], basic[i, leaving[i]]] = -length if too_low[i] else length
            finished, is_low[active] = active[done, None], low | infeasible
            values[finished, free[done]], values[finished, basic[done]] = x[done], at[done]
            costs[finished, free[done]] = table[done, 0]
            if done.all():
                break
            state = (active, table, x, free, basic, leaving, too_low, row, free_tops, order, short)
            active, table, x, free, basic, leaving, too_low, row, free_tops, order, short = (
                array[~done] for array in state
            )
            each = np.arange(len(active))

        entering = order[each, short.sum(axis=1)]
        moved = np.empty_like(short)
        moved[each[:, None], order] = short
        x = np.where(moved, free_tops - x, x)
        x[each, entering] = np.where(too_low, 0, tops[active, basic[each, leaving]])
        free[each, entering], basic[each, leaving] = basic[each, leaving], free[each, entering]
        _pivot(table, row, leaving, entering)

    return Solution(values[:, :columns] * column_widths, -costs[:, columns:] / row_scales, is_low)


def _pivot(table: Array, row: Array, leaving: Array, entering: Array) -> None:
    each = np.arange(len(table))
    pivot, column = row[each, entering], table[each, :, entering]
    row[each, entering] = -1
    row /= -pivot[:, None]
    table[each, :, entering] = 0
    table += np.einsum("bi,bj->bij", column, row)
    table[each, leaving] = row
