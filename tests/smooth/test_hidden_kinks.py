"""A root can hide a kink: sqrt(u^2) is |u|, whose second derivative is no function."""

import pytest
from campaign_kinds.parts import Unit, box, claim_of, domain_of, written

from verify.kernel.certificate import read_problem
from verify.kernel.cutting.partials import partials_of
from verify.kernel.definedness import is_plainly_defined
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import read_network
from verify.kernel.smooth.ridge import lemmas_of

SQUARE = domain_of(box((0, 1), (0, 1)))
CASES = [
    ("sqrt((x - y)^2)", "w1,2", True),
    ("sqrt((x - y)^2)", "w2,2", False),
    ("sqrt((x - y)^2)", "w2,inf", False),
    ("((x - y)^2)^(3/2)", "w4,1", False),
    ("(x + y)^(3/2)", "w2,1", True),
]


def ledger_of(formula, norm):
    zero = read_network(written([[Unit([0, 0], activation="identity")]]))
    return Ledger(read_problem(zero, claim_of(formula, SQUARE, norm)))


@pytest.mark.parametrize(("formula", "norm", "exists"), CASES)
def test_a_ridge_needs_values_of_the_lower_derivatives(formula, norm, exists):
    assert is_plainly_defined(Ledger(lemmas_of(ledger_of(formula, norm)).defined)) == exists


@pytest.mark.parametrize(("formula", "norm", "exists"), CASES)
def test_partials_need_values_of_the_lower_derivatives(formula, norm, exists):
    ledger = ledger_of(formula, norm)
    if exists:
        assert partials_of(ledger, 0)
    else:
        with pytest.raises(Inapplicable, match="not seen to be defined"):
            partials_of(ledger, 0)
