from fractions import Fraction
from itertools import product
from math import factorial
from random import Random

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from verify import (
    Box,
    FeatureSpan,
    InputError,
    Network,
    Polytope,
    Reals,
    exact,
    gram_matrix,
    inner_product,
    inputs,
    integral,
    prove,
    relu,
)

LINE, SQUARE = Box(x=(-1, 1)), Box(x=(-1, 1), y=(-1, 1))
FIVE = [f"relu(x - ({b}))" for b in ("-2", "-1", "-1/2", "0", "1/2")]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)
small = st.integers(-3, 3)


def is_close(number, reference, digits=12):
    return abs(float(number) - float(reference)) <= 10**-digits * (1 + abs(float(reference)))


@pytest.mark.parametrize(
    ("formula", "domain", "value"),
    [
        ("x^2", LINE, "2/3"),
        ("abs(x)^3", LINE, "1/2"),
        ("x*sin(pi*x)", LINE, "2/pi"),
        ("x*exp(x)", Box(x=(0, 1)), "1"),
        ("sin(x + 1)^2 + cos(x + 1)^2", LINE, "2"),
        ("sin(x)", Box(x=(0, "pi")), "2"),
        ("x", Box(x=(0, "sqrt(2)")), "1"),
        ("x", Box(x=1), "0"),
        ("heaviside(x - 1/3) + heaviside(0*x)", LINE, "8/3"),
        ("relu(1 - relu(1 - 4*x))", LINE, "7/8"),
        ("relu(-(x + y)/sqrt(2))", Box(x=(0, 1), y=(-1, 0)), "sqrt(2)/12"),
        ("relu(-(1 + pi)*(x - 1/2))", LINE, "9*(1 + pi)/8"),
        ("heaviside(sqrt(2^65)*x - 2^32*sqrt(2)*x)", LINE, "2"),
        ("max(-1 + 0*x, -2) + abs(0*x - pi)", LINE, "2*pi - 2"),
        ("relu(exp(x) - 2*exp(x)/2 + x^2*exp(x)*exp(-x) - x^2 + x)", LINE, "1/2"),
        ("max(x, y, z)", Box(x=(0, 1), y=(0, 1), z=(0, 1)), "3/4"),
        ("min(x, y, z)", Box(x=(0, 1), y=(0, 1), z=(0, 1)), "1/4"),
        ("x^2*y", Polytope("x y", "x >= 0", "y >= 0", "x + y <= 1"), "1/60"),
        ("2^-3*log(2)*x^0", LINE, "log(2)/4"),
    ],
)
def test_known_integrals_and_their_near_misses(formula, domain, value):
    assert prove(integral(formula, on=domain) == value).status == "proved"
    assert prove(integral(formula, on=domain) <= f"{value} - 2^-300").status == "refuted"


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5])
def test_a_corner_of_the_cube(d):
    names = [f"x{i}" for i in range(d)]
    corner = integral(f"relu(1 - {' - '.join(names)})", on=Box(**dict.fromkeys(names, (0, 1))))
    assert corner == Fraction(1, factorial(d + 1))


def test_a_box_without_kinks_may_have_many_dimensions():
    names = [f"x{i}" for i in range(40)]
    wave = f"sin(pi*({'+'.join(names)}))"
    assert inner_product(wave, wave, on=Box(**dict.fromkeys(names, (-1, 1)))) == "1/2"


@seeded
@given(small, small, small, st.integers(0, 3), small, st.sampled_from(["1", "pi/5", "sqrt(8)"]))
def test_on_a_line_against_quadrature(a, b, rate, power, kink, scale):
    formula = f"x^{power}*exp({rate}*x)*sin(({scale})*({a}*x + {b}) + 1)*abs(4*x - {kink})"
    s = float(exact(scale))
    reference = mpmath.quad(
        lambda x: (
            x**power * mpmath.exp(rate * x) * mpmath.sin(s * (a * x + b) + 1) * abs(4 * x - kink)
        ),
        [-1, kink / 4, 1],
    )
    assert is_close(integral(formula, on=LINE), reference)


