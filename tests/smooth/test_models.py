"""The arithmetic of Taylor models and their peaks, against exact polynomials."""

import math
from itertools import product
from random import Random

import pytest
from flint import arb, arb_poly
from gmpy2 import mpq
from smooth.first_cells import just_above, just_around

from verify.kernel.balls import above, ball, ends
from verify.kernel.smooth.models import Space, span
from verify.kernel.smooth.peaks import highest

pytestmark = pytest.mark.usefixtures("working_precision")
DIMENSIONS = pytest.mark.parametrize("dimension", [1, 2, 3])
COARSE = mpq(1, 2**20)  # a radius has only 30 bits


def model_of(space, terms):
    """From coefficients by monomial, such as {"": 1, "xxy": 2}."""
    given = {tuple(map("xyz".index, letters)): c for letters, c in terms.items()}
    monomials = space.monomials(max(map(len, given)))
    coefficients = (given.get(monomial, 0) for monomial in monomials)
    return arb_poly([c if isinstance(c, arb) else ball(mpq(c)) for c in coefficients])


def random_terms(dimension, degree, seed):
    random, letters = Random(seed), "xyz"[:dimension]
    words = {"".join(sorted(w)) for k in range(degree + 1) for w in product(letters, repeat=k)}
    return {word: mpq(2 * random.randint(-8, 8) + 1, 8) for word in sorted(words)}


def exact_value(terms, point):
    return sum(mpq(c) * math.prod(point["xyz".index(v)] for v in word) for word, c in terms.items())


def points(dimension):
    return product([mpq(-1), mpq(3, 8), mpq(1)], repeat=dimension)


def found_value(space, model, point):
    return ends(space.value(model, list(map(ball, point))))


def agrees(space, model, function):
    return all(
        just_around(found_value(space, model, t), function(t), function(t))
        for t in points(space.dimension)
    )


@pytest.mark.parametrize(("dimension", "order"), [(1, 1024), (2, 508), (8, 12), (508, 2), (509, 1)])
def test_the_highest_order_is_the_last_with_at_most_130000_coefficients(dimension, order):
    assert Space(dimension).highest_order == order


@DIMENSIONS
def test_sizes_and_degrees(dimension):
    for degree in (3, 0, 1):
        size = math.comb(degree + dimension, dimension)
        assert Space(dimension).size(degree) == size
        assert Space(dimension).degree(arb_poly([1] * size)) == degree
        assert Space(dimension).degree(arb_poly([1] * (size + 1))) == degree + 1
    assert Space(dimension).degree(arb_poly([])) == 0


@DIMENSIONS
@pytest.mark.parametrize(("m", "n"), [(0, 2), (1, 1), (3, 1), (2, 3)])
def test_a_product_is_exact_up_to_its_order_and_encloses_beyond(dimension, m, n):
    space, a, b = Space(dimension), random_terms(dimension, m, 0), random_terms(dimension, n, 1)
    for order in range(1, m + n + 2):
        model, error = space.product(model_of(space, a), model_of(space, b), order)
        dropped = sum(abs(a[u] * b[v]) for u in a for v in b if len(u + v) > order)
        assert space.degree(model) == min(order, m + n)
        assert above(error) <= dropped * (1 + COARSE)
        for t in points(dimension):
            low, high = found_value(space, model, t)
            assert low <= exact_value(a, t) * exact_value(b, t) <= high
            assert high - low <= 2 * dropped * (1 + COARSE)


@pytest.mark.parametrize(("dimension", "word"), [(1, "xx"), (2, "yy"), (2, "xy")])
def test_what_a_product_drops_may_have_either_sign(dimension, word):
    space = Space(dimension)
    model, _ = space.product(model_of(space, {word: -2}), model_of(space, {"x": 3}), 2)
    assert just_around(ends(span(model)), -6, 6, COARSE)


@DIMENSIONS
def test_a_ridge_is_the_series_at_the_linear_form(dimension):
    space, slopes = Space(dimension), [mpq(1, 2), mpq(-3), mpq(5, 4)][:dimension]
    terms = random_terms(1, 4, 0)
    model = space.ridge(model_of(Space(1), terms), list(map(ball, slopes)))
    assert agrees(space, model, lambda t: exact_value(terms, [sum(map(mpq.__mul__, slopes, t))]))


@DIMENSIONS
@pytest.mark.parametrize("degree", [0, 1, 4])
def test_restrictions_and_slices_keep_the_values(dimension, degree):
    space, terms = Space(dimension), random_terms(dimension, degree, 2)
    model = model_of(space, terms)
    for axis, t in product(range(dimension), points(dimension)):
        moved = [(x + 1) / 4 if i == axis else x for i, x in enumerate(t)]
        part = space.restricted(model, axis, arb_poly([0.25, 0.25]))
        assert found_value(space, part, t) == (exact_value(terms, moved),) * 2
        slices = [found_value(space, each, t)[0] for each in space.slices(model, axis)]
        assert len(slices) == degree + 1
        assert sum(c * t[axis] ** k for k, c in enumerate(slices)) == exact_value(terms, t)


@pytest.mark.parametrize("dimension", [1, 2])
def test_a_restriction_moves_negligible_degrees_into_the_error(dimension):
    space = Space(dimension)
    terms = {"": arb(0, 1), "xx": "1/1024", "xxx": "1/1024", "xxxx": "1/512", "xxxxx": "-1/256"}
    model = space.restricted(model_of(space, terms), 0, arb_poly([0, 1]))
    assert space.degree(model) == 2
    assert just_above(above(model[0]), 1 + mpq(7, 1024), COARSE)
    model = space.restricted(model_of(space, terms | {"xxxx": "1/32"}), 0, arb_poly([0, 1]))
    assert space.degree(model) == 4


