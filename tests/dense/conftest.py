import pytest

from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.verdict import Goal, decide
from verify.search.attempt import Attempt
from verify.search.dense import find_by_branching
from verify.search.options import Options


@pytest.fixture(scope="session")
def settle():
    """Runs one engine alone on a quantity, and replays the certificate that it gives."""

    def run(quantity, relation="<=", bound=None, *, engine=find_by_branching, sharpen=True):
        goal = Goal(relation, bound)
        attempt = Attempt(quantity.problem, goal, Options.within(60, sharpen=sharpen))
        engine(attempt)
        verdict = decide(attempt.ledger, goal)
        if (certificate := write_certificate(verdict)) is not None:
            replayed = check_certificate(certificate)
            assert (replayed.lower, replayed.upper) == (verdict.lower, verdict.upper)
        return verdict

    return run
