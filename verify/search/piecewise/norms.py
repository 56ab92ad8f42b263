"""Plans the exact rules for integrals, slopes and kinks."""

from contextlib import suppress
from itertools import count

from verify.kernel.balls import INFINITY
from verify.kernel.fields import Json
from verify.kernel.norms import Norm
from verify.kernel.piecewise.integrals import SignUnknown
from verify.kernel.piecewise.merger import CellMerger, GuardsFailed
from verify.kernel.piecewise.merging import TooManyCells
from verify.search.attempt import Attempt
from verify.search.piecewise.folding import BUDGETS, REPAIRS, digits_to_try
from verify.search.piecewise.signs import Samples, Signs


def _rule(norm: Norm) -> str:
    if norm.p != INFINITY:
        return "integral"
    return "slopes" if norm.orders else "kinks"


def _apply(attempt: Attempt, step: Json, signs: Signs) -> Signs:
    """Apply `step` with as many of `signs` as the kernel confirms, and return those."""
    for repair in count(1):
        try:
            attempt.ledger.apply(step | signs.fields())
            break
        except GuardsFailed as failure:
            signs = signs.repaired(failure.units) if repair < REPAIRS else Signs({})
        except SignUnknown:
            step = {**step, "equal": True}
    return signs


def _settle(attempt: Attempt, signs: Signs, **budget: int) -> None:
    for digits in digits_to_try(attempt):
        for output in range(attempt.problem.outputs):
            step = {"rule": _rule(attempt.problem.measure), "output": output, "digits": digits}
            signs = _apply(attempt, step | budget, signs)


def find_norm(attempt: Attempt) -> None:
    merger = attempt.ledger.shared(CellMerger)
    samples = Samples(merger.graph, attempt.problem.region)
    with suppress(TooManyCells):
        _settle(attempt, samples.guess(bold=False), cells=BUDGETS[-1])
        return
    _settle(attempt, samples.guess(bold=True))


def find_essential_extremum(attempt: Attempt) -> None:
    for digits in digits_to_try(attempt):
        for side in attempt.problem.sides:
            attempt.ledger.apply(
                {"rule": "pieces", **side._asdict(), "digits": digits, "lower": True}
            )
