"""Choosing the move that best shrinks a cell's error. Sizes here are logarithms to base 2."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import cast

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import ends
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import NOUGHT
from verify.kernel.nodes import Apply, Form, is_partial, rational_of
from verify.kernel.smooth.cells import Cell, Move
from verify.kernel.smooth.expansion import Crossing, Loss, Notes
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Empty, Limit
from verify.kernel.smooth.models import Model, space_of, span
from verify.kernel.smooth.prepared import GROUPS, ROUGH, PreparedProblem
from verify.kernel.smooth.ranges import Ranges
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import along, finite, log_gap, log_size, simplest
from verify.search.smooth.survey import Survey, at_a_point

Places = dict[tuple[int, mpq], Crossing]
RANGES = Move("ranges")
# The order past which splitting is cheaper, by dimension: without and with nested functions.
_USUAL_ORDERS = {1: (16, 12), 2: (12, 6), 3: (8, 4), 4: (5, 3)}
_POLES = {"tanh": math.pi / 2, "sigmoid": math.pi}  # their distance from the real line
# Over many periods, long series on few cells cost least. Those follow a wave for so many radians.
_WAVE_ORDER, _WAVES, _MANY_WAVES = 64, {"sin": 10.0, "cos": 10.0}, (2, 7)
_FARTHEST, _MOST_FUTILE = 2**64, 2
_MOST_BITS_AT_AN_EDGE, _MOST_FACES = 2048, 3


class NeedsPrecision(Exception):
    """Rounding errors stand in the way."""


class Refiner:
    def __init__(
        self, prepared: PreparedProblem, bits: int, survey: Survey, order: int | None = None
    ) -> None:
        self.prepared, self.bits, self._survey = prepared, bits, survey
        self.space = space_of(prepared.dimension)
        self.work = 0.0  # about the number of operations on models so far
        self.stride = self.space.highest_order  # the most by which one move raises an order
        self._futile = [0] * len(GROUPS)  # rises of the order that gained next to nothing
        self._poles = [survey.first_layer(group, _POLES) for group in GROUPS]
        self._waves = [-math.inf if order else self._many_waves(group) for group in GROUPS]
        self._products = list(map(survey.products, GROUPS))
        self._usual = [order or self._usual_order(group) for group in GROUPS]

    def _many_waves(self, group: int) -> float:
        """As `first_layer`, if there is one input and a fair number of periods."""
        (fewest, most), parts = _MANY_WAVES, self.prepared.problem.region.parts
        ratio = self._survey.first_layer(group, _WAVES)
        count = ratio + max(log_gap(*inner_span(part.spans[0])) for part in parts)
        return ratio if self.prepared.dimension == 1 and fewest < count < most else -math.inf

    def _usual_order(self, group: int) -> int:
        if self._waves[group] > -math.inf:
            return _WAVE_ORDER
        is_nested = 2 * self._products[group] > len(self._survey.cones[group]) + 4
        orders = _USUAL_ORDERS.get(self.prepared.dimension, (2, 2))
        return min(orders[is_nested], self.space.highest_order)

    def _cost(self, group: int, order: int) -> float:
        dimension, nodes = self.prepared.dimension, len(self._survey.cones[group])
        if dimension == 1:
            return 4 + nodes * (1 + order // 32) + self._products[group] * (order // 24) ** 2
        size, pairs = (math.comb(order + k * dimension, order) for k in (1, 2))
        ridges = min(size / 100, 10 + size / 1000)  # many go together, by matrices
        return 4 * dimension + size / 4 + nodes * (1 + ridges) + self._products[group] * pairs / 150

    def cost(self, cell: Cell, move: Move) -> float:
        if move.kind == "model":
            return self._cost(move.subject, move.number)
        dimension, order = self.prepared.dimension, max(n.order if n else 0 for n in cell.notes)
        nodes = len(self.prepared.cache.graph.nodes) * (move.kind in ("ranges", "edge"))
        return (4 + nodes + math.comb(order + dimension, order) / 20) * dimension

    def make(self, cell: Cell, move: Move) -> tuple[Cell, ...]:
        self.work += self.cost(cell, move)
        group = move.subject
        if move.kind != "model" or not (notes := cell.notes[group]):
            return cell.after(move)
        before, cells = error_of(cell, group), cell.after(move)
        added = move.number - max(notes.order, self._usual[group])
        if added > 0 and cells and error_of(cells[0], group) > before - added / 4:
            self._futile[group] += 1  # the remainders promised more
        return cells

    def move_for(
        self, cell: Cell, wanted: float, groups: Iterable[int] = GROUPS, *, spare: float = 0
    ) -> Move | None:
        """A move toward models with an error of `wanted`; None if the cell cannot be improved.

        Once the error is within `spare` bits of that, halving discards most of the cell.
        """
        if not cell.is_bounded:
            return self._tail_move(cell)
        group = max(groups, key=lambda each: error_of(cell, each))
        notes = cell.notes[group]
        width = log_gap(*cell.box[0])
        is_past_a_pole = self.prepared.dimension == 1 and -0.5 < width + self._poles[group] <= 3
        if is_past_a_pole or width + self._waves[group] > 0:
            # The series would not converge on this cell, and a few halvings cost less than to try.
            return self.halving(cell)
        if notes is None:
            return Move("model", group, number=self._usual[group])
        if notes.failure is not None:
            return self._after_failure(cell, group, notes, notes.failure.node)
        error, gains = error_of(cell, group), self._survey.gains(group, notes.values)
        weights = [_weight(loss, gains, notes) for loss in notes.losses]
        worst = max(weights, default=-math.inf)
        is_fresh = notes.limits is cell.limits
        if (is_fresh and worst < error - 16) or worst == -math.inf:
            self.require_precision(cell, wanted)
        # The gains are guesses; the error that was observed puts them to scale.
        excesses = [weight - worst + error - wanted + 2 for weight in weights]
        losses = [(loss, excess) for loss, excess in zip(notes.losses, excesses) if excess > 0]
        order, falls_short = self._order(cell, group, notes, losses, spare)
        remodel = Move("model", group, number=order)
        kinks = [loss for loss, _ in losses if loss.crossing]
        if not is_fresh:
            if at_a_kink := self._along_an_axis(cell, _places(kinks)):
                return at_a_kink
            falls_short &= all(loss.truncated for loss, _ in losses) and error - wanted < spare
            return (falls_short and self._across(cell, losses)) or remodel
        if not losses:
            return self.halving(cell)
        culprit, _ = max(losses, key=lambda pair: pair[1])
        if culprit.crossing is not None:
            return self._at_kinks(cell, kinks)
        if culprit.truncated and order > notes.order:
            return remodel
        node = self.prepared.cache.graph.nodes[culprit.node]
        if isinstance(node, Apply) and node.function == "^" and rational_of(node.args[1]) is None:
            return self._at_an_edge(cell, culprit.node) or self._across(cell, losses)
        return self._across(cell, losses)

    def for_limits(self, cell: Cell) -> Move | None:
        """New models for the cell's further limits, if the old ones cannot show it to be empty."""
        notes, further = cell.notes[ROUGH], len(cell.limits) - self.prepared.dimension
        if not further or notes is None or notes.limits is cell.limits:
            return None
        slacks = cell.slacks()
        if len(slacks) >= further and all(
            s[0].rad() < self.space.reach(s) or s[0] > 0 for s in slacks
        ):
            return None
        return Move("model", ROUGH, number=min(notes.order, self._usual[ROUGH]))

    def require_precision(self, cell: Cell, wanted: float) -> None:
        if any(log_size(v.rad()) > wanted - 12 for v in at_a_point(self.prepared, cell.box)):
            raise NeedsPrecision

    def _order(
        self, cell: Cell, group: int, notes: Notes, losses: list[tuple[Loss, float]], spare: float
    ) -> tuple[int, bool]:
        """The order to take, and whether it falls short. Remainders are taken to be geometric."""
        terms, usual, dimension = notes.order + 1, self._usual[group], self.prepared.dimension
        widths = (
            (log_gap(*notes.limits[node].ends), log_gap(*side))
            for node, side in enumerate(cell.box, 1)
        )
        shrinkings = [old - new for old, new in widths if old > -math.inf]
        shrunk = sum(shrinkings) / max(len(shrinkings), 1)
        # At order n, a loss lacks `bits - rate * n`. Few of them can be the worst at any order.
        lines = dict[float, float]()
        for loss, excess in losses:
            if loss.crossing is None:
                local = _share(loss)
                rate = max(shrunk - local / terms, 0) if loss.truncated else 0
                bits = excess - local if rate else excess
                rate = math.floor(min(rate, 2**20) * 16) / 16
                lines[rate] = max(lines.get(rate, -math.inf), bits)
        needs = {rate: 1 + bits / rate if rate else math.inf for rate, bits in lines.items()}
        needed = max([2, *needs.values()])
        if any(loss.crossing for loss, _ in losses):
            # A kink hides what the rest needs.
            needed = max(needed, min(max(notes.order - 1, 3), usual))
        most = min(notes.order + self.stride, self.space.highest_order)
        order = math.ceil(min(needed, usual))
        if dimension == 1:
            # Where each order gains many bits, halving the cell adds few to them.
            order = math.ceil(max([order, *(n for rate, n in needs.items() if rate > 2.5)]))
        elif losses and not max(losses, key=lambda pair: pair[1])[0].truncated:
            order = min(order, max(usual // 2, 2))  # on a wide cell, higher ones are wasted
        elif needed > usual:

            def cost(order: int) -> float:
                lacking = max(0, *(bits - rate * (order - 1) for rate, bits in lines.items()))
                everywhere = min(max(lacking - spare, 0) * dimension / (order + 1), 500)
                at_a_peak = min(lacking, spare) * dimension / (order + 1)
                return self._cost(group, order) * (math.exp2(everywhere) + 1.5 * at_a_peak)

            enough = max([usual, *(n for n in needs.values() if n < math.inf)])
            order = min(range(usual, max(min(math.ceil(enough), most), usual) + 1), key=cost)
        order = min(order, most, usual if self._futile[group] > _MOST_FUTILE else most)
        return order, needed > order

    def _after_failure(self, cell: Cell, group: int, notes: Notes, node: int) -> Move | None:
        if notes.limits is not cell.limits:
            return Move("model", group, number=min(notes.order, self._usual[group]))
        cone = set(self.prepared.cache.cone(node))
        if kinks := [loss for loss in notes.losses if loss.crossing and loss.node in cone]:
            return self._at_kinks(cell, kinks)
        inputs = self._survey.inputs_of(node)
        return self._at_an_edge(cell, node) or self.halving(cell, inputs, tidy=True)

    def _at_an_edge(self, cell: Cell, culprit: int) -> Move | None:
        """Where a logarithm or a power under `culprit` reads a 0 on a face or at a corner."""
        cache = self.prepared.cache
        nodes = map(cache.graph.nodes.__getitem__, cache.cone(culprit))
        arguments = [cast(Apply, node).args[0] for node in nodes if is_partial(node)]
        if max(self.prepared.problem.measure.orders or [2]) > 1 or not arguments:
            return None
        ranges, inputs = Ranges(cache, cell.limits), self._survey.inputs_of(culprit)
        wide = [node for node in inputs if log_gap(*cell.box[node - 1]) > -math.inf]
        choices = [[node] for node in wide] + [wide] * (1 < len(wide) <= _MOST_FACES)
        resolved = list[Form]()
        with suppress(Unbounded, Empty):
            resolved += map(ranges.resolved, arguments)
        for chosen in choices:
            for signs in product((1, -1), repeat=len(chosen)):
                faces, box = dict(zip(chosen, signs)), ranges.box()
                for node, sign in faces.items():
                    box[node] = Limit.closed(end := cell.box[node - 1][sign < 0], end)
                there = Ranges(cache, box)
                for argument in resolved:
                    with suppress(Unbounded, Empty):
                        if there.of(argument) == NOUGHT:
                            return self._edge_move(cell, faces)
        return None

    def _edge_move(self, cell: Cell, faces: dict[int, int]) -> Move | None:
        if (width := max(log_gap(*cell.box[node - 1]) for node in faces)) > 0:
            return None
        for node, sign in faces.items():
            end, is_open = cell.limits[node][sign < 0]
            if not is_open:
                return Move("cases", node, mpq(end))
        for node, sign in faces.items():
            if (move := Move("edge", node, number=sign)) not in cell.tried:
                return move
        is_bounded = all(high < math.inf for _, high in cell.enclose())
        if is_bounded and width < 32 - self.bits and self.bits < _MOST_BITS_AT_AN_EDGE:
            raise NeedsPrecision
        return None

    def _tail_move(self, cell: Cell) -> Move | None:
        if RANGES not in cell.tried:
            return RANGES
        _, axis = min(
            (abs(along(side, ZERO)), axis)
            for axis, side in enumerate(cell.box)
            if log_gap(*side) == math.inf
        )
        (low, high), (near, far) = cell.box[axis], finite(cell.box[axis])
        at = far if isinstance(low, mpq) else near if isinstance(high, mpq) else ZERO
        return Move("split", axis + 1, at) if abs(at) < _FARTHEST else None

    def _across(self, cell: Cell, losses: Sequence[tuple[Loss, float]]) -> Move | None:
        """Halving across the input along which the operands of the worst losses vary most."""
        if not losses or self.prepared.dimension == 1:
            return self.halving(cell)
        culprit, worst = max(losses, key=lambda pair: pair[1])
        votes = [0.0] * self.prepared.dimension
        old = next(n for n in cell.notes if n and culprit in n.losses).limits
        kept = [log_gap(*side) - log_gap(*old[n].ends) for n, side in enumerate(cell.box, 1)]
        for loss, excess in losses:
            if excess > worst - 6:
                for axis, share in self._shares(cell, loss):
                    votes[axis] += 2 ** (excess - worst + share + kept[axis])
        best = votes.index(max(votes)) + 1
        chosen = self.halving(cell, [best]) if max(votes) > 0.1 else None
        return chosen or self.halving(cell, self._survey.inputs_of(culprit.node))

    def _shares(self, cell: Cell, loss: Loss) -> Iterator[tuple[int, float]]:
        """For each operand, how much of its variation is along each axis."""
        slopes = [list(map(log_size, self.space.slopes(z))) for z in loss.operands]
        rests = [log_size(z[0].rad()) - 2 for z in loss.operands]
        # An operand that is mostly curved does not show along which input, and may dwarf the rest.
        curved = max(
            (rest for rest, sizes in zip(rests, slopes) if max(sizes) <= rest), default=-math.inf
        )
        for z, sizes, rest in zip(loss.operands, slopes, rests):
            if (top := max(sizes)) > max(rest, curved - 2):
                # A range is wide through the operands that vary much, in themselves or as factors.
                unit = top if loss.result is not None else max(top, min(log_size(span(z)), 0))
                yield from ((i, size - unit) for i, size in enumerate(sizes) if size > -math.inf)

    def varied_axes(self, model: Model, degree: int) -> list[int]:
        """The inputs with about the largest share in the terms from that degree on."""
        space, dimension = self.space, self.prepared.dimension
        if dimension == 1 or len(model) <= (start := space.size(degree - 1)):
            return []
        shares, monomials = [arb(0)] * dimension, space.monomials(min(4, space.degree(model)))
        for index in range(start, min(len(model), len(monomials))):
            size = abs(model[index])
            for axis in monomials[index]:
                shares[axis] += size
        # A mixed term shrinks with either axis, so the wider one is preferred.
        sizes = [log_size(share) for share in shares]
        return [node for node, size in enumerate(sizes, 1) if size >= max(sizes) - 1 > -math.inf]

    def halving(self, cell: Cell, inputs: Iterable[int] = (), *, tidy: bool = False) -> Move | None:
        """Across the input on which the first layer varies most. `tidy` finds poles like 1/3."""
        box = dict(enumerate(cell.box, 1))

        def resolution(node: int) -> float:
            return max(*map(log_size, box[node]), -2 * self.bits) - self.bits + 8

        wide = [node for node in inputs or box if log_gap(*box[node]) > resolution(node)]
        if not wide:
            return None
        node = wide[0]
        if len(wide) > 1:
            node = max(wide, key=lambda each: log_gap(*box[each]) + self._survey.steepness[each])
        if not tidy:
            return Move("split", node, along(box[node], ZERO))
        return Move("split", node, simplest(along(box[node], -ONE / 2), along(box[node], ONE / 2)))

    def _along_an_axis(self, cell: Cell, places: Places) -> Move | None:
        """At the most central of the kinks that are planes across an input."""
        across = [
            (abs(at - along(cell.box[node - 1], ZERO)) / (high - low), node, at)
            for node, at in places
            if node <= self.prepared.dimension and _divides(cell.limits[node], at)
            for low, high in [finite(cell.box[node - 1])]
            if places[node, at].jumps or low < at < high
        ]
        return _cases(places[min(across)[1:]]) if across else None

    def _at_kinks(self, cell: Cell, kinks: list[Loss]) -> Move | None:
        """Split on a kink that lies across an axis; else take cases, once the kinks are few."""
        dimension, places = self.prepared.dimension, _places(kinks)
        if move := self._along_an_axis(cell, places):
            return move
        if near := [found for each in places.values() if (found := self._near_root(cell, each))]:
            return min(near)[1]
        if len(places) <= dimension + 1 and self.prepared.exponent is None:
            for (node, at), crossing in places.items():
                is_new = node not in cell.limits or _divides(cell.limits[node], at)
                if is_new and node < self.prepared.named:
                    return _cases(crossing)
        # A kink that nearly follows an axis is best held in long cells.
        distances = (c.distance for c in places.values() if self.prepared.exponent is not None)
        across = {node for distance in distances for node in self.varied_axes(distance, 1)}
        inputs = {n for node, _ in places for n in self._survey.inputs_of(node)}
        return self.halving(cell, across or inputs) or self.halving(cell, inputs)

    def _near_root(self, cell: Cell, crossing: Crossing) -> tuple[mpq, Move] | None:
        """For a crossing that is nearly linear in one input, a split near its root."""
        inputs = self._survey.inputs_of(crossing.node)
        inputs = [node for node in inputs if log_gap(*cell.box[node - 1]) > -math.inf]
        if len(inputs) != 1 or self.halving(cell, inputs) is None:
            return None
        z, node = crossing.distance, inputs[0]
        slope = z[node].mid()
        doubt = (self.space.reach(z) - abs(slope) + z[0].rad()) / abs(slope)
        if not doubt < 0.25:
            return None
        root = cast(mpq, ends((-z[0] / slope).mid())[0])
        play = max(cast(mpq, ends(doubt)[1]), mpq(1, 2 ** (self.bits - 32)))
        # A root at the very edge is cut off in a sliver.
        edge = 1 - max(2 * play, mpq(1, 2**20))
        t = max(-edge, min(root, edge))
        play = play if t == root else (1 - edge) / 2
        at = simplest(*(along(cell.box[node - 1], t + sign * play) for sign in (-1, 1)))
        return abs(t), Move("split", node, at)


def _share(loss: Loss) -> float:
    """The error, relative to the values of the model that it is in."""
    error = log_size(loss.error)
    return error if loss.result is None or error == math.inf else error - log_size(loss.result)


def _weight(loss: Loss, gains: dict[int, float], notes: Notes) -> float:
    values = notes.values.get(loss.node)
    if loss.result is None or values is None or loss.result.rad() == values.rad():
        weight = gains.get(loss.node, 0) + log_size(loss.error)
    else:
        weight = gains.get(loss.node, 0) + log_size(values) + _share(loss)
    return -math.inf if math.isnan(weight) else min(weight, 2.0**41)


def _places(kinks: Iterable[Loss]) -> Places:
    places: Places = {}
    for crossing in (cast(Crossing, loss.crossing) for loss in kinks):
        if crossing[:2] not in places or crossing.jumps:
            places[crossing.node, crossing.at] = crossing
    return places


def _cases(crossing: Crossing) -> Move:
    return Move("cases" if crossing.jumps else "split", crossing.node, crossing.at)


def _divides(limit: Limit, at: mpq) -> bool:
    return limit.low <= (at, 0) <= limit.high and limit.low < limit.high


def error_of(cell: Cell, group: int) -> float:
    errors = cell.errors(group)
    return math.inf if errors is None else max(map(log_size, errors))
