"""What the search settles, against values known in closed form."""

import json
from fractions import Fraction

import pytest
from gmpy2 import mpq

from constructions.mhaskar import mhaskar
from verify import Box, InputError, Network, Polytope, Reals, activate, exact, inputs, prove, relu
from verify.api.measures.quantities import measure, sup_error
from verify.api.notation.numbers import to_real
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.errors import OutOfTime, Rejected
from verify.kernel.verdict import Goal, decide
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.smooth import find_by_taylor_models

x, y, z = inputs("x y z")
LINE, UNIT, SQUARE = Box(x=(-1, 1)), Box(x=(0, 1)), Box(x=(-1, 1), y=(-1, 1))
CUBE = Box(x=(-1, 1), y=(-1, 1), z=(-1, 1))
THIRD = Fraction(1, 3)


def attempt_at(norm, outputs, target, on, bound=None, relation="<=", digits=10, sharpen=True):
    if not isinstance(outputs, Network):
        outputs = outputs if isinstance(outputs, list) else [outputs]
        outputs = Network([x, y, z][: len(on.variables)], outputs)
    goal = Goal(relation, None if bound is None else to_real(bound), digits)
    problem = measure(norm, outputs, target, on, None).problem
    return Attempt(problem, goal, Options.within(60, sharpen=sharpen))


def settle(*args, **options):
    """The verdict of Taylor models alone."""
    attempt, reason = attempt_at(*args, **options), ""
    try:
        find_by_taylor_models(attempt)
    except Rejected as refusal:
        reason = str(refusal)
    return decide(attempt.ledger, attempt.goal, reason)


def tanh(value):
    return activate("tanh", value)


def step(value):
    return activate("heaviside", value)


