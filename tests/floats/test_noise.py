"""Affine arithmetic encloses what it should, and lets shared unknowns cancel."""

import pytest
from flint import arb

from verify.kernel.floats.noise import Noise, Noisy, combination


def ends(value):
    return pytest.approx(tuple(map(float, value.ends())), abs=1e-7)


def test_the_ends_add_the_size_of_every_term_to_the_center():
    value = Noisy(arb(5, 1), {0: arb(2), 1: arb(-3, 0.5)})
    assert ends(value) == (-1.5, 11.5)
    assert ends(Noisy(value.hull(), {})) == (-1.5, 11.5)


@pytest.mark.parametrize(("correlated", "expected"), [(True, (7, 13)), (False, (1, 19))])
def test_an_unknown_cancels_with_itself_alone(correlated, expected):
    noise = Noise(correlated=correlated)
    x, y = noise.between(arb(1), arb(3)), noise.within(arb(0, 1))
    assert ends(combination([(5, x), (-3, x), (1, y)], 6)) == expected
    assert ends(combination([(1, x)])) == (1, 3)


def test_only_a_single_number_needs_no_unknown():
    noise = Noise(correlated=True)
    assert not noise.between(arb(2), arb(2)).terms
    assert noise.between(arb(-2), arb(2)).terms


@pytest.mark.parametrize(
    ("low", "high", "slope", "gap"),
    [
        (-1, 3, 0.75, 0.75),
        (-0.75, 0.25, 0.25, 0.1875),
        (0, 2, 1, 0),
        (0.5, 2, 1, 0),
        (-2, -1, 0, 0),
    ],
)
def test_a_relu_lies_between_its_chord_and_the_parallel_through_zero(low, high, slope, gap):
    noise = Noise(correlated=True)
    z = noise.between(arb(low), arb(high))
    assert ends(combination([(1, noise.relu(z)), (-arb(slope), z)])) == (0, gap)