@seeded
@given(small, small, st.integers(0, 2), st.integers(0, 2), st.sampled_from(["1", "pi", "pi/7"]))
def test_on_a_triangle_against_quadrature(a, b, m, n, scale):
    nodes, weights = np.polynomial.legendre.leggauss(40)
    x, u = np.meshgrid(nodes, nodes)
    y = -1 + (x + 1) * (u + 1) / 2  # from -1 up to x
    values = (x - y) * x**m * y**n * np.cos(float(exact(scale)) * a * x + np.pi * b * y)
    reference = weights @ (values * (x + 1) / 2) @ weights
    formula = f"relu(x - y)*x^{m}*y^{n}*cos({scale}*{a}*x + pi*{b}*y)"
    assert is_close(integral(formula, on=SQUARE), reference)


def nested_kinks(random, depth):
    """A formula that bends only where x or y is whole, or x = y, or x = -y."""
    if depth == 0:
        return random.choice(["x", "y", "-x", "-y", "x", "y", "1", "-1"])
    a, b = nested_kinks(random, depth - 1), nested_kinks(random, depth - 1)
    return random.choice([f"max({a}, {b})", f"min({a}, {b})", f"relu({a})", f"abs({a})"])


@pytest.mark.parametrize("seed", range(12))
def test_nested_kinks_on_a_polygon_against_quadrature(seed):
    random = Random(seed)
    smooth = random.choice(["1", "x*y - 1", "exp(x - y)", "y*sin(x + 1)", "cos(pi*x/3 + pi*y)"])
    f = f"{nested_kinks(random, 3)}*({smooth})"
    g = f"{nested_kinks(random, 2)} - heaviside({nested_kinks(random, 1)})"
    # The diagonals of the unit squares cut the domain into triangles, on which all is smooth.
    nodes, weights = np.polynomial.legendre.leggauss(12)
    s, t = np.meshgrid((nodes + 1) / 2, nodes)
    mass = np.outer(weights, weights) * s
    names = {"max": np.maximum, "min": np.minimum, "relu": lambda z: np.maximum(z, 0)}
    names |= {"heaviside": lambda z: np.heaviside(z, 1)}
    function = sympy.lambdify("x, y", f"({f})*({g})", [names, "numpy"])
    triangles = [
        complex(i, j) + (1 + 1j + 1j**turn * s * (1 + 1j * t)) / 2
        for i, j, turn in product((-1, 0, 1), (-1, 0), range(4))
    ]
    inside = [z for z in triangles if z.real.mean() + z.imag.mean() < 1]
    values = sum((mass * function(z.real, z.imag)).sum() for z in inside)
    domain = Box(x=(-1, 2), y=(-1, 1)).where("x + y <= 1")
    assert is_close(inner_product(f, g, on=domain), values / (mass.sum() * len(inside)))


@seeded
@given(st.lists(small, min_size=8, max_size=8))
def test_the_shortcut_for_two_relus_agrees_with_the_general_method(c):
    cube = Box(x=(-1, 1), y=(0, 1), z=(-1, 2))
    f, g = ("relu({}*x + {}*y + {}*z + {})".format(*c[i : i + 4]) for i in (0, 4))
    assert inner_product(f, g, on=cube) == integral(f"{f}*{g}", on=cube) / 6


def test_a_network_is_matched_to_the_domain_by_name():
    x, y = inputs("x", "y")
    net = Network([y, x], [relu(relu(x) - 2 * y)])
    box = Box(x=(0, 1), y=(-1, 3))
    assert integral(net, on=box) == integral("relu(relu(x) - 2*y)", on=box)
    assert integral(net, on=box) != integral("relu(relu(y) - 2*x)", on=box)


def test_a_gram_matrix():
    third = Fraction(1, 3)
    assert gram_matrix(["1", "x", "relu(x)"], on=LINE) == [
        [1, 0, Fraction(1, 4)],
        [0, third, third / 2],
        [Fraction(1, 4), third / 2, third / 2],
    ]


def test_dependent_and_dead_features_change_nothing():
    span = FeatureSpan([*FIVE, "relu(-x)", "relu(x - 2)", "3*relu(x)"], on=LINE)
    assert span.dimension == 5
    assert span.squared_distance("x^2") == "1/2880"
    assert span.squared_distance("abs(x) + pi") == 0
    assert span.coefficients("x^2")[5:] == [0, 0, 0]


