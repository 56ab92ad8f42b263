"""Plans composed proofs, for networks that remember how they were built."""

from abc import ABC, abstractmethod
from math import prod
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.compose.median import lemma_problems
from verify.kernel.compose.propagation import Guarantee, Interval, Pair, Pairs, Wire, propagate
from verify.kernel.compose.rule import (
    MOST_BOXES,
    Box,
    Lemma,
    best_guarantees,
    boxes,
    ideal_problem,
    lemma_problem,
    proved_lemma,
)
from verify.kernel.compose.wiring import Wiring, write_wiring
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO
from verify.kernel.network import Net
from verify.kernel.network_file import write_network
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import settled, upper_steps
from verify.search.sampling import offer_samples

_SECONDS_FOR_A_RANGE = 10.0
_MOST_HALVINGS = 24
Grid = list[list[mpq]]  # for each input, where the domain is cut


class Blueprint(NamedTuple):
    wiring: Wiring
    boxes: list[Box]  # on which each block is meant to be used


class Assembled(ABC):
    """A `Net.origin` that can say which blocks the network is made of."""

    @abstractmethod
    def blueprint(self) -> Blueprint: ...


class Smoothed(NamedTuple):
    """A `Net.origin`."""

    inner: Net
    cells: int
    delta: mpq


class _Composer:
    def __init__(self, attempt: Attempt, blueprint: Blueprint) -> None:
        self._attempt, (self._wiring, self._boxes) = attempt, blueprint
        self._lemmas: dict[tuple[int, Box], tuple[Json, Lemma]] = {}
        self._with_ranges = False

    def _lemma(self, index: int, box: Box) -> tuple[Json, Lemma]:
        attempt, block, outputs = self._attempt, self._wiring.blocks[index], []
        for output, formula in enumerate(block.formulas):
            goals = {"error": Goal(digits=attempt.goal.digits)}
            if self._with_ranges and box == self._boxes[index]:
                span = Pairs().formula(formula, dict(zip(block.variables, map(Pair, box)))).span
                goals |= {"min": Goal(">=", span.low), "max": Goal("<=", span.high)}
            problems = {kind: lemma_problem(block, box, kind, output) for kind in goals}
            limits = {"error": None, "min": _SECONDS_FOR_A_RANGE, "max": _SECONDS_FOR_A_RANGE}
            outputs.append(
                {k: upper_steps(settled(attempt, problems[k], goals[k], limits[k])) for k in goals}
            )
        document = {
            "block": index,
            "box": [list(map(str, span)) for span in box],
            "outputs": outputs,
        }
        return document, proved_lemma(attempt.ledger, self._wiring, document)

    def _guarantees(self, use: int, index: int, given: list[Interval]) -> list[Guarantee]:
        whole = self._boxes[index]
        # Where an argument is 0, many blocks are exact, and a lemma on that face says so.
        face = tuple(
            fed if fed == (ZERO, ZERO) and span.holds(fed) else span
            for fed, span in zip(given, whole)
        )
        for box in (whole, face):
            if (index, box) not in self._lemmas:
                self._lemmas[index, box] = self._lemma(index, box)
        lemmas = [lemma for _, lemma in self._lemmas.values()]
        return best_guarantees(lemmas, self._wiring, use, index, given)

    def _outputs(self, box: Box) -> list[Wire]:
        names = self._attempt.problem.region.variables
        return propagate(self._wiring, names, box, self._guarantees, self._attempt.tick)

    def _ideal_problems(self, grid: Grid) -> list[Problem]:
        problem = self._attempt.problem
        return [ideal_problem(problem, b, self._outputs(b)) for b in boxes(problem.region, grid)]

    def _misfit(self, box: Box) -> str:
        """Which block may be fed outside its own box, if any."""
        try:
            self._outputs(box)
        except Inapplicable:
            raise
        except Rejected as error:
            return str(error)
        return ""

    def _refined(self, grid: Grid) -> Grid:
        """Halves each box that has a misfit. Ranges overshoot where a value is used twice, as in
        a recurrence, and do so less on a smaller box."""
        cuts, first = list(map(set, grid)), ""
        pending = [(box, 0) for box in boxes(self._attempt.problem.region, grid)]
        while pending:
            box, halvings = pending.pop()
            if not (misfit := self._misfit(box)):
                continue
            first = first or misfit
            axis = max(range(len(box)), key=lambda axis: box[axis].high - box[axis].low)
            low, high = box[axis]
            cuts[axis].add(middle := (low + high) / 2)
            if (
                halvings == _MOST_HALVINGS
                or prod(len(each) + 1 for each in cuts) > MOST_BOXES
                or any(self._misfit(tuple(Interval(x, x) for x in end)) for end in zip(*box))
            ):
                raise Rejected(f"{first}; declare it on a larger box, or clip what it is fed")
            for half in (Interval(low, middle), Interval(middle, high)):
                pending.append(((*box[:axis], half, *box[axis + 1 :]), halvings + 1))
        return list(map(sorted, cuts))

    def compose(self) -> None:
        attempt, grid = self._attempt, self._kinks()
        try:
            self._ideal_problems(grid)
        except Rejected:  # a block may leave the next one's box, unless its range is proved too
            self._with_ranges, self._lemmas = True, {}
            if (finer := self._refined(grid)) != grid:
                self._ideal_problems(grid := finer)
        # Once more, now that every lemma is known, to see just what the kernel will.
        goal = Goal(digits=min(attempt.goal.digits, 3))
        ideal = [upper_steps(settled(attempt, each, goal)) for each in self._ideal_problems(grid)]
        attempt.ledger.apply(
            {
                "rule": "blocks",
                "wiring": write_wiring(self._wiring),
                "lemmas": [document for document, _ in self._lemmas.values()],
                "grid": [list(map(str, cuts)) for cuts in grid],
                "ideal": ideal,
            }
        )

    def _kinks(self) -> Grid:
        """For each input, where a unit that reads it alone switches."""
        grid: list[set[mpq]] = [set() for _ in range(self._attempt.problem.network.inputs)]
        for block, (argument, *_) in self._wiring.uses:
            wires = argument.keys() - {0}
            if block is None and len(wires) == 1 and (wire := wires.pop()) <= len(grid):
                grid[wire - 1].add(-argument.get(0, ZERO) / argument[wire])
        return list(map(sorted, grid))


def _by_blocks(attempt: Attempt, origin: Assembled) -> None:
    if not attempt.problem.network.is_rational:
        raise Inapplicable("a weight is irrational, and a composed proof needs rational ones")
    _Composer(attempt, origin.blueprint()).compose()


def _by_smoothing(attempt: Attempt, origin: Smoothed) -> None:
    goal = Goal(digits=min(attempt.goal.digits, 3))
    good, slopes = (settled(attempt, p, goal) for p in lemma_problems(attempt.problem, *origin))
    inner = {
        "network": write_network(origin.inner),
        "cells": origin.cells,
        "delta": str(origin.delta),
    }
    attempt.ledger.apply(
        {"rule": "median", **inner, "good": upper_steps(good), "slopes": upper_steps(slopes)}
    )


def find_by_composition(attempt: Attempt) -> None:
    origin = attempt.problem.network.origin
    if not isinstance(origin, Assembled | Smoothed):
        return
    try:
        if isinstance(origin, Assembled):
            _by_blocks(attempt, origin)
        else:
            _by_smoothing(attempt, origin)
    except RecursionError:
        raise Inapplicable("the blocks are nested too deeply") from None
    offer_samples(attempt, 1 if attempt.decided else 8)
