"""What the piecewise rules ask of a step and of its problem."""

import pytest
from piecewise.by_hand import found, ledger_for
from sample_networks import UNIT

from verify import l1_error, linear_pieces, lipschitz, max_error
from verify.kernel.errors import Inapplicable, InputError

RULES = [
    ("fold", max_error, {"sign": 1}),
    ("pieces", max_error, {"sign": 1}),
    ("integral", l1_error, {}),
    ("slopes", lipschitz, {}),
    ("kinks", linear_pieces, {}),
]


@pytest.mark.parametrize(("rule", "measure", "more"), RULES)
def test_an_unknown_field_is_an_error(rule, measure, more):
    with pytest.raises(InputError, match=f"{rule}: unknown field .hint"):
        found(ledger_for(measure, "x", UNIT), rule, hint=1, **more)


@pytest.mark.parametrize(("rule", "measure", "more"), RULES)
def test_a_rule_declines_the_norms_of_the_others(rule, measure, more):
    for other in {each for _, each, _ in RULES} - {measure}:
        with pytest.raises(Inapplicable, match="does not bound the norm"):
            found(ledger_for(other, "x", UNIT), rule, **more)
