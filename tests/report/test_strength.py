import pickle
from fractions import Fraction

import pytest

from verify import (
    Box,
    Network,
    Whole,
    derivative_error,
    inputs,
    l1_error,
    l2_error,
    max_error,
    prove,
    relu,
    sup_error,
    theorem,
)
from verify.suite.vacuity import is_vacuous

(X,) = inputs("x")
UNIT = Box(x=(0, 1))
NET = Network([X], [relu(X)])


@pytest.mark.parametrize(
    ("measure", "target", "met", "missed"),
    [
        (sup_error, "x^2", "1/2", "1/2 - 2^-90"),
        (sup_error, "x*(1 - x)", "1/8", "1/8 - 2^-90"),
        (sup_error, "100 + sin(3*x)", "0.5001", "0.4999"),
        (sup_error, NET, "1/2", "0.4999"),
        (l1_error, "x", "1/4", "0.2499"),
        (l2_error, "x", "0.289", "0.288"),
        (derivative_error, "x^2", "2", "1.999"),
    ],
)
def test_a_constant_is_seen_to_meet_a_bound_only_if_it_does(measure, target, met, missed):
    assert is_vacuous(prove(measure(NET, target, on=UNIT) <= met))
    assert not is_vacuous(prove(measure(NET, target, on=UNIT) <= missed))


@pytest.mark.parametrize(
    "statement",
    [
        lambda: sup_error(NET, on=UNIT) <= 5,
        lambda: sup_error(NET, "sin(x)^2 + cos(x)^2", on=UNIT) <= 5,
        lambda: sup_error(NET, "relu(-x)", on=UNIT) <= 5,
        lambda: sup_error(NET, "x^2", on=UNIT) >= 0,
        lambda: max_error(NET, "x^2", on=UNIT) <= 5,
        lambda: sup_error(Network([X], [0 * X]), "x^2", on=UNIT) <= 5,
    ],
)
def test_constant_targets_and_bounds_on_no_error_are_never_vacuous(statement):
    assert not is_vacuous(prove(statement()))


@pytest.mark.parametrize(
    ("bound", "expected"), [("1/2 + 2^-m", True), ("1/2", True), ("0.49", False), ("64/m", False)]
)
def test_a_theorem_is_vacuous_only_if_it_stays_so(bound, expected):
    @theorem(m=Whole(1))
    def rate(m):
        return sup_error(Network([X], [relu(X) * (1 - 1 / (4 * m))]), "x", on=UNIT) <= bound

    assert (verdict := prove(rate()))
    assert is_vacuous(verdict) == expected


def test_bounds_take_format_specifiers_and_are_rounded_outward():
    verdict = prove(sup_error(Network([X], [X / 3]), on=UNIT) <= "0.4")
    assert f"{verdict.lower:.3e} {verdict.upper:.3e}" == "3.333e-01 3.334e-01"
    assert f"{verdict.upper:>7.2f}|{verdict.upper}|{verdict.upper:.1%}" == "   0.34|1/3|33.4%"
    assert f"{verdict.exact:.3g} {verdict.bound:.20f}" == "0.333 0.4" + "0" * 19
    tiny = prove(sup_error(Network([X], [X / 3**1000]), on=UNIT))
    assert f"{tiny.lower:.2e} {tiny.upper:.2e} {tiny.upper:.2f}" == "7.56e-478 7.57e-478 0.01"


def test_and_remain_exact_numbers():
    verdict = prove(sup_error(Network([X], [X / 3]), on=UNIT))
    end = pickle.loads(pickle.dumps(verdict)).upper
    assert end == verdict.lower == Fraction(1, 3) == Fraction(end) == 1 - 2 * end
    assert end - verdict.lower == 0 < end < 0.34
    assert prove(sup_error(Network([X], [X * end]), on=UNIT) == verdict.exact)