# norm, network, target, domain, value
KNOWN = {
    "interior peak": ("sup", x / 2, "sin(x)", Box(x=(0, 2)), "sqrt(3)/2 - pi/6"),
    "power around zero": ("sup", activate("cos", x), "x^2", LINE, "1"),
    "minimum": ("min", activate("exp", x), "2*x", LINE, "2 - 2*log(2)"),
    "gaussian": ("max", activate("gaussian", 3 * x - 1), "0", LINE, "1"),
    "deep": ("max", tanh(2 * tanh(3 * tanh(x))), "0", LINE, "tanh(2*tanh(3*tanh(1)))"),
    "narrow bump": ("sup", tanh(10**9 * x) - tanh(10**9 * x - 2), "0", LINE, "2*tanh(1)"),
    "tiny": ("sup", tanh(x), "1", Box(x=(100, 200)), "2/(exp(200) + 1)"),
    "relu2": ("max", activate("relu2", x), "exp(x)", Box(x=(-1, 1)), "-exp(-1)"),
    "leaky": ("max", activate("leaky_relu", x, slope="sqrt(2)"), "0", Box(x=(-2, -1)), "-sqrt(2)"),
    "irrational kink": ("max", -abs(x * "sqrt(2)" - 1), "-sin(x)", UNIT, "sin(1/sqrt(2))"),
    "deep kink": ("max", -abs(relu(3 * x) - 1), "-sin(x)", UNIT, "sin(1/3)"),
    "curved kink": ("max", x, "3*abs(x^2 - 1/2)", UNIT, "1/sqrt(2)"),
    "oblique kink": ("max", -3 * abs(x + y - THIRD), "-cos(x) - cos(y)", SQUARE, "2*cos(1/6)"),
    "both steps at once": ("sup", step(x) + step(-x), "sin(x)", LINE, "2"),
    "matching jumps": ("max", step(x), "floor(x) + cos(x)", Box(x=("-1/2", "1/2")), "1 - cos(1/2)"),
    "oblique jump": ("max", step(x + y - 1), "x^2 + y^2", SQUARE, "1/2"),
    "not attained": ("max", x, "floor(3*x)/3 - sin(x)", Box(x=(0, "1/2")), "1/3 + sin(1/3)"),
    "isolated value": ("sup", x, "floor(7*x^2)", LINE, "8"),
    "counting": ("sup", 0 * x, "binomial(5, floor(x)) + factorial(ceil(x))", Box(x=(0, 3)), "16"),
    "root at an end": ("min", x, "sqrt(x)", UNIT, "-1/4"),
    "semicircle": ("sup", x, "sqrt(1 - x^2)", LINE, "sqrt(2)"),
    "root of a difference": ("sup", 0 * x, "sqrt(x - x^2)", UNIT, "1/2"),
    "variable exponent": ("max", 0 * x, "x^x", Box(x=("1/10", 1)), "-exp(-1/e)"),
    "near a pole": ("sup", 0 * x, "1/((x - 1/3)^2 + 1e-20)", LINE, "1e20"),
    "irrational end": ("max", x, "sin(x)", Box(x=(0, "pi")), "pi"),
    "irrational point": ("max", x + y, "sin(x)", Box(x="pi", y=(0, 1)), "pi + 1"),
    "union": ("max", activate("cos", x), "0", Box(x=(-3, -2)) | Box(x=(1, 2)), "cos(1)"),
    "cut": (
        "max",
        tanh(x) + tanh(y),
        "0",
        Box(x=(0, 1), y=(0, 1)).where("x + y <= 1"),
        "2*tanh(1/2)",
    ),
    "segment": ("max", 0 * x, "-sin(x)*sin(y)", SQUARE.where("x + y == 1/3"), "sin(1/6)^2"),
    "simplex": (
        "sup",
        0 * x,
        "sqrt(1 - x - y)",
        Polytope("x y", "x >= 0", "y >= 0", "x + y <= 1"),
        "1",
    ),
    "ridge": ("max", activate("cos", x + 2 * y - THIRD), "0", SQUARE, "1"),
    "three inputs": ("max", x + y + z, "x^2 + y^2 + 2*z^2 - cos(x - y)", CUBE, "13/8"),
    "two outputs": ("sup", [tanh(x), activate("exp", x)], ["x", "x"], LINE, "e - 1"),
    "two networks": ("sup", tanh(x), Network([x], [tanh(-x)]), LINE, "2*tanh(1)"),
    "whole line": ("max", activate("gaussian", x - 5), "0", Reals("x"), "1"),
    "l1": ("l1", 0 * x, "sin(3*x)", Box(x=(0, "pi")), "2"),
    "l1 with a jump": ("l1", step(x - THIRD), "exp(x)", UNIT, "e - 1 - 2/3"),
    "l1 of a union": ("l1", 0 * x, "exp(x)", Box(x=(-1, 0)) | UNIT, "e - 1/e"),
    "l2": ("l2", x, "sin(x)", UNIT, "sqrt(5/6 - 2*sin(1) + 2*cos(1) - sin(2)/4)"),
    "l2 in two inputs": ("l2", activate("exp", x + y), "0", SQUARE, "(e^2 - e^-2)/2"),
    "lipschitz": (
        "lipschitz",
        activate("sigmoid", 3 * x + 4 * y),
        "0",
        Box(x=(0, 1), y=(0, 1)),
        "5/4",
    ),
    "carried sign": ("lipschitz", relu(x) - relu(-x), "sin(x)", LINE, "1 - cos(1)"),
    "steepest at a kink": ("lipschitz", 0 * x, "relu(1/2 - x^2)", UNIT, "sqrt(2)"),
    "partial": ("partial", tanh(x) + tanh(3 * y - 1), "0", SQUARE, "3"),
    "w1inf": ("w1inf", tanh(x) + 5, "0", LINE, "5 + tanh(1)"),
    "variation": ("variation", tanh(x), "0", LINE, "2*tanh(1)^2"),
    "variation with kinks": ("variation", abs(x - THIRD), "cos(x)", LINE, "2 + 2*sin(1)"),
}


@pytest.mark.parametrize("name", KNOWN)
def test_value_near_misses_and_replay(name):
    *problem, value = KNOWN[name]
    verdict, value = settle(*problem), exact(value)
    assert verdict.status == "proved"
    assert value >= verdict.lower and value <= verdict.upper
    replayed = check_certificate(json.loads(json.dumps(write_certificate(verdict))))
    assert (replayed.lower, replayed.upper) == (verdict.lower, verdict.upper)
    for shift, status in ((1, "proved"), (-1, "refuted")):
        bound = value + abs(value) * Fraction(shift, 10**6)
        assert settle(*problem, bound, sharpen=False).status == status


