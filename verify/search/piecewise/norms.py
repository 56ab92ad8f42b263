"""Plans the exact rules for integrals, slopes and kinks."""

from contextlib import suppress
from itertools import count

from verify.kernel.fields import Json
from verify.kernel.piecewise.integrals import SignUnknown
from verify.kernel.piecewise.merger import CellMerger, GuardsFailed
from verify.kernel.piecewise.merging import TooManyCells
from verify.search.attempt import Attempt
from verify.search.piecewise.folding import BUDGETS, REPAIRS, digits_to_try
from verify.search.piecewise.signs import Samples, Signs

_RULES = {
    "l1": "integral",
    "l2": "integral",
    "lipschitz": "slopes",
    "partial": "slopes",
    "w1inf": "slopes",
    "variation": "kinks",
    "pieces": "kinks",
}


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
            step = {"rule": _RULES[attempt.problem.norm], "output": output, "digits": digits}
            signs = _apply(attempt, step | budget, signs)


def find_norm(attempt: Attempt) -> None:
    merger = attempt.ledger.shared(CellMerger)
    samples = Samples(merger.graph, attempt.problem.region)
    with suppress(TooManyCells):
        _settle(attempt, samples.guess(bold=False), cells=BUDGETS[-1])
        return
    _settle(attempt, samples.guess(bold=True))
