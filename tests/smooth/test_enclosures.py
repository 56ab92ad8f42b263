"""Soundness against mpmath, at precisions so low that any missing error term would show."""

from fractions import Fraction
from itertools import product

import mpmath
import pytest
from flint import arb, arb_poly
from gmpy2 import mpq
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from smooth.first_cells import MP, closed, grid, holds, residual, value_at

from verify import Box, InputError, Network, layer, sup_error
from verify.kernel.balls import ball, enclose_call, ends, precision
from verify.kernel.formula import FUNCTIONS
from verify.kernel.ledger import Ledger
from verify.kernel.network import ACTIVATIONS
from verify.kernel.smooth.cells import Move
from verify.kernel.smooth.expansion import expand
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.models import space_of, span, spread
from verify.kernel.smooth.prepared import prepare
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.smooth.rule import roots_of, taylor_step

quick = settings(
    max_examples=150, derandomize=True, database=None, deadline=None, phases=[Phase.generate]
)
bits = st.integers(8, 70)
# Sixteenths are exact in mpmath, so that it takes the right side of every jump.
numbers = st.integers(-48, 48).map(lambda n: Fraction(n, 16))
weights = numbers | st.sampled_from(["sqrt(2)", "-pi/4", "sin(1)"])
UNTAMED = {"exp", "sinh", "cosh", "sqrt", "log", "log2", "asin", "tan", "relu_derivative"}
UNARY = [
    *(
        f"{name}({{}})"
        for name in ("abs", "relu", "sin", "cos", "tanh", "sigmoid", "floor", "ceil")
    ),
    *("heaviside({})", "exp(({})/4)", "({})^2", "({})^3", "sqrt(abs({}))", "abs({})^(3/2)"),
    *(
        "erf({})",
        "atan({})",
        "asin(sin({})/2)",
        "sign({})",
        "log(1 + exp(9*({})))",
        "1/cosh(5*({}))",
    ),
    *("log(1 + abs({}))", "log2(2 + sin({}))", "1/(1 + ({})^2)", "(-2 - abs({}))^-3", "2^cos({})"),
]
BINARY = ["({}) + ({})", "({}) - ({})/2", "({})*({})", "min({}, {})", "max({}, {})"]


def formulas(names):
    leaves = st.builds("({})*{} + ({})".format, numbers, st.sampled_from(names), numbers)
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds(str.format, st.sampled_from(UNARY), inner)
            | st.builds(str.format, st.sampled_from(BINARY), inner, inner)
        ),
        max_leaves=3,
    )


@st.composite
def problems(draw):
    names = "xyz"[: draw(st.integers(1, 3))]
    layers, columns = [], len(names)
    for units in [*draw(st.lists(st.integers(1, 3), max_size=2)), 1]:
        rows = [[draw(weights) for _ in range(columns)] for _ in range(units)]
        kinds = [draw(st.sampled_from(sorted(set(ACTIVATIONS) - UNTAMED))) for _ in rows]
        layers.append(layer(rows, [draw(numbers) for _ in rows], kinds, slope="1/4"))
        columns = units
    sides = {}
    for name in names:
        low = draw(numbers)
        sides[name] = (low, low + draw(st.sampled_from([0, 1, 1, 8, 64])) * Fraction(1, 32))
    return sup_error(Network.from_layers(layers), draw(formulas(names)), on=Box(**sides)).problem


def box_of(problem):
    return [tuple(span) for span in problem.region.parts[0].spans]


@quick
@given(problems(), bits, st.integers(1, 7))
def test_models_and_ranges_hold_the_value_at_every_point(problem, bits, order):
    prepared, box = prepare(Ledger(problem)), box_of(problem)
    limits, form = closed(box), prepared.objectives[0].quantity.whole
    with precision(bits):
        models, ranges, _ = expand(prepared.cache, [form], limits, order)
        assume(models is not None)
        tight = Ranges(prepared.cache, limits).tight(form)
        for ts, point in grid(box):
            value = residual(problem, point)
            assert holds(tight, value)
            assert holds(ends(space_of(len(ts)).value(models[0], list(map(ball, ts)))), value)
            assert holds(ranges[0] or tight, value)