def test_a_hundred_digits():
    verdict = settle("sup", x / 2, "sin(x)", Box(x=(0, 2)), digits=100)
    assert verdict.status == "proved" and verdict.upper - verdict.lower < mpq(1, 10**101)
    assert exact("sqrt(3)/2 - pi/6") >= verdict.lower


def test_a_bound_far_closer_than_the_digits_asked_for():
    problem = ("max", activate("exp", x), "0", UNIT)
    assert settle(*problem, "e + 1e-40").status == "proved"
    assert settle(*problem, "e - 1e-40").status == "refuted"


def test_the_search_stops_once_the_bound_is_decided():
    problem = ("sup", x / 2, "sin(x)", Box(x=(0, 2)), 1)
    rough, sharp = settle(*problem, sharpen=False), settle(*problem)
    assert rough.status == sharp.status == "proved"
    assert sharp.upper - sharp.lower < mpq(1, 10**10) < rough.upper - rough.lower


def test_a_product_whose_weights_cancel():
    h = Fraction(1, 2**15)
    plus, minus = (tanh(1 + h * u) + tanh(1 - h * u) for u in (x + y, x - y))
    network = Network([x, y], [(plus - minus) * f"1/(-8*{h**2}*tanh(1)*(1 - tanh(1)^2))"])
    verdict = prove(sup_error(network, "x*y", on=SQUARE))
    corner = abs(network(1, 1) - 1)
    assert network.largest_parameter > 2**27 and verdict.status == "proved"
    assert corner >= verdict.lower and corner <= verdict.upper


def test_cancellation_that_one_point_does_not_reveal():
    # Near 0 the two units agree to 60 digits; at the point that is sampled first both vanish.
    a, b = (activate("gaussian", 100 * x + shift) for shift in (0, Fraction(1, 10**60)))
    verdict = settle("sup", (a - b) * 10**60 + x / 10**30, "0", LINE)
    assert verdict.status == "proved"
    assert abs(exact("sqrt(2/e)") - verdict.upper) < Fraction(1, 10**9)


def test_identical_units_cancel_exactly():
    network = Network([x, y], [activate("sigmoid", tanh(x * "pi" + y) - tanh(y + "e")) * "sqrt(3)"])
    assert settle("sup", network, network, SQUARE, 0).status == "proved"
    assert settle("sup", tanh(2 * x), "tanh(2*x)", Reals("x"), 0).status == "proved"


def test_ties_at_rational_values_are_settled():
    problem = ("sup", activate("sigmoid", 100 * x), "heaviside(x)", Reals("x"), "1/2")
    assert settle(*problem, "<=").status == "proved"
    assert settle(*problem, "<").status == "refuted"
    assert settle("min", x, "sin(x)", UNIT, 0, ">=").status == "proved"
    cancelling = "10^6*(2/(1 - x/1000) - 1/(1 - x/500) - 1)"
    assert (
        settle("max", 0 * x, cancelling, UNIT, "10^6*(500/499 + 1 - 2000/999)", "==").status
        == "proved"
    )


@pytest.mark.parametrize(
    "problem",
    [("sup", tanh(x), "0", UNIT, "tanh(1)"), ("sup", activate("cos", x), "sin(x + pi/2)", UNIT, 0)],
)
def test_other_ties_stay_undecided_with_the_reason(problem):
    verdict = settle(*problem)
    assert verdict.status == "undecided" and "attained exactly" in verdict.reason


@pytest.mark.parametrize(
    ("target", "on", "place"),
    [
        ("log(x)", LINE, "at x = 0"),
        ("1/x", UNIT, "at x = 0"),
        ("1/(x - 1/3)", LINE, "at x = 1/3"),
        ("sqrt(x)", LINE, "at x = -1"),
        ("sqrt(x - 1e-100)", UNIT, "at x = 0"),
        ("x/x", LINE, "at x = 0"),
        ("log(x) - log(x)", UNIT, "at x = 0"),
        ("1/(x^2 - 1/2)", UNIT, "near x = 0.7071067"),
        ("1/cos(2*x)^2", UNIT, "near x = 0.7853981"),
        ("factorial(x)", UNIT, "at x = 1/2"),
        ("1/(x - 1000)", Reals("x"), "at x = 1000"),
        ("1/(x - x)", UNIT, "everywhere"),
    ],
)
def test_an_undefined_target_is_an_error_even_if_a_witness_refutes_the_bound(target, on, place):
    with pytest.raises(InputError, match=place):
        prove(sup_error(Network([x], [tanh(x) + 100]), target, on=on) <= 1)


