from fractions import Fraction

import pytest
from family_checks import check_first_instance, each_claim, status
from hypothesis import given, settings
from hypothesis import strategies as st

from constructions import maximum
from verify import InputError, Reals, equal, prove, relu

FIVE = Reals("x1 x2 x3 x4 x5")


@each_claim(maximum)
def test_claim(claim):
    check_first_instance(maximum, claim)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-4, 4), min_size=8, max_size=8))
def test_the_networks_agree_with_python(x):
    assert maximum.five()(*x[:5]) == max(x[:5])
    assert maximum.shortcut(3)(*x) == max(0, *x)
    assert maximum.tree(3)(*x) == max(0, *x)


@pytest.mark.parametrize("target", ["max(x1, x2, x3, x4)", "max(x1, x2, x3, x4, x5 + 2^-100)"])
def test_five_is_no_other_maximum(target):
    assert status(equal(maximum.five(), target, on=FIVE)) == "refuted"


def test_a_fault_far_from_the_origin_is_caught(monkeypatch):
    sound = maximum._largest_of_five
    far = 10**12

    def faulty(x):
        return sound(x) + Fraction(1, far) * relu(x[0] - x[3] - far)

    monkeypatch.setattr(maximum, "_largest_of_five", faulty)
    verdict = prove(maximum.five_in_two_layers())
    assert verdict.status == "refuted"
    assert verdict.witness[0] - verdict.witness[3] > far
    assert status(maximum.one_layer_fewer(3)) == "refuted"


def test_the_shortcut_needs_four_inputs():
    with pytest.raises(InputError, match="k must be a whole number, at least 2"):
        maximum.shortcut(1)