@quick
@given(problems(), bits, st.data())
def test_any_moves_give_a_true_bound(problem, bits, data):
    ledger = Ledger(problem)
    roots = ledger.shared(roots_of)(bits)
    prepared = roots[0].prepared
    models = [st.just(Move("model", group, number=order)) for group in (0, 1) for order in (2, 5)]
    places = st.sampled_from([mpq(0), *(x for _, point in grid(box_of(problem)) for x in point)])
    splits = st.builds(
        Move, st.sampled_from(["split", "cases"]), st.integers(1, prepared.named - 1), places
    )
    cells = roots
    with precision(bits):
        for move in [
            Move("model", 0, number=4),
            Move("model", 1, number=3),
            *data.draw(st.lists(st.one_of(*models, splits, st.just(Move("ranges"))), max_size=4)),
        ]:
            cells = [child for cell in cells for child in cell.after(move)]
    uppers = Ledger(problem).apply(taylor_step(roots, bits)).uppers
    for _, point in grid(box_of(problem)):
        assert holds((-uppers[0, -1], uppers[0, 1]), residual(problem, point))


@quick
@given(problems(), bits, st.data())
def test_derivatives_agree_with_differences(problem, bits, data):
    prepared, box = prepare(Ledger(problem)), box_of(problem)
    axis = data.draw(st.integers(0, len(box) - 1))
    form = prepared.cache.derivative(prepared.objectives[0].quantity.whole, axis + 1)
    point = [low + mpq(1 + 3 * i, 1013) for i, (low, _) in enumerate(box)]
    moved = [x + mpq(i == axis, 2**120) for i, x in enumerate(point)]
    with precision(bits):
        try:
            low, high = value_at(prepared, form, point)
        except Unbounded:
            assume(False)
    with mpmath.workprec(300):
        slope = (residual(problem, moved) - residual(problem, point)) * 2**120
    assert holds((low - mpq(1, 2**60), high + mpq(1, 2**60)), slope)


@quick
@given(
    st.sampled_from(sorted({*FUNCTIONS, "/", "^", "*"} - {"factorial", "binomial"})),
    st.lists(st.tuples(numbers, st.sampled_from([0, 0, 1, 20])), min_size=2, max_size=2),
    bits,
)
def test_balls_hold_every_value_and_are_not_finite_where_there_is_none(op, given_balls, bits):
    sides = [(mpq(c), mpq(c) + mpq(width, 8)) for c, width in given_balls]
    sides = sides[: 2 if op in ("/", "^", "*", "min", "max") else 1]
    with precision(bits):
        try:
            found = ends(
                enclose_call(op, [a if a == b else ball(a).union(ball(b)) for a, b in sides])
            )
        except InputError:
            found = ends(arb.nan())
    for point in product(*({a, b, (a + b) / 2, min(max(a, mpq(0)), b)} for a, b in sides)):
        with mpmath.workprec(300):
            try:
                value = MP.apply(op, list(map(MP.rational, point)))
            except ZeroDivisionError:
                value = mpmath.inf
        if isinstance(value, mpmath.mpf) and mpmath.isfinite(value):
            assert holds(found, value)
        else:
            assert found == ends(arb.nan())


@pytest.mark.parametrize("digits", [8, 2000])
@pytest.mark.parametrize("index", [2, 4, 64, 1000])
def test_flint_does_not_take_an_even_place_for_a_square(digits, index):
    # In several variables, that place of a model may hold an odd monomial.
    with precision(digits):
        values = span(arb_poly([0] * index + [1]))
    assert values.contains(-1) and values.contains(1)


def test_flint_keeps_a_failed_bound_from_becoming_finite():
    nan, one = arb.nan(), arb(1)
    joins = [
        join(*pair) for join in (arb.union, arb.min, arb.max) for pair in ((nan, one), (one, nan))
    ]
    ends_of_nan = [nan.lower(), nan.upper(), nan.abs_lower(), nan.abs_upper(), nan.rad()]
    others = [spread(nan), nan.nonnegative_part(), nan * 0, span(arb_poly([1, nan]))]
    assert not any(value.is_finite() for value in (*joins, *ends_of_nan, *others))


def test_the_traps_of_python_flint_are_avoided():
    with precision(53):
        assert ends(enclose_call("^", [arb(0, 1), mpq(2)]))[0] == 0
        assert not enclose_call("max", [arb.nan(), mpq(1)]).is_finite()
        assert not enclose_call("*", [arb.nan(), mpq(0)]).is_finite()
        low, high = ends(enclose_call("sigmoid", [mpq(-1000)]))
        assert 0 < low < high < low * (1 + mpq(1, 2**40))
        assert ends(arb(2) ** 2**30) == (mpq(2) ** 2**19, float("inf"))