@pytest.mark.parametrize(
    ("terms", "low", "high"),
    [
        ({"": 1, "x": 5, "xx": 3, "xy": 7, "xxy": 9, "xxyy": 18, "yyyy": -5}, 3, 3),
        ({"x": arb(5, 1)}, "-1/2", "1/2"),  # |t| is t times a coefficient in [-1, 1]
        ({"xyy": arb(5, 6)}, -1, 1),
        ({"yy": arb(6, 3)}, 1, 3),
    ],
)
def test_a_mean_allows_for_coefficients_that_vary_in_their_balls(terms, low, high):
    space = Space(2)
    assert just_around(ends(space.mean(model_of(space, terms))), low, high, COARSE)


def test_the_reach_adds_up_all_terms_but_the_constant():
    space = Space(2)
    model = model_of(space, {"": 9, "x": -1, "y": 2, "xx": -4, "yyy": 8})
    assert just_above(above(space.reach(model)), 15, COARSE)


@pytest.mark.parametrize(
    ("terms", "top", "where"),
    [
        ({"": 1, "x": -2}, 3, [-1]),
        ({"x": 3, "xx": -1}, 2, [1]),
        ({"x": -4, "xx": -1, "xxx": "1/4"}, "11/4", [-1]),
        ({"x": 1, "xx": -1}, "1/4", [0.5]),
        ({"x": "35/64", "xx": -1, "xxx": "-1/4"}, "9/128", [0.25]),
        ({"x": 1, "xx": 1}, 2, [1]),
        ({"x": 1, "y": -2}, 3, [1, -1]),
        ({"x": 3, "xx": -1, "y": -5, "yy": -1, "xy": "1/2"}, "11/2", [1, -1]),
        ({"x": 1, "xx": -1, "y": -1, "yy": -2}, "3/8", [0.5, -0.25]),
        ({"x": 1, "xx": -1, "xy": 1, "yy": -1}, "1/3", [2 / 3, 1 / 3]),
        ({"xx": -1, "xy": 1, "y": 2}, "9/4", [0.5, 1]),
        ({"xx": -2, "xy": 2, "yy": "-1/2"}, 0, None),
        ({"x": 1, "xxy": 1, "y": -4}, "17/4", [0.5, -1]),
        # -(x - y/2)^2 (1 - x/8), and its mirror image plus x^2/2, peak along a line.
        ({"xx": -1, "xy": 1, "yy": "-1/4", "xxx": "1/8", "xxy": "-1/8", "xyy": "1/32"}, 0, None),
        ({"yy": -1, "xy": 1, "xx": "1/4", "yyy": "1/8", "xyy": "-1/8", "xxy": "1/32"}, "1/2", None),
        ({"x": 1, "xx": -1, "yy": -1, "yz": 1, "z": 2}, "5/2", [0.5, 0.5, 1]),
    ],
)
def test_the_peak_of_a_monotone_or_concave_model_is_found(terms, top, where):
    space = Space(len(set("".join(terms))))
    found, peak = highest(space, model_of(space, terms))
    assert just_above(above(found), top, COARSE)
    assert where is None or list(map(float, peak)) == pytest.approx(where, abs=1e-5)


@pytest.mark.parametrize(
    ("terms", "top"),
    [
        ({"x": arb(0, 1), "xx": -1}, "1/4"),
        ({"x": arb(0, 1), "xx": arb(-2, 1)}, "1/4"),
        ({"x": arb(0, 1), "xx": arb(-2, 1), "y": 1}, "5/4"),
        ({"x": arb(3, 1), "xx": arb(0, 0.5)}, "9/2"),
    ],
)
def test_a_peak_allows_for_every_coefficient_in_its_ball(terms, top):
    space = Space(len(set("".join(terms))))
    assert just_above(above(highest(space, model_of(space, terms))[0]), top, COARSE)


@DIMENSIONS
def test_no_value_of_a_nearly_concave_model_is_above_its_peak(dimension):
    space, steps = Space(dimension), (32, 4, 2)[dimension - 1]
    grid = [
        [arb(k) / steps for k in ks] for ks in product(range(-steps, steps + 1), repeat=dimension)
    ]
    for seed in range(60 // dimension):
        terms = random_terms(dimension, 3, seed)
        terms = {word: c / (1, 1, 3, 4 * dimension)[len(word)] for word, c in terms.items()}
        terms |= {letter * 2: mpq(-1 - seed % 3, 2) for letter in "xyz"[:dimension]}
        model = model_of(space, terms)
        top, peak = highest(space, model)
        assert all(abs(t) <= 1 for t in peak)
        assert not any(space.value(model, t) > top for t in [peak, *grid])
        assert above(top) <= above(span(model)) + COARSE


@pytest.mark.parametrize("degree", [1, 2])
def test_no_monomials_are_listed_past_the_degree_in_use(degree):
    """In a thousand variables, those of degree three would fill the memory."""
    space, count = Space(6), math.comb(6 + degree, degree)
    model = arb_poly([1] * count)
    space.product(model, model, degree)
    space.slices(model, 0)
    assert len(space._monomials) == count
