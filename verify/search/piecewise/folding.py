"""Plans cell merging: which units to assume stable, and which to peel off first."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby, islice

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.nodes import Form, Relu
from verify.kernel.piecewise.merger import CellMerger, GuardsFailed, tainted
from verify.kernel.piecewise.merging import TooManyCells
from verify.kernel.piecewise.polytope import cells_of
from verify.kernel.piecewise.stages import check_foldable
from verify.kernel.piecewise.steps import read_effort
from verify.kernel.problem import Side
from verify.search.attempt import Attempt
from verify.search.piecewise.peaks import apply_with_witnesses, offer_peak
from verify.search.piecewise.signs import Samples, Signs, form_value, node_values
from verify.search.sampling import corners, offer_samples

BUDGETS = (150, 2000)  # cells at once
_PRUNED_BUDGET = 400
_MESH_DEPTH, _MESH_WIDTH = 6, 16
_LONGEST_TAIL = 8  # units
SHALLOW = 3  # layers
REPAIRS = 12
_RUNS = 4


def find_by_folding(attempt: Attempt) -> None:
    """Succeeds if the cells stay few."""
    planner = _Planner(attempt)
    first = planner.signs
    with suppress(TooManyCells):
        return planner.settle(BUDGETS[0])
    if planner.is_deep:
        # The teeth may still fold, if the target does not suit them or a weight is off.
        if not planner.is_mesh:
            with suppress(TooManyCells):
                planner.signs = first
                return planner.settle(_PRUNED_BUDGET, "pruned")
        planner.signs = first
        planner.enclose(BUDGETS[0])
        if attempt.decided:
            return None
        planner.signs = planner.samples.guess(bold=True)
    return planner.settle(BUDGETS[1])


def find_if_it_folds(attempt: Attempt) -> None:
    """Gives up early, and without a word."""
    with suppress(Inapplicable):
        _Planner(attempt).settle(BUDGETS[0])


def find_by_enumeration(attempt: Attempt) -> None:
    """Visits every cell that does not merge, however many there are."""
    try:
        planner = _Planner(attempt)
    except Inapplicable:
        for digits in digits_to_try(attempt):
            sides = (side._asdict() for side in attempt.problem.sides)
            steps = ({"rule": "pieces", **side, "digits": digits} for side in sides)
            apply_with_witnesses(attempt, steps, jumps=True)
        return
    planner.signs = Signs({})
    planner.settle(None)


def digits_to_try(attempt: Attempt) -> Iterator[int]:
    """The digits asked for; then more, while an enclosure is all that keeps a bound undecided."""
    yield (digits := attempt.goal.digits)
    ledger = attempt.ledger
    while not attempt.decided and digits < 500 and ledger.lower < ledger.upper < INFINITY:
        before = ledger.lower, ledger.upper
        yield (digits := 3 * digits)
        if before == (ledger.lower, ledger.upper):
            return


class _Planner:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self.merger = attempt.ledger.shared(CellMerger)
        self._graph = graph = self.merger.graph
        self._cone = graph.cone(node for form in self.merger.residuals for node in form)
        self._units = [index for index in self._cone if type(graph.nodes[index]) is Relu]
        check_foldable(graph, self._cone)
        if any(node for form in self.merger.residuals for node in form):
            cells_of(attempt.problem.region)  # declines before any sampling is spent
        self.samples = Samples(graph, attempt.problem.region)
        self._depth = max((graph.nodes[unit].stage for unit in self._units), default=0)
        self.is_deep = self._depth > SHALLOW
        self.signs = self.samples.guess(bold=False) if self.is_deep else Signs({})
        self._effort: Json = {}
        self._runs = 0
        self._tail: set[int] = set()  # units to peel, once that has worked for one side

    @property
    def is_mesh(self) -> bool:
        """Wide and not very deep, so that its cells are seldom alike."""
        return self._depth <= _MESH_DEPTH and len(self._units) > _MESH_WIDTH * self._depth

    def _begin(self, budget: int | None, *flags: str) -> None:
        parts = len(self._attempt.problem.region.parts)
        cells = {} if budget is None else {"cells": budget + 4 * parts}
        self._effort, self._tail = dict.fromkeys(flags, True) | cells, set()

    def settle(self, budget: int | None, *flags: str) -> None:
        attempt = self._attempt
        self._begin(budget, *flags)
        for digits in digits_to_try(attempt):
            self._effort["digits"] = digits
            # Unless pruned, one run serves both signs of an output, so the second is nearly free.
            for _, sides in groupby(attempt.problem.sides, key=lambda side: side.output):
                for side in sides:
                    self._bound(side)
                if attempt.decided and not attempt.options.sharpen:
                    return

    def enclose(self, budget: int) -> None:
        """An enclosure by loose merging often decides a bound where no exact fold is small."""
        offer_samples(self._attempt, 2)
        self._begin(budget, "loose")
        self._effort["digits"] = self._attempt.goal.digits
        for side in self._attempt.problem.sides:
            with suppress(TooManyCells):
                if not self._attempt.decided:
                    self._bound(side)

    def _step(self, side: Side, tree: Json | None) -> Json:
        step = {"rule": "fold", **side._asdict(), **self._effort, **self.signs.fields()}
        return step if tree is None else {**step, "peel": tree}

    def _bound(self, side: Side) -> None:
        objective = self.merger.objective(side)
        if self._tail and self._peel(side, self._tail):
            return
        # A clip at the very end may bound the output whatever comes before it.
        if (
            len(objective) <= 2
            and (tails := list(self._tails()))
            and self._peel(side, tails[-1], runs=0)
        ):
            return
        for repair in range(REPAIRS + 1):
            try:
                apply_with_witnesses(self._attempt, [self._step(side, None)])
                return
            except GuardsFailed as failure:
                tail = tainted(self._graph, self._cone, failure.units).intersection(self._units)
                if len(tail) <= _LONGEST_TAIL // 2 and self._peel(side, tail):
                    return
                self.signs = (
                    self.signs.repaired(failure.units) if repair + 1 < REPAIRS else Signs({})
                )
            except TooManyCells:
                if not any(self._peel(side, tail) for tail in self._tails()):
                    raise
                return

    def _tails(self) -> Iterator[set[int]]:
        """The units of the last one, two, three... stages, while they are few."""
        nodes = self._graph.nodes
        stages = sorted({nodes[unit].stage for unit in self._units}, reverse=True)
        for stage in stages[:4] if self.is_deep else ():
            tail = {unit for unit in self._units if nodes[unit].stage >= stage}
            if len(tail) <= _LONGEST_TAIL:
                yield tail

    def _peel(self, side: Side, tail: set[int], runs: int = _RUNS) -> bool:
        """Whether peeling `tail` bounds the side well enough, before `runs` folds have failed."""
        self._runs = runs
        attempt, before = self._attempt, self.signs
        if runs and not tail <= before.assumed.keys():
            # With the tail gone, the units that fed it need not switch any more.
            more = self.samples.guess(bold=False, without=tail).assumed
            self.signs = before._replace(assumed=more | before.assumed)
        self.signs = self.signs.without(tail)
        objective = self._graph.opened(self.merger.objective(side))
        tree, upper = self._best_tree(objective, self._heights(tail))
        if upper < INFINITY:
            apply_with_witnesses(attempt, [self._step(side, tree)])
            if upper > attempt.ledger.lower:
                best = max(self._probes, key=lambda values: form_value(objective, values))
                attempt.offer(tuple(best[1 : 1 + len(self._graph.inputs)]))
            # If the value is wanted too, a bound found without any fold is no reason to stop.
            may_stop = runs or not attempt.options.sharpen
            if upper <= attempt.ledger.lower or (may_stop and attempt.within_bound(upper)):
                self._tail = tail
                return True
        self.signs = before
        return False

    @cached_property
    def _probes(self) -> list[list[mpq]]:
        points = islice(
            (c for part in self._attempt.problem.region.parts for c in corners(part)), 8
        )
        return [*self.samples.first(), *(node_values(self._graph, point) for point in points)]

    def _best_tree(self, objective: Form, tail: dict[int, int]) -> tuple[Json | None, Extended]:
        merger = self.merger
        if not (present := [unit for unit in tail if unit in objective]):
            return None, self._leaf(objective)
        # Exact case splits come first, so that each case can choose its own slopes.
        unit = max(present, key=lambda unit: (tail[unit], objective[unit] > 0, unit))
        options = {slope: merger.replaced(objective, unit, slope) for slope in (ZERO, ONE)}
        if objective[unit] > 0:
            trees, uppers = zip(*(self._best_tree(form, tail) for form in options.values()))
            return {"unit": unit, "cases": list(trees)}, max(uppers)
        best: tuple[Json | None, Extended] = (None, INFINITY)
        seen = {s: max(form_value(form, v) for v in self._probes) for s, form in options.items()}
        for slope in sorted(options, key=seen.__getitem__):
            if seen[slope] < best[1] and best[1] > self._attempt.ledger.lower:
                tree, upper = self._best_tree(options[slope], tail)
                if upper < best[1]:
                    best = {"unit": unit, "slope": str(slope), "then": tree}, upper
        return best

    def _heights(self, tail: set[int]) -> dict[int, int]:
        """For each unit of `tail`, the most of its units on one path to it."""
        heights: dict[int, int] = {}
        for node in self._cone[self._cone.index(min(tail)) :]:
            below = [heights.get(operand, 0) for operand in self._graph.operands[node]]
            heights[node] = (node in tail) + max(below, default=0)
        return {unit: heights[unit] for unit in tail}

    def _leaf(self, objective: Form) -> Extended:
        plain = objective.keys().isdisjoint(self._units)
        while plain or self._runs > 0:
            try:
                effort = read_effort(self._effort)._replace(apart=self.signs.apart)
                found = self.merger.supremum(objective, self.signs.assumed, effort)
            except GuardsFailed as failure:
                self.signs = self.signs.repaired(failure.units)
                self._runs -= 1
            except TooManyCells:
                self._runs -= 2
                break
            else:
                offer_peak(self._attempt, found)
                return found.upper
        return INFINITY
