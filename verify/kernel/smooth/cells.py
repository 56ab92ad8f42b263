"""Cells, and the moves that lead from a cell to cells that cover it.

Search and replay make the same moves. A cell remembers what its last move gave, so that checking a
proof that was just found repeats no arithmetic. So all that a cell hands out is a copy or cannot be
changed. Use all of this inside `with precision(bits)`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, TypeAlias, cast

from flint import arb, arb_poly
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, above, ball, ends
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO
from verify.kernel.smooth.expansion import Expander, Notes
from verify.kernel.smooth.graph import Form
from verify.kernel.smooth.models import Model
from verify.kernel.smooth.peaks import highest
from verify.kernel.smooth.prepared import (
    GROUPS,
    INTEGRALS,
    ROUGH,
    Objective,
    PreparedProblem,
    Quantity,
    inner_box,
)
from verify.kernel.smooth.ranges import EVERYTHING, Empty, Interval, Limit, Limits, Unbounded

Models: TypeAlias = Mapping[int, Model] | None
Peak: TypeAlias = tuple[arb, ...] | None


class Move(NamedTuple):
    """`split` or `cases` of a gauge at a value; `model` of a group to an order; `ranges`."""

    kind: str
    subject: int = 0
    at: mpq = ZERO
    order: int = 0


@dataclass(slots=True)
class _Known:
    """What has been worked out on a cell. Each group has its own models and notes."""

    models: tuple[Models, ...]
    notes: tuple[Notes | None, ...] = (None, None)
    inherited: tuple[Interval, ...] = ()  # the bounds on the cell that this one came from
    bounds: tuple[Interval, ...] | None = None
    peaks: tuple[Peak, ...] = ()
    last: tuple[Move, tuple[Cell, ...]] | None = None


@dataclass(frozen=True, eq=False)
class Cell:
    """The points that meet `limits`, with a model of each group's forms once there is one."""

    prepared: PreparedProblem
    inner: tuple[Interval, ...]  # a box within the spans of the part that this cell belongs to
    limits: Limits
    _expander: Expander
    _known: _Known
    ranged: bool = False

    @property
    def last(self) -> tuple[Move, tuple[Cell, ...]] | None:
        return self._known.last

    @property
    def notes(self) -> tuple[Notes | None, ...]:
        return self._known.notes

    @property
    def peaks(self) -> tuple[Peak, ...]:
        """For each objective, a guess of where its model is highest."""
        return self._known.peaks

    def errors(self, group: int) -> list[arb] | None:
        """The remainders of a group's models, if it has any."""
        models = self._known.models[group]
        return None if models is None else [models[f][0].rad() for f in self.prepared.forms[group]]

    @property
    def box(self) -> list[Interval]:
        return [self.limits[axis].ends for axis in range(self.prepared.dimension)]

    @property
    def is_bounded(self) -> bool:
        return all(isinstance(end, mpq) for side in self.box for end in side)

    @property
    def is_inside(self) -> bool:
        """Whether the whole box is known to lie in the domain."""
        return len(self.limits) == self.prepared.dimension and all(
            least <= low and high <= most
            for (least, most), (low, high) in zip(self.inner, self.box)
        )

    def model(self, quantity: Quantity) -> Model | None:
        smooth, rough = self._known.models
        if smooth is None or rough is None:
            return None
        return smooth[quantity.groups[0]] + rough[quantity.groups[1]]

    def after(self, move: Move) -> tuple[Cell, ...]:
        """Cells that cover this one, in rising order of the gauge. Empty ones are left out."""
        known = self._known
        if known.last is None or known.last[0] != move:
            inherited = self.enclose()
            if move.kind == "ranges":
                cells = [self._child(known.models, known.notes, ranged=True)]
            elif move.kind == "model":
                cells = self._modelled(move.subject, move.order)
            else:
                cells = list(self._divided(move))
            for cell in cells:
                cell._known.inherited = inherited
            known.last = move, tuple(cells)
            self.release()
        return known.last[1]

    def release(self) -> None:
        """Free the models; the bounds that were taken from them stay."""
        self.enclose()
        self._known.models = self._known.notes = (None, None)
        self._known.peaks = ()

    def _child(
        self,
        models: tuple[Models, ...],
        notes: tuple[Notes | None, ...],
        limits: Limits | None = None,
        *,
        ranged: bool = False,
    ) -> Cell:
        known = _Known(models, notes)
        return Cell(self.prepared, self.inner, limits or self.limits, self._expander, known, ranged)

    def _modelled(self, group: int, order: int) -> list[Cell]:
        if not self.is_bounded:
            raise Rejected("a Taylor model needs a bounded cell")
        forms, known = self.prepared.forms[group], self._known
        if group == ROUGH:
            forms += tuple(self.limits)[self.prepared.dimension :]
        try:
            models, notes = self._expander.expand(forms, self.limits, order)
        except Empty:
            return []
        cell = self._child(
            tuple(models if g == group else known.models[g] for g in GROUPS),
            tuple(notes if g == group else known.notes[g] for g in GROUPS),
        )
        return [cell] if cell._may_have_points() else []

    def _divided(self, move: Move) -> Iterator[Cell]:
        prepared, gauge, at = self.prepared, move.subject, move.at
        if prepared.problem.norm in INTEGRALS and gauge >= prepared.dimension:
            raise Rejected("an integral is split across its inputs only")
        terms = prepared.graph.forms[gauge].terms
        is_plane = prepared.graph.is_affine(gauge) and bool(terms) and terms[0][1] == ONE
        ignored = prepared.almost_everywhere and is_plane
        nudge = int(ignored or move.kind == "cases")
        pieces = [Limit(EVERYTHING.low, (at, -nudge)), Limit((at, nudge), EVERYTHING.high)]
        if nudge and not ignored:
            pieces.insert(1, Limit.closed(at, at))
        for piece in pieces:
            with suppress(Empty):
                limit = self.limits.get(gauge, EVERYTHING).meet(piece)
                models = self._known.models
                if gauge < prepared.dimension:
                    models = self._restricted(gauge, limit)
                cell = self._child(models, self.notes, self._needed({**self.limits, gauge: limit}))
                if cell._may_have_points():
                    yield cell

    def _needed(self, limits: dict[int, Limit]) -> Limits:
        """`limits` without the affine ones that the box implies."""
        dimension = self.prepared.dimension
        if len(limits) > dimension:
            on_box = self._expander.ranges({axis: limits[axis] for axis in range(dimension)})
            for gauge in list(limits)[dimension:]:
                if self.prepared.graph.is_affine(gauge):
                    values = on_box.limit(gauge)
                    if values.meet(limits[gauge]) == values:
                        del limits[gauge]
        return MappingProxyType(limits)

    def _restricted(self, axis: int, limit: Limit) -> tuple[Models, ...]:
        if not self.is_bounded or limit.ends == self.limits[axis].ends:
            return self._known.models
        a, b, c, d = cast("tuple[mpq, ...]", (*self.limits[axis].ends, *limit.ends))
        line = arb_poly([ball((c + d - a - b) / (b - a)), ball((d - c) / (b - a))])
        restricted = self._expander.space.restricted
        return tuple(
            models and {form: restricted(model, axis, line) for form, model in models.items()}
            for models in self._known.models
        )

    def slacks(self) -> list[Model]:
        """Models of functions that are not negative on the cell: one for each further limit."""
        models = self._known.models[ROUGH] or {}
        return [
            (models[gauge] - ball(end)) * sign
            for gauge in list(self.limits)[self.prepared.dimension :]
            if gauge in models
            for end, sign in zip(self.limits[gauge].ends, (1, -1))
            if isinstance(end, mpq)
        ]

    def _may_have_points(self) -> bool:
        return not any(highest(self._expander.space, slack)[0] < 0 for slack in self.slacks())

    def enclose(self) -> tuple[Interval, ...]:
        """For each objective, bounds on this cell's share of it.

        For `variation` there follow, for each output, the slopes at the cell's two ends.
        """
        known, objectives = self._known, self.prepared.objectives
        if known.bounds is None:
            if self.prepared.problem.norm in INTEGRALS:
                bounds = [self._integral(each.quantity) for each in objectives]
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
        upper: Extended = INFINITY
        model, space, peak = self.model(objective.quantity), self._expander.space, None
        if model is not None:
            model = model * objective.sign
            top, peak = highest(space, model)
            # Adding any positive multiple of a slack keeps a bound a bound. These multiples cancel
            # a slope, as a Lagrange multiplier does at a peak on the edge of the cell.
            for slack in self.slacks():
                for own, other in zip(space.slopes(model), space.slopes(slack)):
                    if own * other < 0:
                        top = top.min(highest(space, model + slack * (-own / other).mid())[0])
            upper = above(top)
        if self.ranged:
            ranges = self._expander.ranges(self.limits)
            try:
                for form in self.prepared.partial:
                    ranges.limit(form)
                low, high = ranges.tight(objective.quantity.whole)
                upper = min(upper, high if objective.sign > 0 else -low)
            except Empty:
                upper = -INFINITY
            except Unbounded:
                pass
        return upper, peak and tuple(peak)

    def _integral(self, quantity: Quantity) -> Interval:
        """The integral of |f| is at least |integral of f|, and more by twice the minority part."""
        model, space = self.model(quantity), self._expander.space
        if model is None or not self.is_bounded:
            return ZERO, INFINITY
        volume = ONE
        for low, high in cast("list[tuple[mpq, mpq]]", self.box):
            volume *= high - low
        mean = space.mean(model)
        most = mean.upper()
        if self.prepared.problem.norm != "l2":  # whose integrand is a square
            sign = 1 if mean.mid() > 0 else -1
            minority = highest(space, model * -sign)[0].max(arb(0))
            largest = abs(model[0]) + space.reach(model)
            most = (mean * sign + 2 * minority).upper().min(largest.upper())
        least = ends(mean.abs_lower() * ball(volume))[0] if self.is_inside else ZERO
        return max(least, ZERO), above(most * ball(volume))


def first_cells(prepared: PreparedProblem, bits: int) -> tuple[Cell, ...]:
    """A cell for each part of the domain, unless that is plainly empty."""
    cells, expander = [], prepared.expander()
    for index, part in enumerate(prepared.problem.region.parts):
        if (limits := prepared.start(index, bits)) is not None:
            # A group that is identically zero needs no expansion.
            zero = [
                all(prepared.graph.forms[f] == Form(()) for f in forms) for forms in prepared.forms
            ]
            zero[ROUGH] &= len(limits) == prepared.dimension
            models = tuple(
                dict.fromkeys(forms, arb_poly([])) if is_zero else None
                for forms, is_zero in zip(prepared.forms, zero)
            )
            inner, known = inner_box(part, bits), _Known(models)
            cells.append(Cell(prepared, inner, MappingProxyType(limits), expander, known))
    return tuple(cells)
