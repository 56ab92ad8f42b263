"""Cells, and the moves that lead from a cell to cells that cover it.

Search and replay make the same moves. A cell remembers what its last move gave, so that checking a
proof that was just found repeats no arithmetic. So all that a cell hands out is a copy or cannot be
changed. Use all of this inside `with precision(bits)`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple, TypeAlias, cast

from flint import arb, arb_poly
from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import INFINITY, Extended, above, ball, ends
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import Interval
from verify.kernel.smooth.edges import Edge
from verify.kernel.smooth.expansion import Notes, expand
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import EVERYTHING, Empty, Limit, Limits
from verify.kernel.smooth.models import Model, Space, space_of
from verify.kernel.smooth.peaks import highest, highest_within
from verify.kernel.smooth.prepared import (
    GROUPS,
    ROUGH,
    Objective,
    PreparedProblem,
    Quantity,
    inner_box,
)
from verify.kernel.smooth.ranges import Ranges

Peak: TypeAlias = tuple[arb, ...] | None
_FEW_NODES = 64  # past that many, intervals seldom show a sign


class Move(NamedTuple):
    """`split` or `cases` of a node `at` a value; `model` of a group to the order `number`;
    `ranges`; `edge` across an input, on whose side `number` the cell lies."""

    kind: str
    subject: int = 0
    at: mpq = ZERO
    number: int = 0


class _Group(NamedTuple):
    """Of each quantity's form in one group."""

    models: tuple[Model, ...] | None = None
    ranges: tuple[Interval | None, ...] = ()
    limited: tuple[tuple[int, Model], ...] = ()  # the nodes, other than inputs, that have limits
    notes: Notes | None = None


@dataclass(slots=True)
class _Known:
    """What has been worked out on a cell."""

    groups: tuple[_Group, ...]
    inherited: tuple[Interval, ...] = ()  # the bounds on the cell that this one came from
    bounds: tuple[Interval, ...] | None = None
    peaks: tuple[Peak, ...] = ()
    last: tuple[Move, tuple[Cell, ...]] | None = None


