"""The piecewise rules from end to end, with the search that proposes their steps."""

from fractions import Fraction

import pytest
from sample_networks import (
    HAIR,
    SQUARE,
    UNIT,
    changed,
    of_x,
    of_xy,
    require_sharp,
    square,
    square_of,
    status,
    tooth,
)

from benchmarks.peers import disguised, enumerated_product_error
from constructions.mult import mult
from verify import (
    Box,
    Network,
    Reals,
    activate,
    derivative_error,
    derivative_variation,
    equal,
    inputs,
    l1_error,
    l2_error,
    linear_pieces,
    lipschitz,
    max_error,
    min_error,
    minimum,
    prove,
    relu,
    sobolev_error,
    sup_error,
)

ZERO = of_x(lambda x: 0)
ZERO_2 = of_xy(lambda x, y: 0)


def sawtooth_of(x, depth):
    for _ in range(depth):
        x = tooth(x)
    return x


def test_mult_256_from_disguised_weights():
    network, sharp = disguised(mult(256)), Fraction(1, 4**258)
    verdict = prove(sup_error(network, "x*y", on=SQUARE) <= sharp - Fraction(1, 2**600))
    x, y = verdict.witness
    assert (verdict.status, verdict.lower, verdict.upper) == ("refuted", sharp, sharp)
    assert abs(network(x, y) - x * y) == sharp


def test_the_true_error_is_found_under_a_slack_bound():
    assert prove(sup_error(mult(9), "x*y", on=SQUARE) <= 5).exact == Fraction(1, 4**11)


def test_a_box_that_is_not_aligned_with_the_teeth():
    box = Box(x=("1/7", "9/10"), y=("1/3", "5/6"))
    assert sup_error(disguised(mult(24)), "x*y", on=box).value() == Fraction(1, 4**26)


@pytest.mark.parametrize(
    "place", [(0, 2, 0), (1, 1, None), (2, 5, 3), (4, 0, 2), (5, 0, None), (6, 0, 0)]
)
@pytest.mark.parametrize("amount", [Fraction(1, 50), Fraction(-1, 3)])
def test_a_damaged_product_agrees_with_plain_enumeration(place, amount):
    network = changed(mult(3), place, amount)
    assert sup_error(network, "x*y", on=SQUARE).value() == enumerated_product_error(network)


@pytest.mark.parametrize("place", [(10, 1, None), (30, 2, 2), (41, 0, 2)])
def test_a_damaged_deep_product_that_no_longer_folds_is_still_decided(place):
    network, sharp = changed(mult(40), place, Fraction(1, 4**36)), Fraction(1, 4**42)
    error = sup_error(network, "x*y", on=SQUARE)
    assert prove(error <= 2**14 * sharp, timeout=20).status == "proved"
    assert prove(error <= sharp * Fraction(9, 10), timeout=20).status == "refuted"


def test_a_needle_in_one_of_2_to_the_60_cells_is_found():
    centre, height = Fraction(12345, 31415), Fraction(1, 4**50)
    flawed = of_x(lambda x: square_of(x, 60) + relu(height - abs(x - centre)))
    verdict = prove(sup_error(flawed, "x^2", on=UNIT) <= Fraction(1, 4**61))
    assert verdict.status == "refuted"
    assert verdict.lower == verdict.upper >= height
    assert abs(verdict.witness[0] - centre) < height


@pytest.mark.parametrize("sign", [1, -1])
def test_the_witness_is_traced_back_through_merges(sign):
    # Each tooth lies higher than the one before, so all merges differ by a constant.
    stairs = of_x(lambda x: sawtooth_of(x, 40) + sign * x)
    last = 1 - Fraction(1, 2**40)
    assert prove(max_error(stairs, on=UNIT)).witness == ((last if sign > 0 else 1 - last),)
    assert prove(min_error(stairs, on=UNIT)).witness == ((0 if sign > 0 else 1),)


def test_a_carry_that_is_negative_on_a_tiny_set_is_not_taken_for_linear():
    def build(x):
        t, carried = x, relu(x) - HAIR
        for _ in range(8):
            t, carried = tooth(t), relu(carried)
        return carried + t - sawtooth_of(x, 8) + relu(relu(t) - 2)

    assert min_error(of_x(build), "x", on=UNIT).value() == -HAIR
    assert max_error(of_x(build), "x", on=UNIT).value() == 0


