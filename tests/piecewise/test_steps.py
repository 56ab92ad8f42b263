"""What the piecewise rules ask of a step and of its problem."""

from dataclasses import replace

import pytest
from gmpy2 import mpq
from piecewise.by_hand import found, ledger_for, step, units_of
from sample_networks import SQUARE, UNIT

from verify import l1_error, l2_error, linear_pieces, lipschitz, max_error, sup_error
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.ledger import Ledger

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


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ("output", [0], [-1, 1]),
        ("sign", [1, -1], [2, -2]),
        ("digits", [1, 4000], [0, 4001]),
        ("cells", [1, 10**9], [0, 10**9 + 1]),
        ("apart", [[0], [10**9], [2] * 16], [[-1], [10**9 + 1]]),
        ("active", [[2]], [[-1], [3]]),
    ],
)
def test_each_field_has_its_range(field, good, bad):
    def apply(value):
        ledger = ledger_for(sup_error, "relu(x)", UNIT)
        return ledger.apply(step("fold", **{"sign": 1, field: value}))

    assert all(max(apply(value).uppers.values()) <= 1 for value in good)
    for value in bad:
        with pytest.raises(InputError, match=f"{field}: expected a whole number"):
            apply(value)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"sign": -1}, "no side of sign -1"),
        ({"sign": 0}, "no side of sign 0"),
        ({"sign": 1, "apart": [2] * 17}, "more than 16"),
        ({"sign": 1, "active": [0]}, "not a ReLU unit"),
        ({"sign": 1, "peel": {"unit": 0, "cases": [None, None]}}, "not a ReLU unit"),
    ],
)
def test_what_the_problem_lacks_is_rejected(more, message):
    with pytest.raises(Rejected, match=message):
        found(ledger_for(max_error, "relu(x)", UNIT), "fold", **more)


@pytest.mark.parametrize(("rule", "measure", "more"), RULES)
def test_an_empty_domain_is_an_error_even_for_a_constant(rule, measure, more):
    problem = ledger_for(measure, "1", UNIT).problem
    (part,) = problem.region.parts
    region = replace(problem.region, parts=(part._replace(cuts=((mpq(-2), mpq(1)),)),))
    with pytest.raises(InputError, match="empty"):
        found(Ledger(replace(problem, region=region)), rule, **more)


@pytest.mark.parametrize(
    ("rule", "measure", "more"), [each for each in RULES if each[0] != "pieces"]
)
def test_a_wrong_assumption_is_rejected_by_every_rule(rule, measure, more):
    ledger = ledger_for(measure, "relu(x - 1/2)", UNIT)
    with pytest.raises(Rejected, match="node 2 is not shown"):
        found(ledger, rule, active=units_of(ledger), **more)


@pytest.mark.parametrize(("rule", "measure"), [("slopes", lipschitz), ("integral", l2_error)])
@pytest.mark.parametrize("formula", ["x + 2^600000*y", "2^600000*relu(2^600000*x + y)"])
def test_a_root_of_too_long_a_number_is_declined(rule, measure, formula):
    with pytest.raises(Inapplicable, match="too long"):
        found(ledger_for(measure, formula, SQUARE), rule)
