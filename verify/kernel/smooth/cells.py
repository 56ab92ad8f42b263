"""Cells, and the moves that lead from a cell to cells that cover it.

Search and replay make the same moves. A cell remembers what its last move gave, so that checking a
proof that was just found repeats no arithmetic. Use all of this inside `with precision(bits)`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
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
from verify.kernel.smooth.ranges import EVERYTHING, Empty, Interval, Limit, Limits, Unbounded
from verify.kernel.smooth.study import (
    GROUPS,
    INTEGRALS,
    ROUGH,
    Objective,
    Quantity,
    Study,
    inner_box,
)

Models: TypeAlias = dict[int, Model] | None


class Move(NamedTuple):
    """`split` or `cases` of a gauge at a value; `model` of a group to an order; `ranges`."""

    kind: str
    subject: int = 0
    at: mpq = ZERO
    order: int = 0


@dataclass(eq=False, slots=True)
class Cell:
    """The points that meet `limits`, with a model of each group's forms once there is one."""

    study: Study
    expander: Expander
    inner: list[Interval]  # a box within the spans of the part that this cell belongs to
    limits: Limits
    models: tuple[Models, ...]
    notes: tuple[Notes | None, ...] = (None, None)
    ranged: bool = False
    last: tuple[Move, list[Cell]] | None = None
    bounds: list[Interval] | None = None
    peaks: list[list[arb] | None] | None = None  # leads for the search, like `notes`

    @property
    def box(self) -> list[Interval]:
        return [self.limits[axis].ends for axis in range(self.study.dimension)]

    @property
    def is_bounded(self) -> bool:
        return all(isinstance(end, mpq) for side in self.box for end in side)

    @property
    def is_inside(self) -> bool:
        """Whether the whole box is known to lie in the domain."""
        return len(self.limits) == self.study.dimension and all(
            least <= low and high <= most
            for (least, most), (low, high) in zip(self.inner, self.box)
        )

    def model(self, quantity: Quantity) -> Model | None:
        smooth, rough = self.models
        if smooth is None or rough is None:
            return None
        return smooth[quantity.groups[0]] + rough[quantity.groups[1]]

    def after(self, move: Move) -> list[Cell]:
        """Cells that cover this one, in rising order of the gauge. Empty ones are left out."""
        if self.last is None or self.last[0] != move:
            blank = replace(self, ranged=False, last=None, bounds=None, peaks=None)
            if move.kind == "ranges":
                cells = [replace(blank, ranged=True)]
            elif move.kind == "model":
                cells = blank._modelled(move.subject, move.order)
            else:
                cells = list(blank._divided(move))
            self.last = move, cells
            self.release()
        return self.last[1]

    def release(self) -> None:
        """Free the models; the bounds that were taken from them stay."""
        self.models = self.notes = (None, None)
        self.peaks = None

    def _modelled(self, group: int, order: int) -> list[Cell]:
        if not self.is_bounded:
            raise Rejected("a Taylor model needs a bounded cell")
        forms = self.study.forms[group]
        if group == ROUGH:
            forms = forms + [gauge for gauge in self.limits if gauge >= self.study.dimension]
        try:
            models, notes = self.expander.expand(forms, self.limits, order)
        except Empty:
            return []
        self.models = tuple(models if g == group else self.models[g] for g in GROUPS)
        self.notes = tuple(notes if g == group else self.notes[g] for g in GROUPS)
        return [self] if self._may_have_points() else []

    def _divided(self, move: Move) -> Iterator[Cell]:
        study, gauge, at = self.study, move.subject, move.at
        if study.problem.norm in INTEGRALS and gauge >= study.dimension:
            raise Rejected("an integral is split across its inputs only")
        terms = study.graph.forms[gauge].terms
        is_plane = study.graph.is_affine(gauge) and bool(terms) and terms[0][1] == ONE
        ignored = study.almost_everywhere and is_plane
        nudge = int(ignored or move.kind == "cases")
        pieces = [Limit(EVERYTHING.low, (at, -nudge)), Limit((at, nudge), EVERYTHING.high)]
        if nudge and not ignored:
            pieces.insert(1, Limit.closed(at, at))
        for piece in pieces:
            with suppress(Empty):
                limit = self.limits.get(gauge, EVERYTHING).meet(piece)
                models = self._restricted(gauge, limit) if gauge < study.dimension else self.models
                cell = replace(
                    self, limits=self._needed({**self.limits, gauge: limit}), models=models
                )
                if cell._may_have_points():
                    yield cell

    def _needed(self, limits: dict[int, Limit]) -> Limits:
        """`limits` without the affine ones that the box implies."""
        dimension = self.study.dimension
        if len(limits) > dimension:
            on_box = self.expander.ranges({axis: limits[axis] for axis in range(dimension)})
            for gauge in list(limits)[dimension:]:
                if self.study.graph.is_affine(gauge):
                    values = on_box.limit(gauge)
                    if values.meet(limits[gauge]) == values:
                        del limits[gauge]
        return limits

    def _restricted(self, axis: int, limit: Limit) -> tuple[Models, ...]:
        if not self.is_bounded or limit.ends == self.limits[axis].ends:
            return self.models
        a, b, c, d = cast("tuple[mpq, ...]", (*self.limits[axis].ends, *limit.ends))
        line = arb_poly([ball((c + d - a - b) / (b - a)), ball((d - c) / (b - a))])
        restricted = self.expander.space.restricted
        return tuple(
            models and {form: restricted(model, axis, line) for form, model in models.items()}
            for models in self.models
        )

    def slacks(self) -> list[Model]:
        """Models of functions that are not negative on the cell: one for each further limit."""
        models = self.models[ROUGH] or {}
        return [
            (models[gauge] - ball(end)) * sign
            for gauge in list(self.limits)[self.study.dimension :]
            if gauge in models
            for end, sign in zip(self.limits[gauge].ends, (1, -1))
            if isinstance(end, mpq)
        ]

    def _may_have_points(self) -> bool:
        return not any(highest(self.expander.space, slack)[0] < 0 for slack in self.slacks())

    def enclose(self) -> list[Interval]:
        """For each objective, bounds on this cell's share of it.

        For `variation` there follow, for each output, the slopes at the cell's two ends.
        """
        if self.bounds is None:
            if self.study.problem.norm in INTEGRALS:
                self.bounds = [self._integral(each.quantity) for each in self.study.objectives]
                for model in map(self.model, self.study.slopes):
                    self.bounds += [
                        EVERYTHING.ends if model is None else ends(model(t)) for t in (-1, 1)
                    ]
            else:
                uppers, peaks = zip(*map(self._highest, self.study.objectives))
                self.bounds, self.peaks = [(-INFINITY, upper) for upper in uppers], list(peaks)
        return self.bounds

    def _highest(self, objective: Objective) -> tuple[Extended, list[arb] | None]:
        upper: Extended = INFINITY
        model, space, peak = self.model(objective.quantity), self.expander.space, None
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
            ranges = self.expander.ranges(self.limits)
            try:
                for form in self.study.partial:
                    ranges.limit(form)
                low, high = ranges.tight(objective.quantity.whole)
                upper = min(upper, high if objective.sign > 0 else -low)
            except Empty:
                upper = -INFINITY
            except Unbounded:
                pass
        return upper, peak

    def _integral(self, quantity: Quantity) -> Interval:
        """The integral of |f| is at least |integral of f|, and more by twice the minority part."""
        model, space = self.model(quantity), self.expander.space
        if model is None or not self.is_bounded:
            return ZERO, INFINITY
        volume = ONE
        for low, high in cast("list[tuple[mpq, mpq]]", self.box):
            volume *= high - low
        mean = space.mean(model)
        most = mean.upper()
        if self.study.problem.norm != "l2":  # whose integrand is a square
            sign = 1 if mean.mid() > 0 else -1
            minority = highest(space, model * -sign)[0].max(arb(0))
            largest = abs(model[0]) + space.reach(model)
            most = (mean * sign + 2 * minority).upper().min(largest.upper())
        least = ends(mean.abs_lower() * ball(volume))[0] if self.is_inside else ZERO
        return max(least, ZERO), above(most * ball(volume))


def first_cells(study: Study, bits: int) -> list[Cell]:
    """A cell for each part of the domain, unless that is plainly empty."""
    cells = []
    for index, part in enumerate(study.problem.region.parts):
        if (limits := study.start(index, bits)) is not None:
            # A group that is identically zero needs no expansion.
            zero = [all(study.graph.forms[f] == Form(()) for f in forms) for forms in study.forms]
            zero[ROUGH] &= len(limits) == study.dimension
            models = tuple(
                dict.fromkeys(forms, arb_poly([])) if is_zero else None
                for forms, is_zero in zip(study.forms, zero)
            )
            cells.append(Cell(study, study.expander(bits), inner_box(part, bits), limits, models))
    return cells