@pytest.mark.parametrize(
    ("quantity", "value"),
    [
        (max_error(ZERO_2, "(x - 1/3)^2 + (y - x)^2 - 1", on=SQUARE), 1),  # inside a cell
        (max_error(ZERO_2, "(x - 2)^2 + (y - 1/3)^2", on=SQUARE), -1),  # inside an edge
        (max_error(ZERO_2, "(x - 5)^2 + (x + y)^2 + 2", on=Reals("x y")), -2),
        (max_error(ZERO_2, "(x - y)^2 - x + y", on=Reals("x y")), Fraction(1, 4)),
        (max_error(ZERO_2, "x*y", on=Box(x=(1, "inf"), y=(2, "inf"))), -2),
        (max_error(ZERO, "x^3 - 3*x", on=Box(x=(0, "inf"))), 2),
        (max_error(ZERO, "(x^2 - 2)^2 - 1", on=Box(x=(0, 2))), 1),  # at an irrational point
        (sup_error(of_x(relu), "abs(x)^3", on=Box(x=(-2, 1))), 8),
        (sup_error(ZERO_2, "x^2*y^2*(2 - x)", on=SQUARE), 1),
        (sup_error(ZERO, "abs(x^2 - 1/4)", on=Box(x=(0, "2/3"))), Fraction(1, 4)),
        (sup_error(of_x(lambda x: activate("relu2", activate("relu2", x))), "x^4", on=UNIT), 0),
        (
            sup_error(of_x(lambda x: activate("leaky_relu", x, slope="1/8")), on=Box(x=(-9, 1))),
            Fraction(9, 8),
        ),
        (
            sup_error(of_x(lambda x: activate("heaviside", -abs(x))), on=Reals("x")),
            1,
        ),  # at one point
        (sup_error(of_x(lambda x: activate("heaviside", x)), "1", on=Box(x=(0, 1))), 0),
        (
            max_error(of_x(lambda x: x - 2 * activate("heaviside", x)), on=Box(x=(-1, 1))),
            0,
        ),  # nowhere
    ],
)
def test_exact_suprema(quantity, value):
    assert prove(quantity).exact == value
    assert status(quantity <= value) == "proved"
    assert status(quantity <= value - Fraction(1, 10**30)) == "refuted"


@pytest.mark.parametrize("target", ["x", "-x*y", "x^2 - y", "(x - y)^2 - x - y", "x^3*y"])
def test_unbounded_errors(target):
    quantity = max_error(ZERO_2, target, on=Reals("x y"))
    assert prove(quantity).lower == float("inf")
    assert status(quantity <= 10**9) == "refuted"


def test_an_irrational_supremum_is_enclosed_as_tightly_as_the_bound_needs():
    quantity, value = sup_error(of_x(relu), "x^3", on=UNIT), "2*sqrt(3)/9"
    assert status(quantity <= f"{value} + 1e-60") == "proved"
    assert status(quantity <= f"{value} - 1e-60") == "refuted"


def test_many_inputs():
    names = [f"x{i}" for i in range(6)]
    point = inputs(*names)
    network = Network(point, [sum(abs(x - Fraction(1, 3)) for x in point[:3]) + minimum(point[3:])])
    require_sharp(
        max_error(network, "x0*x5", on=Box(**dict.fromkeys(names, (0, 1)))), Fraction(8, 3)
    )


def test_networks_of_different_depth_through_both_clips():
    assert sup_error(disguised(mult(30)), mult(29), on=SQUARE).value() == Fraction(1, 4**31)


def test_two_copies_of_a_deep_network_cancel():
    assert (
        status(equal(disguised(mult(40), 1), disguised(mult(40), 2), on=Reals("x y"))) == "proved"
    )


