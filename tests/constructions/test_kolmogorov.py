from fractions import Fraction

import pytest
from family_checks import check_first_instance, each_claim, status
from hypothesis import given, settings
from hypothesis import strategies as st

from constructions import kolmogorov
from constructions.kolmogorov import digits, networks, representation
from verify import Box, InputError, equal, l1_error

TINY = Fraction(1, 2**80)


@each_claim(kolmogorov)
def test_claim(claim):
    check_first_instance(kolmogorov, claim)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.fractions(0, 1, max_denominator=16), min_size=1, max_size=3))
def test_psi_is_the_limit_of_its_first_terms(point):
    d, bits = len(point), 12
    cut = [min(int(x * 2**bits), 2**bits - 1) for x in point]
    word = "".join(map("".join, zip(*(f"{x:0{bits}b}" for x in cut)))).replace("1", "2")
    code = digits.interleave(point)
    assert int(word, 3) <= code * 3 ** (d * bits) <= int(word, 3) + 1
    assert digits.separate(code, d) == tuple(point)


def test_the_corners_carry_their_own_codes():
    listed = list(digits.corners(2, 3))
    assert listed == sorted(listed)
    assert len({corner for _, corner in listed}) == 64
    assert all(digits.interleave(corner) == code for code, corner in listed)


def test_the_network_is_f_at_the_corner_of_each_cube():
    network = networks.lookup("x - y^2", 2, 2)
    for _, (x, y) in digits.corners(2, 2):
        assert network(x + Fraction(1, 8), y + Fraction(1, 16)) == x - y * y


def test_bit_extraction_fails_just_inside_every_ramp():
    network, staircase = networks.relu_bits(2, 3), networks._staircase(2, 3)
    for low, high in networks.exact_intervals(3, networks.ramp_width(3))[:-1]:
        assert status(equal(network, staircase, on=Box(x=(low, high + TINY)))) == "refuted"


def test_the_hoelder_constant_cannot_be_lowered_by_a_tenth(monkeypatch):
    lowered = f"0.9*{representation.sharp_constant(2)}"
    monkeypatch.setattr(representation, "sharp_constant", lambda d: lowered)
    assert status(representation.outer_smoothness(2, 4)) == "refuted"


def test_the_mean_error_is_of_the_claimed_order():
    error = l1_error(networks.lookup("x", 1, 3, TINY), "x", on=Box(x=(0, 1)))
    assert status(error <= Fraction(1, 17)) == "refuted"


def test_binary_codes_are_caught_by_the_separation_claim(monkeypatch):
    monkeypatch.setattr(representation, "interleave", lambda x: digits.interleave(x, 2))
    assert status(representation.lipschitz_on_the_image(2, 2)) == "refuted"


def test_a_shifted_threshold_is_caught(monkeypatch):
    monkeypatch.setattr(networks, "HALF", Fraction(1, 2) + TINY)
    assert status(networks.bit_extraction(2, 2)) == "refuted"
    assert status(networks.relu_bit_extraction(2, 2)) == "refuted"
    assert status(networks.truncation(2)) == "refuted"


def test_a_transposed_table_is_caught(monkeypatch):
    sound = networks.value_at
    monkeypatch.setattr(networks, "value_at", lambda f, corner: sound(f, corner[::-1]))
    assert status(networks.error_in_the_mean("x", 2, 2)) == "refuted"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: digits.separate(Fraction(1, 2), 2), "no expansion in base 3"),
        (lambda: digits.interleave([Fraction(3, 2)]), "no expansion in base 2"),
        (lambda: networks.relu_bits(2, 2, 0), "delta must be above 0"),
        (lambda: networks.lookup("x", 2, 0), "K must be a whole number"),
        (lambda: networks.lookup("x", 3, 40), "at most"),
        (lambda: networks.lookup("1/x", 1, 2), r"1/x has no value at \(0\)"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build()