@pytest.mark.parametrize(("norm", "bound", "relation"), [("sup", 1, ">="), ("min", -1, "<")])
def test_a_witness_waits_until_the_target_is_shown_to_be_defined(norm, bound, relation):
    verdict = settle(norm, 0 * x, "1/(x^2 - x + 1/3)", UNIT, bound, relation, sharpen=False)
    assert verdict.status == "proved"


def test_a_pole_outside_the_cuts_is_no_error():
    assert (
        settle("max", 0 * x, "-1/(x + y)", SQUARE.where("x + y >= 1/2"), "2.1").status == "proved"
    )


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (("sup", x, "sin(x)", Reals("x")), "tails"),
        (("sup", x, "sqrt(sin(x))", Box(x=(0, "pi"))), "sqrt(relu(...))"),
        (("l1", x, "exp(x)", LINE | UNIT), "overlap"),
        (("l2", tanh(x), "0", Reals("x")), "bounded"),
        (("lipschitz", step(x), "sin(x)", LINE), "without jumps"),
        (("lipschitz", tanh(x), "0", Box(x=(-3, -2)) | UNIT), "convex"),
        (("partial", tanh(x + y), "0", SQUARE.where("x == y")), "full dimension"),
    ],
)
def test_what_is_declined_says_why(problem, reason):
    verdict = settle(*problem)
    assert verdict.status == "undecided" and reason in verdict.reason


def test_an_infinite_slope_refutes_any_lipschitz_bound():
    assert settle("lipschitz", x, "sqrt(x)", UNIT, 1000, sharpen=False).status == "refuted"


def test_running_out_of_time_keeps_the_enclosure_so_far():
    attempt, ticks = attempt_at("sup", x / 2, "sin(x)", Box(x=(0, 2)), digits=300), iter(range(20))

    def tick():
        if next(ticks, None) is None:
            raise OutOfTime

    attempt.tick = tick
    with pytest.raises(OutOfTime):
        find_by_taylor_models(attempt)
    assert mpq(34, 100) < attempt.ledger.lower < attempt.ledger.upper < mpq(35, 100)


@pytest.mark.parametrize("activation", ["sigmoid", "gaussian"])
def test_mhaskar_takes_any_target(activation):
    for target, reached, missed in (("exp(x)*sin(3*x)", "1e-4", "1e-9"), ("abs(x)", "0.1", "0.01")):
        error = sup_error(mhaskar(8, target, activation), target, on=LINE)
        assert error <= reached
        assert not error <= missed
    with pytest.raises(InputError, match="undefined at x"):
        mhaskar(2, "log(x)", activation)


def test_a_case_that_a_curved_kink_leaves_empty_is_dropped():
    clipped = 1 - relu(1 - x * (15 + x**2) / (15 + 6 * x**2))
    verdict = settle("sup", clipped, "tanh(x)", Box(x=(0, 5)), "0.02", sharpen=False)
    assert verdict.status == "proved"


@pytest.mark.parametrize(
    ("norm", "formula", "on", "bound"),
    [
        ("l2", "exp(-x^2)*exp(-y^2)", Box(x=(0, 2), y=(0, 2)), "0.63"),
        ("l1", "x - 1/3 + sin(y)/10^6", Box(x=(0, 1), y=(0, 1)), "0.277779"),
        ("l1", "heaviside(1/3 - max(x, y))", Box(x=(0, 1), y=(0, 1)), "0.112"),
    ],
)
def test_the_cells_of_an_integral_are_halved_where_it_varies(norm, formula, on, bound):
    attempt = attempt_at(norm, 0, formula, on, bound, sharpen=False)
    find_by_taylor_models(attempt)
    assert decide(attempt.ledger, attempt.goal, "").status == "proved"
    assert len(attempt.ledger.entries[-1].step["moves"]) < 600
