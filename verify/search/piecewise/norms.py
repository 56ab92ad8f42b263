"""Plans the exact rules for integrals, slopes and kinks."""

from contextlib import suppress

from verify.kernel.fields import Json
from verify.kernel.piecewise.fold import TooManyCells
from verify.kernel.piecewise.integrals import SignUnknown
from verify.kernel.piecewise.peel import Folder, GuardsFailed, write_assumptions
from verify.search.attempt import Attempt
from verify.search.piecewise.folding import BUDGETS, REPAIRS, digits_to_try
from verify.search.piecewise.signs import Samples

_RULES = {
    "l1": "integral",
    "l2": "integral",
    "lipschitz": "slopes",
    "partial": "slopes",
    "w1inf": "slopes",
    "variation": "kinks",
    "pieces": "kinks",
}


def _apply(attempt: Attempt, step: Json, assumed: dict[int, bool]) -> None:
    """Apply `step`, withdrawing from `assumed` what the guards do not confirm."""
    repairs = 0
    while True:
        try:
            attempt.ledger.apply(step | (write_assumptions(assumed) if assumed else {}))
            return
        except GuardsFailed as failure:
            repairs += 1
            for unit in failure.units if repairs < REPAIRS else list(assumed):
                del assumed[unit]
        except SignUnknown:
            step = {**step, "equal": True}


def _settle(attempt: Attempt, assumed: dict[int, bool], **budget: int) -> None:
    for digits in digits_to_try(attempt):
        for output in range(attempt.problem.outputs):
            step = {"rule": _RULES[attempt.problem.norm], "output": output, "digits": digits}
            _apply(attempt, step | budget, assumed)


def find_norm(attempt: Attempt) -> None:
    folder = attempt.ledger.shared(Folder)
    samples = Samples(folder.circuit, attempt.problem.region)
    with suppress(TooManyCells):
        _settle(attempt, samples.guess(bold=False), cells=BUDGETS[-1])
        return
    _settle(attempt, samples.guess(bold=True))
