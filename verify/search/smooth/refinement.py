"""Choosing the move that best shrinks a cell's error. Sizes here are logarithms to base 2."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import cast

from flint import arb
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import ends, precision
from verify.kernel.formula import ONE, ZERO
from verify.kernel.smooth.cells import Cell, Move
from verify.kernel.smooth.expansion import Loss, Notes
from verify.kernel.smooth.graph import JUMPS
from verify.kernel.smooth.models import Model, span
from verify.kernel.smooth.prepared import GROUPS, INTEGRALS, PreparedProblem
from verify.kernel.smooth.ranges import Interval, Limit
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import along, finite, log_gap, log_size, simplest

# The order past which splitting is cheaper, by dimension: without and with nested functions.
_USUAL_ORDERS = {1: (16, 12), 2: (12, 7), 3: (8, 4), 4: (5, 3)}
_POLES = {"tanh": math.pi / 2, "sigmoid": math.pi}  # their distance from the real line
_SPARE_BITS = 64
_FARTHEST = 2**64


class NeedsPrecision(Exception):
    """Rounding errors stand in the way."""


def _at_a_point(prepared: PreparedProblem, bits: int, box: Sequence[Interval]) -> list[arb]:
    """The objectives at a point of `box` that is unlikely to be special."""
    point = (
        along(side, mpq(1 + 386 * axis % 1009, 2719) + ONE / 5) for axis, side in enumerate(box)
    )
    at = {axis: Limit.closed(x, x) for axis, x in enumerate(point)}
    forms = [objective.quantity.whole for objective in prepared.objectives]
    models, _ = prepared.expander().expand(forms, at, 1)
    return [span(model) for model in (models or {}).values()]


def first_precision(prepared: PreparedProblem, digits: int) -> tuple[int, float]:
    """Enough bits to outlast the cancellation at one point, and the size of the value there."""
    box = [inner_span(each) for each in prepared.problem.region.parts[0].spans]
    wanted = _SPARE_BITS + math.ceil(digits * math.log2(10))
    with precision(bits := _rounded(wanted)):
        gain = max(_gains(prepared, bits).values(), default=0)
    first = bits = _rounded(wanted + max(gain - 16, 0))
    while True:
        with precision(bits):
            values = _at_a_point(prepared, bits, box)
            size = max((log_size(value.abs_lower()) for value in values), default=-math.inf)
            noise = max((log_size(value.rad()) for value in values), default=-math.inf)
        if size > noise:
            return max(_rounded(max(bits + noise - size, 0) + wanted - 16), first), size
        if noise == -math.inf or bits >= min(16 * first, limits.PRECISION_BITS):
            return first, 0
        bits = _rounded(4 * bits)


def _rounded(bits: float) -> int:
    return 64 * math.ceil(min(bits, limits.PRECISION_BITS) / 64)


def _gains(prepared: PreparedProblem, bits: int) -> dict[int, float]:
    """How much an error at each node grows on its way out, if no function steepens it."""
    graph, balls = prepared.graph, prepared.expander().balls
    forms = [form for group in prepared.forms for form in group]
    gains: dict[int, arb] = {}

    def spread(form: int, gain: arb) -> None:
        for node, weight in balls(form)[1]:
            gains[node] = gains.get(node, 0) + gain * abs(weight)

    for form in forms:
        spread(form, arb(1))
    for node in reversed(graph.ancestors(*forms)):
        prepared.tick()
        for form in graph.nodes[node].args:
            spread(form, gains[node])
    return {node: log_size(gain) for node, gain in gains.items()}


class Refiner:
    def __init__(self, prepared: PreparedProblem, bits: int, order: int | None = None) -> None:
        self.prepared, self.bits, self.graph = prepared, bits, prepared.graph
        self.space = prepared.expander().space
        self.work = 0.0  # about the number of operations on models so far
        self.stride = self.space.highest_order  # the most by which one move raises an order
        self._gains = _gains(prepared, bits)
        self._axes = cache(self._find_axes)
        self._nodes = [self.graph.ancestors(*forms) for forms in prepared.forms]
        self._poles = list(map(self._nearest_pole, self._nodes))
        self._usual = [order or self._usual_order(nodes) for nodes in self._nodes]

    def _nearest_pole(self, nodes: list[int]) -> float:
        """The radius of a cell of width 1, in units of the first layer's nearest pole."""
        graph, balls, ratio = self.graph, self.prepared.expander().balls, -math.inf
        for op, args, _ in map(graph.nodes.__getitem__, nodes):
            if op in _POLES and graph.is_affine(args[0]):
                for _, weight in balls(args[0])[1]:
                    ratio = max(ratio, log_size(weight) - math.log2(2 * _POLES[op]))
        return ratio

    @cached_property
    def _steepness(self) -> list[float]:
        """The largest weight on each input."""
        steepness, balls = [-64.0] * self.prepared.dimension, self.prepared.expander().balls
        for node in chain(*self._nodes):
            for source, weight in chain(*(balls(form)[1] for form in self.graph.nodes[node].args)):
                if source < len(steepness):
                    steepness[source] = max(steepness[source], log_size(weight))
        return steepness

    def _usual_order(self, nodes: list[int]) -> int:
        nested = sum(not self.graph.is_affine(a) for n in nodes for a in self.graph.nodes[n].args)
        orders = _USUAL_ORDERS.get(self.prepared.dimension, (2, 2))
        return min(orders[4 * nested > len(nodes) + 4], self.space.highest_order)

    def _find_axes(self, node: int) -> list[int]:
        ancestors = self.graph.ancestors(*self.graph.nodes[node].args)
        return [axis for axis in ancestors if axis < self.prepared.dimension]

    def make(self, cell: Cell, move: Move) -> tuple[Cell, ...]:
        nodes = len(self._nodes[move.subject]) if move.kind == "model" else 0
        size = self.space.size(move.order)
        nodes *= 1 + size // 32 + (size // 48) ** 2 * (self.prepared.dimension > 1)
        nodes += len(self.graph.nodes) * (move.kind == "ranges")
        self.work += (4 + nodes) * self.prepared.dimension
        return cell.after(move)

    def move_for(
        self, cell: Cell, wanted: float, groups: Iterable[int] = GROUPS, *, can_wait: bool = False
    ) -> Move | None:
        """A move toward models with an error of `wanted`; None if the cell cannot be improved."""
        if not cell.is_bounded:
            return self._tail_move(cell)
        group = max(groups, key=lambda each: error_of(cell, each))
        notes = cell.notes[group]
        if self.prepared.dimension == 1 and -0.5 < log_gap(*cell.box[0]) + self._poles[group] <= 3:
            # The series would not converge on this cell, and a few halvings cost less than to try.
            return self.halving(cell)
        if notes is None:
            return Move("model", group, order=self._usual[group])
        if notes.failure is not None:
            return self._after_failure(cell, group, notes, notes.failure.node)
        error = error_of(cell, group)
        weights = [self._gains.get(loss.node, 0) + log_size(loss.error) for loss in notes.losses]
        worst = max(weights, default=-math.inf)
        is_fresh = notes.limits is cell.limits
        if (is_fresh and worst < error - 16) or worst == -math.inf:
            self.require_precision(cell, wanted)
        # The gains are guesses; the error that was observed puts them to scale.
        excesses = [weight - worst + error - wanted + 2 for weight in weights]
        losses = [(loss, excess) for loss, excess in zip(notes.losses, excesses) if excess > 0]
        order, falls_short = self._order(cell, group, notes, losses)
        remodel = Move("model", group, order=order)
        if not is_fresh:
            falls_short &= all(loss.truncated for loss, _ in losses)
            return (can_wait and falls_short and self.halving(cell)) or remodel
        if not losses:
            return self.halving(cell)
        culprit, _ = max(losses, key=lambda pair: pair[1])
        if culprit.switch is not None:
            return self._at_kinks(cell, [loss for loss, _ in losses if loss.switch is not None])
        if culprit.truncated and order > notes.order:
            return remodel
        return self.halving(cell, self._axes(culprit.node))

    def require_precision(self, cell: Cell, wanted: float) -> None:
        if any(
            log_size(v.rad()) > wanted - 12 for v in _at_a_point(self.prepared, self.bits, cell.box)
        ):
            raise NeedsPrecision

    def _order(
        self, cell: Cell, group: int, notes: Notes, losses: list[tuple[Loss, float]]
    ) -> tuple[int, bool]:
        """The order to take, and whether it falls short. Remainders are taken to be geometric."""
        terms, usual, order, enough = notes.order + 1, self._usual[group], 2, 0.0
        widths = (
            (log_gap(*notes.limits[axis].ends), log_gap(*side))
            for axis, side in enumerate(cell.box)
        )
        shrunk = min((old - new for old, new in widths if old > new), default=0)
        for loss, excess in losses:
            local = log_size(loss.error)
            rate = shrunk - local / terms  # bits gained per order
            if loss.switch is not None:
                continue
            needed = 1 + (excess - local) / rate if loss.truncated and rate > 0 else math.inf
            # Where each order gains many bits, halving the cell adds few to them.
            steep = loss.truncated and rate > 2 + self.prepared.dimension / 2
            order = max(order, math.ceil(min(needed, self.space.highest_order if steep else usual)))
            enough = enough if steep else max(enough, needed)
        return min(order, notes.order + self.stride, self.space.highest_order), enough > order

    def _after_failure(self, cell: Cell, group: int, notes: Notes, node: int) -> Move | None:
        if notes.limits is not cell.limits:
            return Move("model", group, order=min(notes.order, self._usual[group]))
        ancestors = {node, *self.graph.ancestors(*self.graph.nodes[node].args)}
        kinks = [
            each for each in notes.losses if each.switch is not None and each.node in ancestors
        ]
        if kinks:
            return self._at_kinks(cell, kinks)
        return self.halving(cell, self._axes(node), tidy=True)

    def _tail_move(self, cell: Cell) -> Move | None:
        if not cell.ranged:
            return Move("ranges")
        _, axis = min(
            (abs(along(side, ZERO)), axis)
            for axis, side in enumerate(cell.box)
            if log_gap(*side) == math.inf
        )
        (low, high), (near, far) = cell.box[axis], finite(cell.box[axis])
        at = far if isinstance(low, mpq) else near if isinstance(high, mpq) else ZERO
        return Move("split", axis, at) if abs(at) < _FARTHEST else None

    def halving(self, cell: Cell, axes: Iterable[int] = (), *, tidy: bool = False) -> Move | None:
        """Across the axis on which the first layer varies most. `tidy` finds poles like 1/3."""
        box = cell.box

        def resolution(axis: int) -> float:
            return max(*map(log_size, box[axis]), -2 * self.bits) - self.bits + 8

        wide = [a for a in axes or range(len(box)) if log_gap(*box[a]) > resolution(a)]
        if not wide:
            return None
        if len(box) == 1 and not tidy:
            return Move("split", 0, along(box[0], ZERO))
        axis = max(wide, key=lambda a: log_gap(*box[a]) + self._steepness[a])
        play = ONE / 2 if tidy else ZERO
        return Move("split", axis, simplest(along(box[axis], -play), along(box[axis], play)))

    def _at_kinks(self, cell: Cell, kinks: list[Loss]) -> Move | None:
        """Split on a kink that lies across an axis; else take cases, once the kinks are few."""
        dimension, places = self.prepared.dimension, {}
        for loss in kinks:
            gauge, scale, offset = self.graph.scaled[cast(int, self.graph.nodes[loss.node].switch)]
            place = gauge, (loss.level - offset) / scale
            if place not in places or self.graph.nodes[loss.node].op in JUMPS:
                places[place] = loss
        across = [
            (abs(at - along(cell.box[gauge], ZERO)) / (high - low), gauge, at)
            for gauge, at in places
            if gauge < dimension
            for low, high in [finite(cell.box[gauge])]
            if _divides(cell.limits[gauge], at)
        ]
        if across:
            _, gauge, at = min(across)
            return self._cases(places[gauge, at], gauge, at)
        crossings = [c for loss in places.values() if (c := self._crossing(cell, loss)) is not None]
        if crossings:
            return min(crossings)[1]
        if len(places) <= dimension + 1 and self.prepared.problem.norm not in INTEGRALS:
            for (gauge, at), loss in places.items():
                if gauge not in cell.limits or _divides(cell.limits[gauge], at):
                    return self._cases(loss, gauge, at)
        return self.halving(cell, {axis for loss in kinks for axis in self._axes(loss.node)})

    def _cases(self, loss: Loss, gauge: int, at: mpq) -> Move:
        return Move("cases" if self.graph.nodes[loss.node].op in JUMPS else "split", gauge, at)

    def _crossing(self, cell: Cell, loss: Loss) -> tuple[mpq, Move] | None:
        """For a switch that is nearly linear in one input, a split near its root."""
        axes = [axis for axis in self._axes(loss.node) if log_gap(*cell.box[axis]) > -math.inf]
        if len(axes) != 1 or self.halving(cell, axes) is None:
            return None
        z, axis = cast(Model, loss.switch), axes[0]
        slope = z[1 + axis].mid()
        doubt = (self.space.reach(z) - abs(slope) + z[0].rad()) / abs(slope)
        if not doubt < 0.25:
            return None
        root = cast(mpq, ends(((int(loss.level) - z[0]) / slope).mid())[0])
        play = max(cast(mpq, ends(doubt)[1]), mpq(1, 2 ** (self.bits - 32)))
        # A root at the very edge is cut off in a sliver.
        edge = 1 - max(2 * play, mpq(1, 2**20))
        t = max(-edge, min(root, edge))
        play = play if t == root else (1 - edge) / 2
        return abs(t), Move(
            "split", axis, simplest(*(along(cell.box[axis], t + s * play) for s in (-1, 1)))
        )


def _divides(limit: Limit, at: mpq) -> bool:
    return limit.low <= (at, 0) <= limit.high and limit.low < limit.high


def error_of(cell: Cell, group: int) -> float:
    errors = cell.errors(group)
    return math.inf if errors is None else max(map(log_size, errors))