def test_a_short_distance_is_multiplied_out():
    assert str(FeatureSpan(["x"], on=LINE).squared_distance("sin(pi*x)")) == "1/2 - 3/pi^2"


def test_the_empty_span_is_the_origin():
    assert FeatureSpan([], on=LINE).squared_distance("x") == "1/3"


@pytest.mark.parametrize("target", ["x*y^2", "sin(3*x - y)", "exp(x)*cos(pi*y/3)"])
def test_the_best_combination_attains_the_distance(target):
    features = ["1", "relu(x + 2*y - 1/3)", "relu(3*x - y + 1/5)", "relu(y - x - 1/7)"]
    span = FeatureSpan(features, on=SQUARE)
    weights = [Fraction(float(w)) for w in span.coefficients(target)]
    gap = " + ".join(f"({w})*{g}" for w, g in zip(weights, features)) + f" - {target}"
    error, distance = inner_product(gap, gap, on=SQUARE), span.squared_distance(target)
    assert distance <= error <= distance + exact("1e-25")


@seeded
@given(st.lists(st.lists(small, min_size=5, max_size=5), min_size=2, max_size=7))
def test_tables_against_least_squares(rows):
    target, *features = rows
    matrix = np.array(features, dtype=float).T
    residual = matrix @ np.linalg.lstsq(matrix, target, rcond=1e-9)[0] - target
    span = FeatureSpan(features)
    assert span.dimension == int(np.linalg.matrix_rank(matrix))
    assert is_close(span.squared_distance(target), np.mean(residual**2), 9)


@pytest.mark.parametrize(
    ("formula", "domain", "message"),
    [
        ("exp(-x^2)", LINE, "argument of exp is not piecewise affine"),
        ("relu(sin(x))", LINE, "argument of relu is not piecewise affine"),
        ("tanh(x)", LINE, "argument of tanh is not constant"),
        ("1/x", LINE, "divisor is not constant"),
        ("1/(x + 2)", SQUARE, "divisor is not constant"),
        ("x^-1000", LINE, "power above"),
        ("x^-1", LINE, "negative power"),
        ("x^(1/2)", LINE, "fractional power"),
        ("2^x", LINE, "exponent is not constant"),
        ("1/relu(x - 2)", LINE, "division by zero"),
        ("log(x - x)", LINE, "positive argument"),
        ("relu(x - 1/pi)", LINE, "rational hyperplane"),
        ("relu(x)", Box(x=(-1, "pi")), "irrational"),
        ("x", Reals("x"), "bounded"),
        ("x", SQUARE.where("x == y"), "positive volume"),
        ("x", LINE | Box(x=(0, 2)), "may overlap"),
        ("y", LINE, "y"),
        ("x", (0, 1), "expected a domain"),
        ("x^1000000", LINE, "power above"),
        ("(((2*heaviside(x))^256)^256)^256", LINE, "coefficient may have at most"),
        ("(x^200)^200", LINE, "degree at most"),
        ("relu(a)", Box(**dict.fromkeys("abcdfgh", (-1, 1))), "at most 6 inputs"),
    ],
)
def test_what_has_no_closed_form_here_is_refused(formula, domain, message):
    with pytest.raises(InputError, match=message):
        integral(formula, on=domain)


def test_a_frequency_that_may_be_zero_is_never_divided_by():
    with pytest.raises(InputError, match="cannot tell"):
        integral("cos((log(6) - log(2) - log(3))*x)", on=LINE)


@pytest.mark.parametrize(
    ("features", "domain", "message"),
    [
        (["relu(x)", "sin(x)"], LINE, "must be rational"),
        ("relu(x)", LINE, "expected a list"),
        (["x", "z"], LINE, r"features\[1\]"),
        (["x"], None, "list of its values"),
        ([[1, 2], [1]], None, "expected 2 values"),
        ([["pi"]], None, "rational"),
        (["x"], Box(x=1), "positive volume"),
    ],
)
def test_bad_features_are_refused(features, domain, message):
    with pytest.raises(InputError, match=message):
        FeatureSpan(features, on=domain)
