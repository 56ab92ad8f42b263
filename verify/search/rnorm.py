"""The R-norm: by merging units where the residual is shallow, else by variation on a line."""

from dataclasses import replace

from verify.kernel.errors import Inapplicable
from verify.kernel.shallow.rnorm import as_variation
from verify.search.attempt import Attempt
from verify.search.solve import solve


def find_rnorm(attempt: Attempt) -> None:
    try:
        attempt.ledger.apply({"rule": "rnorm", "digits": attempt.goal.digits})
    except Inapplicable:
        if attempt.problem.network.inputs > 1:
            raise
        _find_variation(attempt)


def _find_variation(attempt: Attempt) -> None:
    options = replace(attempt.options, deadline=attempt.deadline)
    verdict = solve(as_variation(attempt.problem), attempt.goal, options)
    if verdict.steps:
        attempt.ledger.apply({"rule": "rnorm", "variation": list(verdict.steps)})
    if verdict.reason:
        raise Inapplicable(verdict.reason)
