from fractions import Fraction

import pytest
from family_checks import check_first_instance, each_claim, status

from constructions import holder
from constructions.holder import cell, claims, network, taylor
from verify import Box, InputError, Reals, equal, prove, sup_error
from verify.api.statements.statement import conjuncts

UNIT = Box(x=(0, 1))
PARABOLA = {"f": "x*(1 - x)", "r": 1, "beta": 2, "m": 8}
SADDLE = {"f": "x*y/4", "r": 2, "beta": 2, "m": 8}
TINY = Fraction(1, 2**80)


@pytest.fixture
def plant(monkeypatch):
    """`monkeypatch.setattr`, with no network kept from before the fault or after it."""
    network.build.cache_clear()
    yield monkeypatch.setattr
    network.build.cache_clear()


@each_claim(holder)
def test_claim(claim):
    check_first_instance(holder, claim)


@pytest.mark.parametrize(
    "case",
    [
        {"f": "exp(-x)", "r": 1, "beta": 3, "m": 9},
        {"f": "abs(x - 1/3)", "r": 1, "beta": 1, "m": 7},
        {"f": "sqrt(x)", "r": 1, "beta": "1/2", "m": 6, "K": 2},
        {"f": "sin(x + y)/8", "r": 2, "beta": 2, "m": 8},
        {"f": "0", "r": 1, "beta": 1, "m": 3},
    ],
    ids=lambda case: case["f"],
)
def test_other_functions(case):
    assert status(holder.whole_network(**case)) == "proved"
    assert status(holder.recalled_bound(**case)) == "proved"
    assert status(holder.size(**case)) == "proved"


@pytest.mark.parametrize(
    ("f", "r", "degree", "radius"),
    [("x*(1 - x)", 1, 1, Fraction(13, 4)), ("x^2", 1, 1, 5), ("x*y", 2, 1, 5), ("x + y", 2, 0, 4)],
)
def test_the_radius(f, r, degree, radius):
    assert sum(taylor.norm_bounds(f, r, degree)) == radius


def test_taylor_polynomials_reproduce_a_cubic():
    found = taylor.taylor_coefficients("x^2*y - 3*y + 1", (Fraction(1, 3), Fraction(2, 5)), 3)
    assert {gamma: c for gamma, c in found.items() if c} == {(2, 1): 1, (0, 1): -3, (0, 0): 1}


def test_only_irrational_coefficients_are_rounded():
    sine, cubic = (network.design_of(f, 1, 2, 5, K=4) for f in ("sin(x)", "x^3/3"))
    assert sine.error - cubic.error == 2 * sine.grain
    assert network.build(sine).net.is_rational


def test_the_amplifier_is_exact():
    gain = network.amplifier(3, 5)
    assert status(equal(gain, "15*z", on=Reals("z"))) == "proved"
    assert gain.largest_parameter == 1


def test_the_error_is_attained():
    error = sup_error(holder.approximant(**{**PARABOLA, "m": 2}), PARABOLA["f"], on=UNIT)
    value = error.value()
    assert status(error <= value - TINY) == "refuted"
    assert value <= network.design_of(**{**PARABOLA, "m": 2}).error


def test_the_hat_network_is_not_the_unscaled_hat():
    a = (Fraction(1, 3),) * 2
    error = sup_error(network.hat(a, 3, 6), taylor.hat_formula(a, 3), on=Box(x=(0, 1), y=(0, 1)))
    assert status(error <= Fraction(4, 2**6)) == "refuted"


def test_a_missing_hat_is_caught(plant):
    plant(claims, "grid", lambda r, M: taylor.grid(r, M)[:-1])
    assert status(holder.partition_of_unity(2, 2)) == "refuted"


@pytest.mark.parametrize("case", [PARABOLA, SADDLE], ids=["line", "plane"])
def test_one_wrong_polynomial_is_caught(plant, case):
    def faulty(f, a, degree):
        return taylor.taylor_coefficients(f if sum(a) != len(a) else f"{f} - 1", a, degree)

    plant(network, "taylor_coefficients", faulty)
    verdict = prove(holder.whole_network(**case))
    assert verdict.status == "refuted"
    assert min(verdict.witness) > Fraction(1, 2)


def _shifted(sound):
    return lambda value, x, a, M, times: sound(
        value, x, [b + Fraction(1, 64) / M for b in a], M, times
    )


def _wider(sound):
    return lambda value, x, a, M, times: sound(value, x, a, M / 2, times)


def _rough(sound):
    return lambda powers, coefficients, B: sound(powers[:-1], coefficients, B)


def _without_remainder(sound):
    return lambda r, beta, m, M, K, B: sound(r, beta, m, M, K * Fraction(9, 10), B)


@pytest.mark.parametrize(
    ("name", "fault", "statement"),
    [
        ("height", _rough, 0),
        ("error_bound", _without_remainder, 0),
        ("term", _wider, 0),
        ("term", _wider, 2),
        ("term", _shifted, 2),
    ],
)
def test_a_fault_refutes_the_theorem_for_every_function(plant, name, fault, statement):
    plant(cell, name, fault(getattr(cell, name)))
    verdict = prove(conjuncts(holder.error(r=1, beta=2))[statement], timeout=60)
    assert verdict.status == "refuted", verdict.reason


def test_a_large_weight_is_caught(plant):
    sound = network.layer
    plant(
        network,
        "layer",
        lambda rows, **more: sound([[2], [-2]] if rows == [[1], [-1]] else rows, **more),
    )
    assert status(holder.size(**PARABOLA)) == "refuted"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"N": 11}, "N must be a whole number, at least 12"),
        ({"N": 10**9}, "at most"),
        ({"beta": 0}, "beta must be positive"),
        ({"m": 0}, "m must be a whole number"),
        ({"f": "100*x", "K": 1}, "not in the ball"),
        ({"f": "sqrt(x)", "beta": "1/2"}, "give one as K"),
        ({"f": "x +"}, "formula"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        holder.approximant(**{**PARABOLA, **change})
