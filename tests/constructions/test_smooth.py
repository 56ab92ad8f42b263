from fractions import Fraction

import pytest
from family_checks import check_first_instance, each_claim, status

from constructions import smooth
from constructions.smooth import assembly, parameters, stages
from verify import Box, InputError, Reals, equal, prove, sup_error

UNIT = Box(x=(0, 1))
CUBIC = {"f": "x^3/6", "d": 1, "q": 2, "n": 2, "ell": 1}
PLANE = {"f": "x^2*y/2", "d": 2, "q": 2, "n": 2, "ell": 1}
TINY = Fraction(1, 2**80)


@pytest.fixture
def plant(monkeypatch):
    """`monkeypatch.setattr`, with no network kept from before the fault or after it."""
    assembly._smoothed.cache_clear()
    yield monkeypatch.setattr
    assembly._smoothed.cache_clear()


@each_claim(smooth)
def test_claim(claim):
    check_first_instance(smooth, claim)


def test_two_variables_are_proved_by_the_smoothing_lemma():
    verdict = prove(smooth.error(**PLANE))
    assert verdict.status == "proved"
    assert "median" in verdict.method


def test_the_error_is_attained():
    error = sup_error(smooth.approximant(**CUBIC), "x^3/6", on=UNIT)
    assert status(error == Fraction(1, 24)) == "proved"
    assert status(error <= Fraction(1, 24) - TINY) == "refuted"


def test_the_product_is_no_better_than_claimed():
    error = sup_error(stages.product(3, 2), "x*y", on=Box(x=(-1, 1), y=(-1, 1)))
    assert status(error <= Fraction(1, 324) - TINY) == "refuted"


def test_every_cell_has_one_address():
    design = assembly.Design(d=2, q=1, n=2, ell=2)
    corners = {
        tuple(assembly._corner(design, (a, b, c, t)))
        for a in range(4)
        for b in range(4)
        for c in range(4)
        for t in range(4)
    }
    assert corners == {(Fraction(i, 16), Fraction(j, 16)) for i in range(16) for j in range(16)}


@pytest.mark.parametrize("case", [CUBIC, PLANE], ids=["line", "plane"])
def test_one_wrong_bit_in_the_table_is_caught(plant, case):
    sound = assembly._coefficient

    def faulty(f, alpha, corner, bits):
        wrong = not any(alpha) and set(corner) == {Fraction(1, 2)}
        return sound(f, alpha, corner, bits) ^ (wrong << (bits - 1))

    plant(assembly, "_coefficient", faulty)
    assert status(smooth.error_on_the_cells(**case)) == "refuted"
    assert status(smooth.error(**case)) == "refuted"


def test_leaving_out_the_medians_is_caught(plant):
    plant(assembly, "median_smoothing", lambda network, **_: network)
    assert status(smooth.error(**CUBIC)) == "refuted"
    assert status(smooth.size(**CUBIC)) == "refuted"


def test_strips_that_are_too_narrow_are_caught(plant):
    plant(assembly.Design, "delta", property(lambda design: TINY))
    assert status(smooth.error(**CUBIC)) == "proved"
    assert status(smooth.polynomial_growth(**CUBIC)) == "refuted"


def test_ramps_that_are_too_wide_are_caught(plant):
    sound = stages.step
    plant(stages, "step", lambda n, ell, delta: sound(n, ell, delta + TINY))
    assert status(smooth.step_finds_the_cell(2, 2)) == "refuted"


def test_words_with_the_digit_one_are_caught(plant):
    sound = stages.pack
    plant(stages, "pack", lambda *given: [word / 2 for word in sound(*given)])
    assert status(smooth.extraction_reads_the_bits(2, 2, 1)) == "refuted"


def test_a_function_that_is_too_large_fails_the_hypothesis():
    assert status(smooth.hypothesis("x^3/5", 1, 3)) == "refuted"


def test_rescaling_keeps_a_network_with_small_parameters_too():
    for network in (stages.square(2, 3), stages.lookup([[[[Fraction(1, 3)]]]])):
        tamed = parameters.rescaled(network)
        assert status(equal(tamed, network, on=Reals(*network.names))) == "proved"
        assert tamed.largest_parameter <= 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"f": "2*x"}, "scale f"),
        ({"f": "sqrt(x)"}, "has no value at"),
        ({"f": "x*y"}, "y"),
        ({"n": 0}, "n must be a whole number"),
        ({"n": 10**4}, "at most"),
        ({"d": 4}, "1, 2 or 3 variables"),
        ({"delta": 0}, "delta must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        smooth.approximant(**{**CUBIC, **change})
