"""Plans proofs by summaries: find the parts, prove each once, and follow their errors."""

from verify.kernel.errors import Inapplicable
from verify.kernel.functions import INFINITY
from verify.kernel.graph import residuals_of
from verify.search.attempt import Attempt
from verify.search.summaries.forest import Survey

_FOLDED_AT_ONCE = 4  # chains side by side; their cells multiply


def _survey(attempt: Attempt) -> Survey:
    if attempt.problem.measure.orders not in ((0,), (1,), (0, 1)):
        raise Inapplicable("")
    graph, forms = attempt.ledger.shared(residuals_of)
    return Survey(graph, forms)


def _is_beyond_folding(attempt: Attempt, survey: Survey) -> bool:
    count, in_a_row = survey.long_chains
    return in_a_row > 1 or count > (_FOLDED_AT_ONCE if attempt.problem.is_extremum else 1)


def find_if_nested(attempt: Attempt) -> None:
    """Summaries bound from above, so they go first just when that is asked for."""
    if attempt.within_bound(-INFINITY) and _is_beyond_folding(attempt, survey := _survey(attempt)):
        from verify.search.summaries.planning import plan

        plan(attempt, survey)


def find_by_summaries(attempt: Attempt) -> None:
    survey = _survey(attempt)
    has_tried = attempt.within_bound(-INFINITY) and _is_beyond_folding(attempt, survey)
    if has_tried or not survey.long_chains[0]:
        raise Inapplicable("")
    from verify.search.summaries.planning import plan

    plan(attempt, survey)
