"""The verdicts on rounded weights and on the float run."""

import math
from fractions import Fraction

import pytest

from verify import (
    Box,
    InputError,
    Network,
    Reals,
    activate,
    activation,
    bits_needed,
    error_range,
    float_outputs,
    float_report,
    float_run,
    float_weights,
    inputs,
    layer,
    max_error,
    min_error,
    prove,
    relu,
    sup_error,
)
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.floats.drift import IEEE, LIBRARY

(X,) = inputs("x")
UNIT = Box(x=(0, 1))
THIRD = Network([X], [relu(X) / 3])
CANCELLING = Network([X], [relu(X + 2**30) - 2**30])  # x, for x >= -2^30


def status(statement):
    return prove(statement).status


def test_the_error_of_rounded_weights_is_exact_and_certified():
    error, moved = sup_error(THIRD, "x/3", on=UNIT), Fraction(1, 3 * 2**25)
    verdict = prove(float_weights(error <= moved, "float32"))
    assert (verdict.status, verdict.upper) == ("proved", moved)
    assert check_certificate(write_certificate(verdict)).status == "proved"
    assert status(float_weights(error < moved, "float32")) == "refuted"


def test_exact_weights_can_still_run_wrongly():
    claim = sup_error(CANCELLING, "x", on=UNIT) <= "1/1000"
    assert claim and float_weights(claim, "float32") and float_run(claim, "float64")
    verdict = prove(float_run(claim, "float32"))
    (output,) = float_outputs(CANCELLING, verdict.witness, "float32")
    assert verdict.status == "refuted"
    assert abs(output - verdict.witness[0]) == verdict.lower
    assert write_certificate(verdict) is None


def test_a_bound_that_only_another_order_breaks_is_not_proved():
    # From left to right the sum is exact; (x + 1) - x is not.
    total = Network.from_layers([layer([[1, -1]], [1], "identity")])
    claim = sup_error(total, 1, on=Box(x=2**24, y=2**24)) <= "1/2"
    assert status(float_run(claim, "float32")) == "undecided"


@pytest.mark.parametrize("wrap", [float_weights, float_run])
def test_a_weight_that_overflows_refutes(wrap):
    verdict = prove(wrap(sup_error(CANCELLING, "x", on=UNIT) <= 10**100, "float16"))
    assert (verdict.status, verdict.lower) == ("refuted", math.inf)
    assert verdict.reason == "the parameters of layers[0], unit 0: a number overflows float16"


def test_a_value_that_overflows_refutes_with_a_witness():
    claim = sup_error(Network([X], [relu(256 * X) / 256]), "x", on=Box(x=(0, 300))) <= 1
    verdict = prove(float_run(claim, "float16"))
    assert (verdict.status, verdict.witness) == ("refuted", (300,))
    assert float_weights(claim, "float16")


def test_a_network_that_rounds_nothing_is_exact_on_the_whole_line():
    assert float_run(sup_error(Network([X], [relu(-X)]), "relu(-x)", on=Reals("x")) <= 0, "float16")


def test_signed_errors_keep_their_sides():
    assert float_run(min_error(CANCELLING, "x", on=UNIT) >= "-10^-5", "float64")
    assert not float_run(min_error(CANCELLING, "x", on=UNIT) >= "-1/2", "float32")
    assert not float_run(max_error(CANCELLING, "x", on=Box(x=(-1, 0))) <= "1/2", "float32")
    assert float_run(error_range(THIRD, on=UNIT).within("-0.001", "0.334"), "float32")
    assert not float_run(error_range(THIRD, on=UNIT).within("0.001", "0.334"), "float32")


def test_a_target_network_stays_exact_and_one_output_can_be_picked():
    assert not float_run(sup_error(CANCELLING, CANCELLING, on=UNIT) <= "1/2", "float32")
    both = Network([X], [CANCELLING(X), THIRD(X)])
    assert float_run(sup_error(both, "x/3", on=UNIT, output=1) <= "10^-6", "float32")
    assert not float_run(sup_error(both, "x", on=UNIT, output=0) <= "10^-6", "float32")


def test_a_flaw_that_sampling_misses_is_found_through_the_exact_witness():
    z = 2**20 * X - 12345
    spike = Network([X], [relu(z + 1) - 2 * relu(z) + relu(z - 1)])
    verdict = prove(float_run(sup_error(spike, on=UNIT) <= "1/2", "float64"))
    assert (verdict.status, verdict.witness) == ("refuted", (Fraction(12345, 2**20),))


def test_a_domain_without_floats_proves_nothing():
    verdict = prove(float_run(sup_error(THIRD, on=Box(x="1/3")) <= 1, "float32"))
    assert verdict.status == "undecided"
    assert "no input that float32 holds" in verdict.reason


def test_the_assumptions_are_listed():
    smooth = Network.from_layers([layer([["1/3"]], None, "tanh")])
    assert {IEEE, LIBRARY} <= set(
        prove(float_run(sup_error(smooth, on=UNIT) <= 1, "float32")).trusts
    )
    trusts = prove(float_run(sup_error(THIRD, on=UNIT) <= 1, "float32")).trusts
    assert IEEE in trusts and LIBRARY not in trusts


def test_without_a_bound_the_report_states_the_best_one():
    report = float_report(sup_error(THIRD, "x/3", on=UNIT), "float32")
    assert report.weights.exact == Fraction(1, 3 * 2**25)
    assert report.run.status == "proved"
    assert report.run.upper == report.weights.upper + report.evaluation_error
    assert 2**-27 < report.run.lower < report.run.upper <= report.run.bound < 2**-23


def test_the_bits_needed_are_bracketed():
    claim = sup_error(CANCELLING, "x", on=UNIT) <= "2^-10"
    too_few, enough = bits_needed(claim)
    assert 39 <= too_few < enough <= 45
    assert float_run(claim, enough) and not float_run(claim, too_few)
    assert bits_needed(sup_error(THIRD, on=UNIT) <= "1/4").enough is None


def test_other_statements_are_refused():
    with pytest.raises(InputError, match="a float run needs a bound on sup_error"):
        float_run(THIRD.depth == 1, "float32")


def test_a_target_with_a_pole_is_an_error_even_if_a_weight_overflows():
    with pytest.raises(InputError, match="target is undefined"):
        prove(float_run(sup_error(CANCELLING, "1/(3*x - 1)", on=UNIT) <= 1, "float16"))


def test_a_formula_runs_as_written_even_if_it_has_a_name():
    (x,) = inputs("x")

    def status(unit):
        error = sup_error(Network([x], [unit]), "x", on=Box(x=(15, 20)))
        return prove(float_run(error <= 1, "float16")).status

    assert status(activate("softplus", x)) == "proved"
    assert status(activation("log(1 + exp(z))")(x)) == "undecided"
    assert status(activate("log(1 + exp(z))", x)) == "undecided"


def test_a_root_at_0_moves_by_the_root_of_what_was_lost():
    root = Network([X], [activate("sqrt", relu(relu(X + 64) - 64))])
    error, lost = sup_error(root, "sqrt(x)", on=UNIT), Fraction(1, 2**18)
    assert float_outputs(root, [lost], "float32") == (0,)  # and the root of that is 1/512
    verdict = prove(float_run(error <= "1/100", "float32"))
    assert verdict.status == "proved"
    assert verdict.upper >= Fraction(1, 512)
