"""The rule `slopes`."""

import math
from random import Random

import pytest
from gmpy2 import mpq
from piecewise.by_hand import RAY, found, ledger_for, require_truth, rows, step, teeth
from sample_networks import SQUARE, UNIT

from verify import (
    Box,
    Network,
    Reals,
    derivative_error,
    inputs,
    lipschitz,
    max_error,
    sobolev_error,
)
from verify.kernel.balls import BALLS, INFINITY
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.slopes import _Congruent, _corners, _Tilt, _Tilted
from verify.kernel.piecewise.stages import Program
from verify.kernel.witness import witness_step


@pytest.mark.parametrize("sign", [1, -1])
def test_the_steepest_point_is_traced_back_through_merges(sign):
    network = teeth([sign, 1, 1], 1)
    ledger = Ledger(lipschitz(network, on=UNIT).problem)
    assert found(ledger, "slopes") == (15, 15)
    (x,), h = ledger.witness, mpq(1, 2**20)
    problem = max_error(network, on=UNIT).problem
    left, right = (Ledger(problem).apply(witness_step((x + d,))).lower for d in (-h, h))
    assert abs(right - left) == 2 * h * 15


def test_the_steepest_point_of_a_curve_is_at_its_end():
    ledger = ledger_for(lipschitz, "x^2", UNIT)
    assert (found(ledger, "slopes"), ledger.witness) == ((2, 2), (1,))


def test_an_enclosed_slope_is_not_given_as_exact():
    ledger = ledger_for(lipschitz, "x^2 - x^5", Box(x=(0, "3/5")))
    lower, upper = found(ledger, "slopes")
    assert (ledger.exact, lower < upper) == (None, True)


@pytest.mark.parametrize("euclidean", [True, False])
def test_slopes_merge_under_a_reflection_but_not_under_a_stretch(euclidean):
    tallies = _Congruent(euclidean=euclidean)
    tallies.program = Program([], 2, 3, {})
    plain, reflected, moved, stretched = (
        tallies.likeness([[1, a, 0], [1, b, 1]], mpq(0))
        for a, b in ((0, 1), (0, -1), (5, 6), (-1, 2))
    )
    assert plain == reflected == moved != stretched


@pytest.mark.parametrize(("end", "tilts"), [(4, (-1, 2)), (2, (-2, 1))])
def test_only_a_reflection_turns_the_tilts_round(end, tilts):
    tallies, other = _Tilted(1, euclidean=True), [_Tilt((mpq(-1),)), _Tilt((mpq(2),))]
    tallies.program = Program([], 1, 2, {})
    frames = rows((1, 0), (1, 1)), rows((1, 3), (1, end))
    merged = tallies.merged(tallies.initial, other, mpq(0), *frames)
    assert tuple(tilt.gradient[0] for tilt in merged) == tilts


def test_slopes_along_a_ray_and_irrational_slopes():
    assert found(ledger_for(lipschitz, "2*x + 5", RAY), "slopes") == (2, 2)
    finding = ledger_for(lipschitz, "x + y", SQUARE).apply(step("slopes"))
    assert finding.lower**2 < 2 < max(finding.uppers.values()) ** 2
    assert BALLS in finding.trusts


PLANE = Box(x=(-1, 2), y=(-2, 1))
BLOCK = Box(x=(-1, 1), y=(0, 1), z=(-1, 1))