@pytest.mark.parametrize(
    ("measure", "target", "value"),
    [
        (l1_error, "x^2", Fraction(1, 6 * 4**40)),
        (l2_error, "x^2", f"sqrt(1/30)/{4**40}"),
        (derivative_error, "x^2", Fraction(1, 2**40)),
        (sobolev_error, "x^2 + 1", 1),
        (lipschitz, 0, 2 - Fraction(1, 2**40)),
        (linear_pieces, 0, 2**40),
        (derivative_variation, "x^2", 4 - Fraction(2, 2**40)),
    ],
)
def test_norms_of_a_deep_square(measure, target, value):
    quantity = measure(square(40), target, on=UNIT)
    assert status(quantity == value) == "proved"
    assert status(quantity < value) == "refuted"


def test_merged_cells_with_different_constants():
    stairs = of_x(lambda x: sawtooth_of(x, 30) + x)
    assert status(l2_error(stairs, on=UNIT) == "sqrt(7/6)") == "proved"
    assert l1_error(stairs, on=UNIT).value() == 1
    # Here the constants decide the sign, so they must not be merged away.
    assert l1_error(of_x(lambda x: sawtooth_of(x, 2) + x), "1", on=UNIT).value() == Fraction(1, 3)


def test_merges_do_not_lose_slopes():
    def build(x):
        uneven = Fraction(10, 9) * relu(x) - Fraction(100, 9) * relu(x - Fraction(9, 10))
        return sawtooth_of(relu(uneven), 5)

    network = of_x(build)
    assert lipschitz(network, on=UNIT).value() == derivative_error(network, on=UNIT).value() == 320
    assert linear_pieces(network, on=UNIT).value() == 64
    tilted = of_xy(lambda x, y: relu(3 * x + 4 * y - 1))
    assert lipschitz(tilted, on=SQUARE).value() == 5
    assert derivative_error(tilted, on=SQUARE).value() == 4
    assert lipschitz(tilted, on=SQUARE.where("y == 0")).value() == 3


def test_the_steepest_of_2_to_the_40_cells_is_found():
    for sign in (1, -1):
        network = of_x(lambda x, sign=sign: sign * square_of(x, 40))
        assert prove(lipschitz(network, on=UNIT)).witness == (1 - Fraction(1, 2**41),)
        assert derivative_error(network, f"{sign}*3*x", on=UNIT).value() == 3 - Fraction(1, 2**40)


def test_the_largest_of_several_irrational_norms_is_exact():
    (x,) = inputs("x")
    quantity = l2_error(Network([x], [x, 2 * x, -2 * x]), on=UNIT)
    assert [status(quantity == f"{k}/sqrt(3)") for k in (1, 2)] == ["refuted", "proved"]


def test_cells_are_not_pieces():
    assert linear_pieces(of_x(lambda x: relu(relu(x) + 1) - relu(-x)), on=Reals("x")).value() == 1
    assert linear_pieces(of_x(abs), on=Box(x=(-1, 0)) | Box(x=(0, 1))).value() == 2
    assert linear_pieces(of_x(lambda x: relu(tooth(x) - 1)), on=UNIT).value() == 1


def test_integrals_count_overlaps_once_and_null_sets_not_at_all():
    one = of_xy(lambda x, y: 1)
    assert l1_error(one, on=SQUARE | Box(x=("1/2", 2), y=("1/2", 2))).value() == 3
    assert l1_error(one, on=SQUARE.where("x == y")).value() == 0
    assert prove(l2_error(one, on=Reals("x y"))).lower == float("inf")
    verdict = prove(l1_error(ZERO, "x^2 - 1/2", on=UNIT), digits=30)
    assert status(l1_error(ZERO, "x^2 - 1/2", on=UNIT) >= "(2*sqrt(2) - 1)/6 - 1e-20") == "proved"
    assert verdict.upper - verdict.lower < Fraction(1, 10**30)
    assert float(verdict.upper) == pytest.approx((2 * 2**0.5 - 1) / 6)


@pytest.mark.parametrize(
    ("target", "on"),
    [
        ("y*(1/2 - x)", Box(x=(0, 1), y=(0, "inf"))),
        ("(x - 7*y)^2 - x", Box(x=(3, "inf"), y=(3, "inf"))),
    ],
)
def test_an_unbounded_quadratic_is_refuted_with_a_witness(target, on):
    verdict = prove(max_error(ZERO_2, target, on=on) <= 10**30)
    assert verdict.status == "refuted"
    assert verdict.witness is not None
