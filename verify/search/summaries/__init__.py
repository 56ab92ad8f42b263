"""Plans proofs by summaries: find the parts, prove each once, and follow their errors."""

from verify.kernel.errors import Inapplicable
from verify.kernel.functions import INFINITY
from verify.kernel.graph import residuals_of
from verify.search.attempt import Attempt
from verify.search.piecewise.folding import find_if_it_folds
from verify.search.summaries.forest import Survey

_FOLDED_AT_ONCE = 4  # chains side by side; their cells multiply
_FEW_INPUTS = 3  # in which chains share their inputs, and may fold together


def _survey(attempt: Attempt) -> Survey:
    if attempt.problem.measure.orders not in ((0,), (1,), (0, 1)):
        raise Inapplicable("")
    graph, forms = attempt.ledger.shared(residuals_of)
    return Survey(graph, forms)


def _is_beyond_folding(attempt: Attempt, survey: Survey) -> bool:
    count, in_a_row = survey.long_chains
    return in_a_row > 1 or count > _FOLDED_AT_ONCE


def find_if_nested(attempt: Attempt) -> None:
    """Summaries bound from above, so they go first just when that is asked for."""
    if attempt.within_bound(-INFINITY) and _is_beyond_folding(attempt, survey := _survey(attempt)):
        from verify.search.summaries.planning import plan

        problem, (_, in_a_row) = attempt.problem, survey.long_chains
        if problem.is_extremum and in_a_row == 1 and problem.network.inputs <= _FEW_INPUTS:
            find_if_it_folds(attempt)
        if not attempt.decided:
            plan(attempt, survey)


def find_by_summaries(attempt: Attempt) -> None:
    survey = _survey(attempt)
    has_tried = attempt.within_bound(-INFINITY) and _is_beyond_folding(attempt, survey)
    if has_tried or not survey.long_chains[0]:
        raise Inapplicable("")
    from verify.search.summaries.planning import plan

    plan(attempt, survey)