@pytest.mark.parametrize("measure", [lipschitz, derivative_error, sobolev_error])
@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("x^2 - 9*x", Box(x=(1, 3))),
        ("x^2", RAY),
        ("-abs(3*x - 4*y) + y/2", PLANE.where("x + 2*y <= 1")),
        ("x*y - 2*y^2", PLANE.where("3*x - y >= 1")),
        ("abs(abs(max(x, -3*x) - 1) - 1)", Box(x=(-1, 3))),
        ("abs(abs(abs(x) - 1) - 1/2) + 3*x - 9", Box(x=(-2, 2))),
        ("abs(abs(abs(x) - 1) - 1/2) - 3*x + 9", Box(x=(-2, 2))),
        ("abs(abs(x) + abs(y) - 1) + 2*x - 3*y", Box(x=(-1, 1), y=(-1, 1))),
        ("abs(abs(x) - 1/2) + 2*y - 3*z", Box(x=(-1, 1), y=(0, 1), z=(0, 1))),
        ("relu(2*abs(x) - 3*abs(z)) + 5*x + 3*z", BLOCK),
        ("min(abs(x), 1) - min(abs(y), 2)*3", Reals("x y")),
    ],
)
def test_slopes_agree_with_enumeration(measure, formula, on):
    require_truth(ledger_for(measure, formula, on), "slopes")


@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("abs(abs(x) - 1/2) + 3*y", Box(x=(-1, 1), y=(-9, 9)).where("4*y == 3*x")),
        ("abs(abs(y) - 1/2) + 3*y", Box(x=(0, 0), y=(-1, 1))),
        ("7*x", Box(x=(1, 1))),
    ],
)
def test_the_lipschitz_constant_on_a_flat_domain(formula, on):
    require_truth(ledger_for(lipschitz, formula, on), "slopes")


def test_a_curved_argument_is_followed_piece_by_piece():
    assert found(ledger_for(lipschitz, "relu(x^2 - 1)", Box(x=(0, 3))), "slopes") == (6, 6)


def test_on_a_union_only_partial_derivatives_are_measured():
    on = Box(x=(0, 1)) | Box(x=(2, 3))
    assert found(ledger_for(derivative_error, "x^2", on), "slopes") == (6, 6)
    assert found(ledger_for(lipschitz, "x^2", on | Box(x=(1, 2))), "slopes") == (6, 6)
    with pytest.raises(Inapplicable, match="convex"):
        found(ledger_for(lipschitz, "x^2", on), "slopes")
    with pytest.raises(Inapplicable, match="full dimension"):
        found(ledger_for(derivative_error, "x^2", on | Box(x=(9, 9))), "slopes")


def test_a_jump_is_declined():
    with pytest.raises(Inapplicable, match="may jump"):
        found(ledger_for(lipschitz, "x + heaviside(x - 1/2)", UNIT), "slopes")


@pytest.mark.parametrize("seed", range(6))
def test_the_corners_of_tilts_are_as_far_out_as_any_in_every_direction(seed):
    random = Random(seed)
    points = [(mpq(random.randint(1, 5)), mpq(random.randint(-6, -2))) for _ in range(12)]
    corners = {tilt.gradient for tilt in _corners(map(_Tilt, points))}
    # The slopes between these points are fractions with terms below 5, so no direction ties.
    directions = [
        (a, b)
        for a in range(-9, 10)
        for b in range(-9, 10)
        if math.gcd(a, b) == 1 and max(abs(a), abs(b)) > 4
    ]
    assert corners == {max(points, key=lambda p: a * p[0] + b * p[1]) for a, b in directions}


def test_no_point_attains_an_infinite_slope():
    ledger = ledger_for(lipschitz, "x^2", RAY)
    assert (found(ledger, "slopes"), ledger.witness) == ((INFINITY, INFINITY), None)


def test_a_steepest_point_inside_a_cell_gives_the_digits_asked_for():
    on = Box(x=("-1/2", "1/3"), y=("-1/2", "1/3"))
    lower, upper = found(ledger_for(lipschitz, "x - x^3/3 - x*y^2", on), "slopes", digits=2)
    assert lower <= 1 <= upper < lower + mpq(1, 1000)


def test_a_cubic_output_owns_up_to_balls_beside_a_linear_one():
    (x,) = inputs("x")
    ledger = Ledger(derivative_error(Network([x], [x, x]), ["x^3", "0"], on=UNIT).problem)
    assert BALLS in ledger.apply(step("slopes")).trusts
