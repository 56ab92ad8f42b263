"""Units that no point has switched yet. What a network hides, it hides behind one of those.

A chain of them sleeps behind its first unit, whose argument does vary. Driving that argument as far
as it goes across the kink wakes the chain, or at least its next unit, which is then driven in turn.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from gmpy2 import mpq

from verify.search.refuting.batches import Array, Batches
from verify.search.refuting.climbing import Climb
from verify.search.refuting.moves import Moves, Place

_LONE = 6  # a unit with a chain behind it gets this many turns for one of any other's
_NEWTON_STEPS = 8


class Sleepers:
    def __init__(self, batches: Batches, moves: Moves) -> None:
        self._batches, self._moves = batches, moves
        count = len(batches.units)
        # For each sign and unit: the largest sign * argument so far, and where.
        self._peaks = {sign: np.full(count, -np.inf, object) for sign in (1, -1)}
        self._places = {sign: np.empty(count, object) for sign in (1, -1)}
        self._climbs: dict[int, Climb] = {}
        self._turns: Counter[int] = Counter()

    def note(self, places: Sequence[Place], values: Array) -> None:
        if not (places and self._batches.units):
            return
        arguments = self._batches.arguments(values)[: len(self._batches.units)]
        for sign, peaks in self._peaks.items():
            columns = (np.argmax if sign > 0 else np.argmin)(arguments, axis=1)
            with self._batches.rounding():
                found = sign * arguments[np.arange(len(columns)), columns]
            for row in np.flatnonzero(found > peaks):
                peaks[row], self._places[sign][row] = found[row], places[columns[row]]

    def _next(self) -> int | None:
        """The position among the units of the one whose turn it is."""
        graph, units, peaks = self._batches.graph, self._batches.units, self._peaks
        rows = np.flatnonzero((peaks[1] <= 0) | (peaks[-1] <= 0))
        with self._batches.rounding():
            asleep = {units[row] for row in rows if peaks[1][row] == -peaks[-1][row]}
        reads: dict[int, set[int]] = {}
        for unit in asleep:
            (argument,) = graph.operands[unit]
            reads[unit] = {argument, *(() if argument in asleep else graph.operands[argument])}
        leading = set().union(*reads.values())
        return min(
            (int(row) for row in rows if asleep.isdisjoint(reads.get(units[row], ()))),
            key=lambda row: (self._turns[row] + 1) * (1 if units[row] in leading else _LONE),
            default=None,
        )

    def wake_one(self) -> list[Place]:
        """Points at which one of the units is switched, if this turn finds any."""
        if (row := self._next()) is None:
            return []
        self._turns[row] += 1
        graph, sign = self._batches.graph, 1 if self._peaks[1][row] <= 0 else -1
        unit: Any = graph.nodes[self._batches.units[row]]
        if row not in self._climbs:
            objective = Batches(graph, [{unit.argument: mpq(sign)}], self._batches.bits)
            self._climbs[row] = Climb(objective, self._moves)
        climb = self._climbs[row]
        climb.judge(climb.fine, [self._places[sign][row]])
        climb.wander()
        for _ in range(_NEWTON_STEPS):
            if not climb.best:
                break
            before = climb.best[0][0]
            climb.to_kinks(climb.best[0][1])
            if climb.best[0][0] <= before:
                break
        return [place for score, place in climb.best[:3] if score >= sign * unit.threshold]
