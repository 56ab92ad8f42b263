"""What observations and drift prove about a float run, one piece of evidence at a time."""

import math

import pytest
from gmpy2 import mpq
from sample_networks import UNIT, of_x

from verify import (
    Box,
    InputError,
    Network,
    l1_error,
    layer,
    max_error,
    min_error,
    prove,
    sup_error,
)
from verify.kernel.balls import BALLS
from verify.kernel.errors import Contradiction, Rejected
from verify.kernel.floats.drift import IEEE, LIBRARY
from verify.kernel.floats.rounding import float_format
from verify.kernel.floats.run import RunLedger
from verify.kernel.verdict import Goal

TRIPLE = of_x(lambda x: 3 * x)
HALF = mpq(1, 2)


def ledger_of(quantity, dtype="float16"):
    return RunLedger(quantity.problem, float_format(dtype), lambda: None)


def test_only_extrema_have_a_float_run():
    with pytest.raises(InputError, match="sup, max and min, not l1"):
        ledger_of(l1_error(TRIPLE, on=UNIT))


@pytest.mark.parametrize(("measure", "lower"), [(max_error, -1), (min_error, 1), (sup_error, 1)])
def test_an_observation_bounds_the_worst_side_from_below(measure, lower):
    ledger = ledger_of(measure(TRIPLE, TRIPLE, on=Box(x=(0, 1000))))
    ledger.observe((mpq(683),))  # 2049 is rounded to 2048
    assert (ledger.lower, ledger.upper, ledger.witness) == (lower, math.inf, (683,))


def test_an_irrational_error_is_rounded_down_at_twice_the_precision():
    ledger = ledger_of(sup_error(TRIPLE, "sqrt(x)", on=UNIT), 200)
    ledger.observe((HALF,))
    assert HALF < (3 * HALF - ledger.lower) ** 2 < HALF + mpq(1, 2**400)


@pytest.mark.parametrize(("point", "reason"), [("1/3", "no number of float16"), (2, "outside")])
def test_an_input_must_be_a_float_of_the_domain(point, reason):
    with pytest.raises(Rejected, match=reason):
        ledger_of(sup_error(TRIPLE, on=UNIT)).observe((mpq(point),))


def test_what_speaks_of_other_weights_or_of_exact_arithmetic_is_no_evidence():
    quantity = sup_error(of_x(lambda x: x / 3), on=UNIT)
    with pytest.raises(Rejected, match="exact arithmetic"):
        ledger_of(quantity).apply({"rule": "intervals"})
    with pytest.raises(Contradiction, match="not about the rounded network"):
        ledger_of(quantity).add_drift_to(prove(quantity))


def test_one_library_activation_is_enough_to_list_the_assumption():
    quantity = sup_error(Network.from_layers([layer([[1]], None, "tanh"), layer([[1]])]), on=UNIT)
    ledger = ledger_of(quantity)
    ledger.bound_drift(0, correlated=False)
    ledger.add_drift_to(prove(quantity <= 2))
    assert LIBRARY in ledger.trusts


def test_the_first_overflow_is_the_reason():
    network = Network.from_layers([layer([[4]]), layer([[4]])])
    ledger = ledger_of(sup_error(network, on=Box(x=(0, 2**15))))
    for x in (2**13, 2**15):
        ledger.observe((mpq(x),))
    verdict = ledger.verdict(Goal("<=", mpq(10**9)), "run")
    assert (verdict.status, verdict.witness) == ("refuted", (2**13,))
    assert verdict.reason == "layers[1]: a number overflows float16"


def test_a_weight_that_overflows_leaves_nothing_to_run():
    quantity = sup_error(of_x(lambda x: 10**6 * x), on=UNIT)
    ledger = ledger_of(quantity)
    assert ledger.verdict(Goal(">=", mpq(10**9)), "run").status == "proved"
    ledger.bound_drift(0, correlated=False)
    assert ledger.drift == math.inf
    with pytest.raises(Rejected, match="no number of float16"):
        ledger.observe((HALF,))
    with pytest.raises(Contradiction, match="not about the rounded network"):
        ledger.add_drift_to(prove(quantity))


@pytest.mark.parametrize(("output", "is_exact"), [(None, False), (0, True), (1, False)])
def test_the_drift_is_that_of_the_worst_chosen_output(output, is_exact):
    network = Network.from_layers([layer([[1], [3]], None, "identity")])
    ledger = ledger_of(sup_error(network, on=UNIT, output=output))
    ledger.bound_drift(0, correlated=False)
    assert (ledger.drift == 0) == is_exact and ledger.drift < mpq(1, 100)


@pytest.mark.parametrize(("measure", "sign"), [(max_error, 1), (min_error, -1)])
def test_the_drift_is_added_to_the_far_end_of_an_enclosure(measure, sign):
    quantity = measure(TRIPLE, "sqrt(2)", on=UNIT)
    ledger, exact = ledger_of(quantity), prove(quantity)
    assert exact.lower < exact.upper
    ledger.add_drift_to(exact)
    assert ledger.upper == math.inf
    ledger.bound_drift(0, correlated=False)
    ledger.add_drift_to(exact)
    assert ledger.upper == max(sign * exact.lower, sign * exact.upper) + ledger.drift
    assert {BALLS, IEEE} <= set(ledger.trusts) and LIBRARY not in ledger.trusts


def test_a_proof_needs_one_input_that_can_be_run():
    quantity = sup_error(TRIPLE, on=UNIT)
    ledger, goal = ledger_of(quantity), Goal("<=", mpq(4))
    ledger.bound_drift(0, correlated=False)
    ledger.add_drift_to(prove(quantity))
    assert ledger.verdict(goal, "run").status == "undecided"
    ledger.observe((HALF,))
    assert ledger.verdict(goal, "run").status == "proved"
    assert ledger.verdict(Goal("<=", mpq(3)), "run", "too close").reason == "too close"
