"""The linear programs, in floats, whose duals are the multipliers of the rule `hulls`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from verify.kernel.nodes import Form, Linear, forms_of
from verify.kernel.smooth.hulls import Hull, Relaxation
from verify.kernel.smooth.limits import Limits
from verify.search.dense.simplex import Array, maximise


class Answer(NamedTuple):
    multipliers: list[mpq]
    inputs: list[float]  # of the program's best point
    forms: list[float]  # there
    value: float  # about that of the objective, at those inputs
    misfits: list[float]  # by how much the unit of each form adds to the bound there


class _Curve(NamedTuple):
    """A hull of one form: its width, and the increments of its upper and lower edge."""

    knots: Array
    values: Array
    start: dict[int, float]
    steps: dict[int, tuple[Array, Array]]


def _envelope(zs: list[float], ys: list[float]) -> tuple[Array, Array]:
    """The increments of z and y along the least concave function above the points."""
    kept: list[int] = []
    for k, (z, y) in enumerate(zip(zs, ys)):
        while len(kept) > 1:
            a, b = kept[-2:]
            if (ys[b] - ys[a]) * (z - zs[a]) > (y - ys[a]) * (zs[b] - zs[a]):
                break
            kept.pop()
        kept.append(k)
    steps = np.zeros((2, len(zs) - 1))
    steps[:, : len(kept) - 1] = np.diff([[zs[k] for k in kept], [ys[k] for k in kept]])
    return steps[0], steps[1]


class Programs:
    """Use inside `with precision(BITS)`."""

    def __init__(self, relaxation: Relaxation) -> None:
        self._relaxation, self._cache = relaxation, relaxation.cache
        nodes, weights = self._cache.graph.nodes, self._cache.weights
        read = {n for i in relaxation.nodes for f in forms_of(nodes[i]) for n in self._terms(f)}
        # Of a unit that only the output reads, one edge of the hull matters.
        self._signs = {
            node: [1 if c > 0 else -1]
            for node, c in weights(relaxation.objective)[1]
            if node not in read
        }
        self._curves: dict[int, tuple[Hull, _Curve]] = {}
        self._floats: dict[int, tuple[float, list[int], Array]] = {}

    def _terms(self, form: Form) -> list[int]:
        return [node for node in self._cache.graph.cone(form, form) if node] + [
            node for node, _ in self._cache.weights(dict(form))[1]
        ]

    def _curve(self, node: int, hull: Hull) -> _Curve:
        if id(hull) not in self._curves:
            if len(self._curves) > 10_000:
                self._curves.clear()
            zs = [float(z - hull.points[0][0]) for (z,) in hull.points]
            middles = np.array([float(value.mid()) for value in hull.values])
            radii, start, steps = np.array([float(y.rad()) for y in hull.values]), {}, {}
            for sign in self._signs.get(node, (1, -1)):
                edge = (sign * middles + radii).tolist()
                dz, dy = _envelope(zs, edge)
                start[sign], steps[sign] = sign * edge[0], (dz, sign * dy)
            self._curves[id(hull)] = hull, _Curve(np.array(zs), middles, start, steps)
        return self._curves[id(hull)][1]

    def _row(self, form: Form, values: Array) -> Array:
        if id(form) not in self._floats:
            offset, terms = self._cache.weights(form)
            weights = np.array([float(c) for _, c in terms])
            self._floats[id(form)] = float(offset), [node for node, _ in terms], weights
        constant, nodes, weights = self._floats[id(form)]
        row: Array = weights @ values[nodes]
        row[0] += constant
        return row

    def _program(self, limits: Limits, hulls: Sequence[Hull]) -> "_Program":
        relaxation, nodes = self._relaxation, self._cache.graph.nodes
        columns = 1 + len(relaxation.box) + sum(2 * len(hull.points) for hull in hulls)
        program, units = _Program(max(relaxation.nodes) + 1, columns), zip(relaxation.units, hulls)
        for index in relaxation.nodes:
            if isinstance(node := nodes[index], Linear):
                program.values[index] = self._row(node.form, program.values)
            elif index in relaxation.box:
                low, high = map(float, limits[index].ends)
                program.values[index] = program.moving(low, [high - low])
            else:
                unit, hull = next(units)
                forms = [self._row(form, program.values) for form in unit.forms]
                if len(forms) == 1:
                    curve = self._curve(index, hull)
                    program.add_curve(index, forms[0], float(hull.points[0][0]), curve)
                else:
                    program.add_corners(index, forms, hull)
        program.rows[0] = self._row(relaxation.objective, program.values)
        return program

    @np.errstate(all="ignore")  # floats only lead
    def solved(self, cells: Sequence[tuple[Limits, list[Hull]]], enough: float) -> list[Answer]:
        programs = [self._program(*cell) for cell in cells]
        used = programs[0].used
        matrix = np.array([each.rows for each in programs])[:, :, :used]
        row_widths = np.array([each.widths for each in programs])
        goals, ones = np.full(len(cells), enough), np.ones((len(cells), used))
        points, duals, _ = maximise(matrix, ones, row_widths, goals, self._cache.tick)
        points[:, 0] = 1
        return [self._answer(*each) for each in zip(programs, points, np.nan_to_num(duals), cells)]

    def _answer(
        self, program: "_Program", point: Array, duals: Array, cell: tuple[Limits, list[Hull]]
    ) -> Answer:
        relaxation = self._relaxation
        values = program.values[:, : program.used] @ point
        multipliers = [sum(duals[row] / scale for row, scale in ties) for ties in program.ties]
        forms = [float(row[: program.used] @ point) for row in program.forms]
        weights = np.zeros(len(values))
        for form, m in zip((relaxation.objective, *relaxation.forms), (1, *multipliers)):
            weights[self._floats[id(form)][1]] += m * self._floats[id(form)][2]
        for index in reversed(relaxation.nodes):
            if isinstance(node := self._cache.graph.nodes[index], Linear):
                _, terms, scales = self._floats[id(node.form)]
                weights[terms] += weights[index] * scales
        misfits, shortfall = list[float](), 0.0
        for (index, own), hull in zip(relaxation.units, cell[1]):
            zs = forms[len(misfits) : len(misfits) + len(own)]
            true = math.prod(zs)
            if len(own) == 1:
                curve = self._curve(index, hull)
                along = zs[0] - float(hull.points[0][0])
                true = float(np.interp(along, curve.knots, curve.values))
            excess = float(weights[index] * (values[index] - true)) if own else 0
            misfits, shortfall = misfits + [abs(excess)] * len(own), shortfall + excess
        exact = [mpq(float(m)) for m in multipliers]
        inputs, value = values[1 : 1 + len(relaxation.box)], program.rows[0][: program.used] @ point
        return Answer(exact, inputs.tolist(), forms, float(value - shortfall), misfits)


class _Program:
    """Every column runs from 0 to 1, but the first, which is 1. Row 0 is the objective."""

    def __init__(self, nodes: int, columns: int) -> None:
        self.values, self.used = np.zeros((nodes, columns)), 1
        self.rows, self.widths = [np.zeros(columns)], [1.0]
        self.forms: list[Array] = []
        self.ties: list[list[tuple[int, float]]] = []  # each form's rows, with their scales

    def moving(self, start: float, steps: Array | list[float], *, again: bool = False) -> Array:
        """start plus a share of each step, in new columns or `again` in the last ones."""
        self.used += len(steps) * (not again)
        row = np.zeros(self.values.shape[1])
        row[0], row[self.used - len(steps) : self.used] = start, steps
        return row

    def _hold(self, row: Array, width: float) -> int:
        self.rows.append(row)
        self.widths.append(width)
        return len(self.rows) - 1

    def _tie(self, form: Array, value: Array, width: float) -> tuple[int, float]:
        scale = width or 1.0
        return self._hold((form - value) / scale, 0), scale

    def add_curve(self, index: int, form: Array, low: float, curve: _Curve) -> None:
        ties, edges = [], {}
        for sign, (dz, dy) in curve.steps.items():
            ties.append(self._tie(form, self.moving(low, dz), curve.knots[-1]))
            edges[sign] = self.values[index] = self.moving(curve.start[sign], dy, again=True)
        if len(edges) == 2:
            top = curve.start[1] + curve.steps[1][1].clip(0).sum()
            bottom = curve.start[-1] + curve.steps[-1][1].clip(None, 0).sum()
            self.values[index] = value = self.moving(bottom, [top - bottom])
            for sign, edge in edges.items():
                self._hold(sign * (edge - value) / (top - bottom or 1.0), 1)
        self.forms.append(form)
        self.ties.append(ties)

    def add_corners(self, index: int, forms: list[Array], hull: Hull) -> None:
        ys = np.array([float(value) for value in hull.values])
        self.values[index] = self.moving(ys[0], ys[1:] - ys[0])
        self._hold(self.moving(0, np.ones(len(ys) - 1), again=True), 1)
        for place, form in enumerate(forms):
            zs = np.array([float(point[place]) for point in hull.points])
            value = self.moving(zs[0], zs[1:] - zs[0], again=True)
            self.forms.append(form)
            self.ties.append([self._tie(form, value, float(np.ptp(zs)))])