@dataclass(frozen=True, eq=False)
class Cell:
    """The points that meet `limits`, with models of each group's forms once there are some."""

    prepared: PreparedProblem
    inner: tuple[Interval, ...]  # a box within the spans of the part that this cell belongs to
    limits: Limits
    _known: _Known
    tried: tuple[Move, ...] = ()  # the moves `ranges` and `edge` since the last other one

    @property
    def last(self) -> tuple[Move, tuple[Cell, ...]] | None:
        return self._known.last

    @property
    def notes(self) -> tuple[Notes | None, ...]:
        return tuple(group.notes for group in self._known.groups)

    @property
    def peaks(self) -> tuple[Peak, ...]:
        """For each objective, a guess of where its model is highest."""
        return self._known.peaks

    @property
    def _space(self) -> Space:
        return space_of(self.prepared.dimension)

    @cached_property
    def box(self) -> tuple[Interval, ...]:
        return tuple(self.limits[node].ends for node in range(1, self.prepared.dimension + 1))

    @cached_property
    def is_bounded(self) -> bool:
        return all(isinstance(end, mpq) for side in self.box for end in side)

    @property
    def is_inside(self) -> bool:
        """Whether the whole box is known to lie in the domain."""
        return len(self.limits) == self.prepared.dimension and all(
            least <= low and high <= most
            for (least, most), (low, high) in zip(self.inner, self.box)
        )

    def errors(self, group: int) -> list[arb] | None:
        """The remainders of a group's models, if it has any."""
        models = self._known.groups[group].models
        return None if models is None else [model[0].rad() for model in models]

    def model(self, quantity: Quantity) -> Model | None:
        (smooth, *_), (rough, *_) = self._known.groups
        if smooth is None or rough is None:
            return None
        return smooth[quantity.place] + rough[quantity.place]

    def slacks(self) -> list[Model]:
        """Models of functions that are not negative on the cell: one for each further limit."""
        return [
            (model - ball(end)) * sign
            for node, model in self._known.groups[ROUGH].limited
            if node in self.limits
            for end, sign in zip(self.limits[node].ends, (1, -1))
            if isinstance(end, mpq)
        ]

    # Moves

    def after(self, move: Move) -> tuple[Cell, ...]:
        """Cells that cover this one, the lowest first. Empty ones are left out."""
        known = self._known
        if known.last is None or known.last[0] != move:
            self._require_valid(move)
            inherited = self.enclose()
            if move.kind in ("ranges", "edge"):
                cells = [self._child(known.groups, self.limits, (*self.tried, move))]
            elif move.kind == "model":
                cells = self._modelled(move.subject, move.number)
            else:
                cells = list(self._divided(move))
            for cell in cells:
                cell._known.inherited = inherited
            known.last = move, tuple(cells)
            self.release()
        return known.last[1]

    def _require_valid(self, move: Move) -> None:
        prepared, (kind, subject, at, number) = self.prepared, move
        least, most = {"model": GROUPS, "ranges": (0, 0), "edge": (1, prepared.dimension)}.get(
            kind, (1, prepared.named - 1)
        )
        if not (least <= subject <= most and isinstance(at, mpq)):
            raise Rejected(f"a move {kind} takes a number from {least} to {most}, not {subject}")
        if kind == "model" and not 1 <= number <= self._space.highest_order:
            raise Rejected(f"a model has an order from 1 to {self._space.highest_order}")
        if kind == "edge" and number not in (1, -1):
            raise Rejected("the side of an edge is 1 or -1")
        # A derivative says nothing of a jump on the face, and only the function itself is checked.
        if kind == "edge" and max(prepared.problem.measure.orders or [2]) > 1:
            raise Rejected("an edge serves norms with no derivative past the first")

    def release(self) -> None:
        """Free the models; the bounds that were taken from them stay."""
        self.enclose()
        self._known.groups, self._known.peaks = (_Group(), _Group()), ()

    def _child(
        self, groups: tuple[_Group, ...], limits: Limits, tried: tuple[Move, ...] = ()
    ) -> Cell:
        return Cell(self.prepared, self.inner, limits, _Known(groups), tried)

    def _modelled(self, group: int, order: int) -> list[Cell]:
        prepared, is_rough = self.prepared, group == ROUGH
        if not self.is_bounded:
            raise Rejected("a Taylor model needs a bounded cell")
        forms = [quantity.groups[group] for quantity in prepared.quantities]
        limited = list(self.limits)[prepared.dimension :] * is_rough
        try:
            models, ranges, notes = expand(
                prepared.cache,
                [*forms, *map(prepared.cache.alone, limited)],
                self.limits,
                order,
                defined=prepared.partial * is_rough,
                uncrossed=prepared.uncrossed,
            )
        except Empty:
            return []
        found = _Group(notes=notes)
        if models is not None:
            further = tuple(zip(limited, models[len(forms) :]))
            found = _Group(models[: len(forms)], ranges, further, notes)
        groups = tuple(found if g == group else old for g, old in enumerate(self._known.groups))
        cell = self._child(groups, self.limits)
        return [cell] if cell._may_have_points() else []

    def _divided(self, move: Move) -> Iterator[Cell]:
        prepared, node, at = self.prepared, move.subject, move.at
        is_input = 1 <= node <= prepared.dimension
        if prepared.exponent is not None and not is_input:
            raise Rejected("an integral is split across its inputs only")
        ignored = prepared.almost_everywhere and prepared.cache.is_plane(node)
        nudge = int(ignored or move.kind == "cases")
        pieces = [Limit(EVERYTHING.low, (at, -nudge)), Limit((at, nudge), EVERYTHING.high)]
        if nudge and not ignored:
            pieces.insert(1, Limit.closed(at, at))
        for piece in pieces:
            with suppress(Empty):
                limit = self.limits.get(node, EVERYTHING).meet(piece)
                groups = self._restricted(node, limit) if is_input else self._known.groups
                cell = self._child(groups, self._needed({**self.limits, node: limit}))
                if cell._may_have_points():
                    yield cell

    def _needed(self, limits: dict[int, Limit]) -> Limits:
        """`limits` without the affine ones that the box implies."""
        cache, dimension = self.prepared.cache, self.prepared.dimension
        if len(limits) > dimension:
            on_box = Ranges(cache, {node: limits[node] for node in range(1, dimension + 1)})
            for node in filter(cache.is_affine, list(limits)[dimension:]):
                values = Limit.closed(*on_box.node(node))
                if values.meet(limits[node]) == values:
                    del limits[node]
        return MappingProxyType(limits)

    def _restricted(self, node: int, limit: Limit) -> tuple[_Group, ...]:
        if not self.is_bounded or limit.ends == self.limits[node].ends:
            return self._known.groups
        a, b, c, d = cast("tuple[mpq, ...]", (*self.limits[node].ends, *limit.ends))
        line = arb_poly([ball((c + d - a - b) / (b - a)), ball((d - c) / (b - a))])

        def restricted(model: Model) -> Model:
            self.prepared.cache.tick()
            return self._space.restricted(model, node - 1, line)

        return tuple(
            _Group(
                models and tuple(map(restricted, models)),
                ranges,
                tuple((n, restricted(model)) for n, model in limited if n in self.limits),
                notes,
            )
            for models, ranges, limited, notes in self._known.groups
        )

    def _may_have_points(self) -> bool:
        return not self._known.groups[ROUGH].limited or not any(
            highest(self._space, slack)[0] < 0 for slack in self.slacks()
        )

    # Bounds

    def enclose(self) -> tuple[Interval, ...]:
        """For each objective, bounds on this cell's share of it.

        For `variation` there follow, for each output, the slopes at the cell's two ends.
        """
        known, objectives = self._known, self.prepared.objectives
        if known.bounds is None:
            if self.prepared.exponent is not None:
                bounds = list(map(self._integral, objectives))
                for model in map(self.model, self.prepared.slopes):
                    bounds += [
                        EVERYTHING.ends if model is None else ends(model(t)) for t in (-1, 1)
                    ]
            else:
                uppers, known.peaks = zip(*map(self._highest, objectives))
                # A bound on a cell holds on its parts, so no move ever loses one.
                ceilings = [high for _, high in known.inherited] or uppers
                bounds = [(-INFINITY, upper) for upper in map(min, uppers, ceilings)]
            known.bounds = tuple(bounds)
        return known.bounds

    def _highest(self, objective: Objective) -> tuple[Extended, Peak]:
        model, peak = self.model(objective.quantity), None
        try:
            low, high = self._values(objective.quantity)
        except Empty:
            return -INFINITY, None
        upper = high if objective.sign > 0 else -low
        if model is not None:
            self.prepared.cache.tick()
            top, peak = highest_within(self._space, model * objective.sign, self.slacks())
            upper = min(upper, above(top))
        return upper, None if peak is None else tuple(peak)

    def _values(self, quantity: Quantity) -> Interval:
        """What interval evaluation has shown: beside the models, and at the last move."""
        place = quantity.place
        prepared, found, groups = self.prepared, intervals.EVERYTHING, self._known.groups
        smooth, rough = groups
        if smooth.models and rough.models and (smooth.ranges[place] or rough.ranges[place]):
            found = intervals.NOUGHT
            for models, ranges, *_ in groups:
                low, high = self._space.bounds(cast("tuple[Model, ...]", models)[place])
                found = intervals.add(found, ranges[place] or (-above(-low), above(high)))
        if not self.tried:
            return found
        with suppress(Unbounded):
            if edge := self._edge:
                return intervals.meet(found, edge.values(quantity.whole))
            on_cell = Ranges(prepared.cache, self.limits)
            for node in prepared.partial:
                on_cell.node(node)
            return intervals.meet(found, on_cell.tight(quantity.whole))
        return found

    @property
    def _edge(self) -> Edge | None:
        """Raises `Unbounded` unless the function is defined wherever it has to be."""
        if not self.tried or self.tried[-1].kind != "edge":
            return None
        prepared = self.prepared
        faces = {move.subject: move.number for move in self.tried if move.kind == "edge"}
        edge = Edge(prepared.cache, self.limits, faces)
        for node in prepared.partial:
            if prepared.problem.measure.orders != (0,):
                edge.closed.node(node)  # so the function is continuous up to the face
            edge.values({node: ONE})
        return edge

    def _integral(self, objective: Objective) -> Interval:
        if not self.is_bounded:
            return ZERO, INFINITY
        volume = ONE
        for low, high in cast("list[tuple[mpq, mpq]]", self.box):
            volume *= high - low
        least, most = self._mean(objective)
        with suppress(Unbounded, Empty):
            if edge := self._edge:
                most = min(most, edge.mean_size(objective.quantity.whole))
            elif not self.prepared.slopes:  # intervals would not see a kink
                most = min(most, intervals.magnitude(*self._values(objective.quantity))[1])
        return intervals.scale(volume, (least if self.is_inside else ZERO, most))

    def _mean(self, objective: Objective) -> Interval:
        """The mean of |f| is at least |mean of f|, and more by twice the minority part."""
        if (model := self.model(objective.quantity)) is None:
            return ZERO, INFINITY
        self.prepared.cache.tick()
        space = self._space
        mean = space.mean(model)
        most = mean.upper()
        if not objective.sign or len(self.limits) > self.prepared.dimension:
            sign = 1 if mean.mid() > 0 else -1
            minority = highest(space, model * -sign)[0].max(arb(0))
            if minority > 0 and self._keeps_sign(objective.quantity, sign):
                minority = arb(0)
            largest = abs(model[0]) + space.reach(model)
            most = (mean * sign + 2 * minority).upper().min(largest.upper())
        return max(-above(-mean.abs_lower()), ZERO), above(most)

    def _keeps_sign(self, quantity: Quantity, sign: int) -> bool:
        """On the whole box, by intervals. They see what the model of an exponential does not."""
        is_box = len(self.limits) == self.prepared.dimension
        if is_box and len(self.prepared.cache.graph.nodes) <= _FEW_NODES:
            with suppress(Unbounded, Empty):
                low, high = Ranges(self.prepared.cache, self.limits).of(quantity.whole)
                return low >= 0 if sign > 0 else high <= 0
        return False


def first_cells(prepared: PreparedProblem, bits: int) -> tuple[Cell, ...]:
    """A cell for each part of the domain, unless that is plainly empty."""
    cells, count = [], len(prepared.quantities)
    for index, part in enumerate(prepared.problem.region.parts):
        if (limits := prepared.start(index, bits)) is not None:
            # A group that is identically zero needs no expansion.
            zero = [not any(each.groups[g] for each in prepared.quantities) for g in GROUPS]
            zero[ROUGH] &= len(limits) == prepared.dimension and not prepared.partial
            nothing = _Group((arb_poly([]),) * count, (None,) * count)
            known = _Known(tuple(nothing if is_zero else _Group() for is_zero in zero))
            cells.append(Cell(prepared, inner_box(part, bits), MappingProxyType(limits), known))
    return tuple(cells)
