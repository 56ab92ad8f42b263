"""Folds a deep network whose weights, target or domain hold irrational constants."""

from dataclasses import replace
from typing import cast

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import Real
from verify.kernel.ledger import Point
from verify.kernel.nearby import MOST_BITS, enclose_gaps, nearby_problem
from verify.kernel.reals import enclose_at
from verify.kernel.region import Part
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.piecewise.folding import SHALLOW, find_by_folding

_BITS_PER_LAYER = 6  # a tooth multiplies the bound on the rounding by 6, and divides the error by 4
_ROUNDS = 3
_Ends = tuple[Real, Real]


def _moved_into(part: Part, point: Point, bits: int) -> Point:
    """The rounded domain is a little larger, so its witness may lie just outside."""
    moved: list[Real] = []
    for x, (low, high) in zip(
        cast("tuple[mpq, ...]", point), cast("tuple[_Ends, ...]", part.spans)
    ):
        least, most = cast("tuple[mpq, mpq]", (enclose_at(low, bits)[1], enclose_at(high, bits)[0]))
        moved.append(low if least > most else min(max(x, least), most))
    return tuple(moved)


def find_by_rounding(attempt: Attempt) -> None:
    problem, ledger = attempt.problem, attempt.ledger
    if (depth := problem.network.depth) <= SHALLOW:
        raise Inapplicable("")  # Taylor models split at each of the few kinks
    if any(end is None for part in problem.region.parts for span in part.spans for end in span):
        raise Inapplicable("")  # whatever is irrational has been named by the exact fold
    bits = 4 * attempt.goal.digits + _BITS_PER_LAYER * depth + 32
    for _ in range(_ROUNDS):
        bits = min(bits, MOST_BITS)
        if (nearby := nearby_problem(problem, bits)) == problem:
            raise Inapplicable("")
        enclose_gaps(problem, nearby, bits)  # declines before any fold is spent
        options = replace(attempt.options, deadline=attempt.deadline, sharpen=True)
        goal = Goal(digits=attempt.goal.digits + 1)
        inner = Attempt(nearby, goal, options, ledger.lemma(nearby, []), attempt)
        find_by_folding(inner)
        steps = [entry.step for entry in inner.ledger.entries if entry.finding.uppers]
        ledger.apply({"rule": "nearby", "bits": bits, "lemma": steps})
        if (witness := inner.ledger.witness) is not None:
            for part in problem.region.parts:
                attempt.offer(_moved_into(part, witness, bits), 2 * bits)
        if attempt.decided:
            return
        bits *= 3
