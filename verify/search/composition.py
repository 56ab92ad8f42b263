"""Plans composed proofs, for networks that remember how they were built."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.compose.median import lemma_problems
from verify.kernel.compose.wiring import Wiring
from verify.kernel.errors import Inapplicable
from verify.kernel.network import Net
from verify.kernel.network_file import write_network
from verify.kernel.summaries.blocks import Block
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import settled, upper_steps
from verify.search.sampling import offer_samples


class Blueprint(NamedTuple):
    wiring: Wiring
    blocks: Mapping[int, tuple[Block, ...]]  # of each marked part, one for each output


class Assembled(ABC):
    """A `Net.origin` that can say which blocks the network is made of."""

    @abstractmethod
    def blueprint(self) -> Blueprint: ...


class Smoothed(NamedTuple):
    """A `Net.origin`."""

    inner: Net
    cells: int
    delta: mpq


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
            from verify.search.summaries.marked import plan

            plan(attempt, origin.blueprint())
        elif attempt.problem.is_extremum:
            _by_smoothing(attempt, origin)
    except RecursionError:
        raise Inapplicable("the blocks are nested too deeply") from None
    if attempt.problem.is_extremum:
        offer_samples(attempt, 1 if attempt.decided else 8)
