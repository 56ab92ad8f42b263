"""Pauses the engine in turn now and then, for others that may settle the goal at once.

Those are the hunt for a witness and the engines that are still waiting. They work on ledgers of
their own, so unless they decide the goal, the proof is the same as without them.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar, cast

from verify.kernel.balls import INFINITY
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.graph import Residuals, residuals_of
from verify.kernel.ledger import Ledger
from verify.search.attempt import Attempt
from verify.search.dense.shape import is_fully_connected, is_piecewise_linear
from verify.search.engines import DEFINING, Engine, Kind
from verify.search.sampling import offer_samples
from verify.search.supervision import supervised

if TYPE_CHECKING:
    from verify.search.refuting.hunt import Hunt

T = TypeVar("T")

# All in seconds of processor time, so that load has no say. A proof that folds takes under a
# millisecond a layer, more as its numbers grow, and is never paused. A lemma's bound is seldom
# false, and its owner hunts.
PATIENCE = 0.2
_PER_LAYER, _MOST_FOR_LAYERS, _FOR_A_LEMMA = 0.001, 6.0, 1.0
_DOUBLING_DEPTH = 2500
_FOR_MOMENTS = 6  # times as long a layer, where cells carry integrals
_FOR_THE_VALUE = 0.3  # once a witness is in hand
_FIRST_LOOK, _LEAST_LOOK = 1.5, 0.2
_FOR_POLES = 3.0  # a pole is an error in the claim, which a witness should not hide
_FOR_A_BOX = 6.0  # on the clock, and its lemma gets half
_LAST_ROUNDS = 100


def _soon() -> float:
    return time.monotonic() + _FOR_A_BOX


class _Aside(Ledger):
    """Reads the graph of `main`, which nothing adds to. `main` checks again what it is handed."""

    def __init__(self, main: Ledger) -> None:
        super().__init__(main.problem)
        self._main = main

    def shared(self, build: Callable[[Ledger], T]) -> T:
        if build is residuals_of:
            return cast(T, super().shared(self._borrowed))
        return super().shared(build)

    def _borrowed(self, _: Ledger) -> Residuals:
        graph, forms = self._main.shared(residuals_of)
        (graph := copy(graph)).tick = lambda: self.tick()
        return Residuals(graph, forms)


class Sidelines:
    """`waiting` is the live list of the engines that have not had their turn."""

    def __init__(self, attempt: Attempt, waiting: Sequence[Engine]) -> None:
        self._attempt, self._waiting = attempt, waiting
        self._asides: list[Attempt] = []
        self._hunter: Attempt | None = None
        self._hunt: Hunt | None = None
        self._rounds: Iterator[None] = iter(())
        self._hunted = 0.0
        self._looks: dict[Engine, float] = {}  # the longest that each has had

    def pauses(self) -> Iterator[float]:
        """Yields how long the engines are to work before each. Ends the search when it can."""
        attempt = self._attempt
        depth = attempt.problem.network.depth
        pace = _PER_LAYER * (1 if attempt.problem.measure.p == INFINITY else _FOR_MOMENTS)
        layers = min(pace * depth * (1 + depth / _DOUBLING_DEPTH), _MOST_FOR_LAYERS)
        yield PATIENCE + layers + _FOR_A_LEMMA * attempt.is_lemma
        while attempt.doing == DEFINING and attempt.worked < _FOR_POLES:
            yield PATIENCE
        first_look = _FIRST_LOOK * (2 if attempt.is_lemma else 1)
        while time.monotonic() < attempt.options.deadline:
            worked = attempt.worked
            if attempt.goal.bound is not None and not attempt.decided:
                share = worked / 20 if attempt.is_lemma else min(worked / 3, 0.5 + worked / 20)
                self._guarded(partial(self._hunt_until, share))
            if not (self.has_decided or attempt.decided) and worked >= first_look:
                self._look_ahead(worked)
            if self.has_decided:
                if attempt.options.sharpen and worked < _FIRST_LOOK:
                    yield _FOR_THE_VALUE
                attempt.deadline = min(attempt.deadline, time.monotonic())
                return
            yield worked

    @property
    def has_decided(self) -> bool:
        return any(aside.decided for aside in self._asides)

    def _aside(self) -> Attempt:
        attempt = self._attempt
        options = replace(attempt.options, deadline=attempt.deadline, sharpen=False)
        return Attempt(attempt.problem, attempt.goal, options, _Aside(attempt.ledger))

    def _guarded(self, work: Callable[[], object]) -> None:
        # Bad input is for the engine in turn to report, in its own time.
        with suppress(InputError, OutOfTime):
            supervised(work, lambda: self._attempt.deadline, lambda _: None)

    def _hunt_until(self, seconds: float, rounds: int | None = None) -> None:
        """`seconds` counts all of the hunt so far."""
        attempt = self._attempt
        if self._hunter is None:
            self._asides.append(hunter := self._aside())
            self._hunter, self._rounds = hunter, self._rounds_of(hunter)
        self._hunter.deadline, start = attempt.deadline, time.process_time() - self._hunted
        for _ in islice(self._rounds, rounds if self._hunted < seconds else 0):
            self._hunted = time.process_time() - start
            if self._hunted >= seconds or attempt.is_late:
                return

    def _rounds_of(self, hunter: Attempt) -> Iterator[None]:
        problem, norm = hunter.problem, hunter.problem.measure
        # Branch and bound has a better hunt of its own, on matrices.
        if problem.is_extremum and not (
            is_piecewise_linear(problem.network) and is_fully_connected(problem.network)
        ):
            from verify.search.refuting.hunt import Hunt

            self._hunt = Hunt(hunter, self._attempt.ledger.shared(residuals_of))
            yield from self._hunt.rounds()
        elif hunter.goal.bound is not None and not (
            problem.region.strips or self._attempt.is_lemma
        ):
            from verify.search.refuting.norms import mass_rounds, slope_rounds

            if norm.p == INFINITY and 1 in norm.orders:
                yield from slope_rounds(hunter)
            elif norm.p != INFINITY and norm.orders == (0,):
                hunter.deadline = min(hunter.deadline, _soon())
                yield from mass_rounds(hunter)

    def _look_ahead(self, worked: float) -> None:
        """A small share of the time so far; at the last pause, a good share of what is left."""
        left = self._attempt.deadline - time.monotonic()
        share = left / 3 if left < worked else worked / 8
        engines = [engine for engine in self._waiting if self._looks.get(engine, 0) < INFINITY]
        seconds = max(share / max(len(engines), 1), _LEAST_LOOK)
        for engine in engines:
            if seconds > 2 * self._looks.get(engine, 0) and not self.has_decided:
                self._guarded(partial(self._look, engine, seconds))

    def _look(self, engine: Engine, seconds: float) -> None:
        def cut_off() -> Iterator[float]:
            yield seconds
            aside.deadline = time.monotonic()

        self._looks[engine] = INFINITY
        (aside := self._aside()).pause_for(cut_off())
        if (setback := engine.run(aside)) is not None and setback.kind == Kind.LIMIT:
            self._looks[engine] = seconds
        aside.ledger.forget()
        if aside.ledger.entries:
            self._asides.append(aside)

    def hand_in(self) -> None:
        """Gives the attempt what was found: all that decides the goal, or else the best ends."""
        ledgers = [aside.ledger for aside in self._asides if aside.decided][:1]
        for ledger in ledgers or sorted(
            (a.ledger for a in self._asides), key=lambda each: each.upper
        ):
            for step, found in ledger.entries:
                mine = self._attempt.ledger
                better = any(upper < mine.uppers[side] for side, upper in found.uppers.items())
                if better or found.lower > mine.lower or found.exact is not None:
                    with suppress(Rejected):  # lemmas may be nested too deeply here
                        mine.apply(step)

    def last_hunt(self) -> None:
        """For the best lower end, if not for a verdict."""
        attempt = self._attempt
        if not attempt.is_lemma:
            rounds = 3 if attempt.goal.bound is None else _LAST_ROUNDS
            self._hunt_until(self._hunted + (attempt.deadline - time.monotonic()) / 2, rounds)
        if self._hunt is not None:
            self._hunt.offer_best()
            self.hand_in()
        if attempt.ledger.witness is None:
            offer_samples(attempt, 2)
