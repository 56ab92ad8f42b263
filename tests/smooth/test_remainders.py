"""Models of low order, in few bits, on wide cells: there a remainder that is too small shows."""

import mpmath
import pytest
from flint import arb
from gmpy2 import mpq
from smooth.first_cells import (
    X,
    Y,
    cell_for,
    encloses,
    expansion,
    just_around,
    last_named,
    values_at,
)

from verify import activate
from verify.kernel.balls import ends, precision
from verify.kernel.smooth.cells import Move
from verify.kernel.smooth.models import space_of, span

pytestmark = pytest.mark.usefixtures("working_precision")


def gaussian(z):
    return activate("gaussian", z)


# Most of these cells are centred where the next coefficient is largest, or end there.
CASES = [
    ("exp(x)", [(-1, 1)]),
    ("exp(x)", [("-1/16", "1/16")]),
    ("exp(-99*x)", [("9/100", "11/100")]),
    ("sin(x)", [(-1, 1)]),
    ("cos(x)", [("-1/2", "1/2")]),
    ("tanh(x)", [("-1/2", "1/2")]),
    ("tanh(9*x)", [("9/100", "11/100")]),
    ("tanh(-x)", [(2, 5)]),
    ("sigmoid(x)", [(-1, 1)]),
    ("sigmoid(30*x)", [("9/100", "11/100")]),
    (gaussian(X), [("-1/2", "1/2")]),
    (gaussian(X), [(2, 3)]),
    ("log(x)", [("9/100", "11/100")]),
    ("log2(x)", [(4, 8)]),
    ("1/x", [("9/100", "11/100")]),
    ("x^-3", [(-9, -7)]),
    ("sqrt(x)", [(4, 8)]),
    ("x^(7/2)", [(4, 6)]),
    ("x^pi", [(4, 5)]),
    ("x^x", [(2, "9/4")]),
    ("(x + 1)^7", [(0, 1)]),
    ("exp(x^2 + x)", [("-1/4", "1/4")]),
    ("exp(exp(x))", [("-1/4", "1/4")]),
    ("exp(x + abs(x))", [("-1/8", "1/8")]),
    ("exp(x)*exp(2*x)", [("-1/4", "1/4")]),
    ("exp(x) + exp(2*x) - sin(x) + exp(x + 1/4)", [("-1/4", "1/4")]),
    ("exp(x + y)", [("-1/4", "1/4"), ("-1/8", "1/8")]),
    ("exp(x*y + x)", [("-1/4", "1/4"), ("-1/2", "1/2")]),
    ("(1 + x + y)^5", [(0, 1), (0, 2)]),
    (gaussian(X - Y), [("-1/4", "1/4"), ("-1/8", "1/8")]),
    ("1/(4 - x - y - z)", [(0, "1/4"), (0, "1/8"), (0, "1/2")]),
]


@pytest.mark.parametrize(("function", "sides"), CASES)
def test_a_model_holds_the_function_out_to_the_ends_of_its_cell(function, sides):
    for bits in (8, 14, 64):
        with precision(bits):
            cell = cell_for(function, sides, bits=bits)
            for order in (1, 2, 3, 6):
                assert encloses(cell, expansion(cell, order)[0])


@pytest.mark.parametrize(
    ("function", "sides", "order", "error"),
    [
        ("exp(x)", [(-1, 1)], 3, mpmath.e / 24),
        ("exp(x)", [(1, 2)], 5, mpmath.e**2 / 720 / 64),
        ("sin(x)", [(-1, 1)], 4, 1 / 120),
        ("log(x)", [(4, 8)], 3, 1 / 64),
        ("1/x", [(-6, -4)], 2, 1 / 256),
        ("x^(5/2)", [(1, 2)], 2, 15 / 48 / 8),
        ("sin(x + y)", [(0, 1), (0, "1/2")], 3, 0.75**4 / 24),
        ("x^3", [(-2, 2)], 2, 8),
        ("x^5*y", [(-1, 1), (-1, 1)], 6, 0),
        ("relu(x)", [(-1, 3)], 2, 3 / 8),
        ("relu(x)", [("-1/4", "3/4")], 2, 3 / 32),
        ("abs(x)", [(-3, 1)], 2, 3 / 4),
        ("max(x, y)", [(0, 3), (0, 1)], 2, 3 / 8),
        ("sin(x)", [(-9, 9)], 2, 1),
        ("sqrt(x)", [(0, 9)], 2, 3 / 2),
        ("floor(x)", [("1/2", "7/2")], 2, 3 / 2),
    ],
)
def test_the_error_is_that_of_lagrange_of_the_chord_or_of_the_range(function, sides, order, error):
    cell = cell_for(function, sides)
    model, notes = expansion(cell, order)
    assert encloses(cell, model)
    assert float(model[0].rad()) == pytest.approx(float(error), rel=1e-6)
    share = 2 if function.startswith("abs") else 1  # the loss is that of its relu
    noted = sum(float(loss.error.rad()) for loss in notes.losses)
    assert share * noted == pytest.approx(float(error), rel=1e-6)
    assert len(notes.losses) == (error != 0)


@pytest.mark.parametrize(
    ("function", "sides"),
    [
        ("exp(sin(x))", [(0, "1/64")]),
        ("x^x", [(1, "65/64")]),
        ("log(2 + x*y)", [(0, "1/64"), (1, "65/64")]),
    ],
)
def test_each_order_gains_its_share_of_bits_on_nested_functions(function, sides):
    cell = cell_for(function, sides)
    for order in (2, 3, 4):
        model, notes = expansion(cell, order)
        assert encloses(cell, model) and model[0].rad() < 2.0 ** (-6 * (order + 1))
        assert space_of(len(sides)).degree(model) == order
        assert all(loss.truncated for loss in notes.losses)
        noted = sum(loss.error.rad() for loss in notes.losses)
        assert model[0].rad() / 4 < noted < 4 * model[0].rad()


@pytest.mark.parametrize(
    ("function", "side", "switched", "level"),
    [
        ("sin(x)", (-9, 9), False, 0),
        ("sqrt(x)", (0, 9), False, 0),
        ("relu(x)", (-1, 3), True, 0),
        ("heaviside(x)", (-1, 3), True, 0),
        ("floor(x)", ("5/2", "7/2"), True, 3),
        ("floor(x)", ("5/2", "9/2"), True, 3),
        ("floor(x)", ("-9/2", "-3/2"), True, -3),
    ],
)
def test_a_loss_that_no_order_helps_says_where_to_split(function, side, switched, level):
    (loss,) = expansion(cell_for(function, [side]), 2)[1].losses
    assert (loss.truncated, loss.crossing and loss.crossing.at) == (
        False,
        level if switched else None,
    )


@pytest.mark.parametrize(
    ("function", "side", "left", "right"),
    [
        ("relu(x)", (0, "1/3"), 0, "1/3"),
        ("relu(x)", ("-1/3", 0), 0, 0),
        ("abs(3*x - 1)", (0, "1/3"), 1, 0),
        ("max(x, 1/3)", (0, "1/3"), "1/3", "1/3"),
        ("max(x + 1, x^2)", (0, 1), 1, 2),
        ("max(x^2, x + 1)", (0, 1), 1, 2),
        ("abs(x^2 + x + 1)", (0, 1), 1, 3),
        ("abs(-x^2 - x - 1)", (0, 1), 1, 3),
        ("heaviside(3*x - 1)", ("1/3", 1), 1, 1),
        ("heaviside(1 - x^2)", ("1/3", 1), 1, 1),
        ("heaviside(x^2 - x - 1/8)", (0, 1), 0, 0),
        ("floor(x^2 - x + 21/8)", (0, 1), 2, 2),
        ("factorial(floor(x))", (3, "7/2"), 6, 6),
        ("exp(x - 3) + x^pi - 3^pi", (3, 3), 1, 1),
    ],
)
def test_a_kink_or_jump_that_does_not_cross_the_cell_costs_nothing(function, side, left, right):
    cell = cell_for(function, [side])
    model, notes = expansion(cell, 2)
    assert not notes.losses
    for t, value in ((-1, left), (1, right)):
        assert just_around(values_at(cell, model, [mpq(t)]), value, value)


@pytest.mark.parametrize(
    ("function", "error"), [("tanh(x)", 0.36), ("sin(x)", 0.43), ("erf(x)", 0.47)]
)
def test_a_secant_takes_over_on_a_wide_cell(function, error):
    cell = cell_for(function, [(-2, 2)])
    model, _ = expansion(cell, 2)
    assert encloses(cell, model) and len(model) == 2 and model[0].rad() < error


def test_a_jump_is_decided_by_the_case_that_the_cell_stands_for():
    cell = cell_for("heaviside(log(x^2 - x + 3/4) + 1/2)", [(0, 1)])
    found = [
        expansion(case, 8)[0] for case in cell.after(Move("cases", last_named(cell), mpq(-1, 2)))
    ]
    assert [ends(span(model)) for model in found] == [(0, 0), (1, 1), (1, 1)]


def test_a_jump_is_bounded_where_intervals_cannot_bound_its_argument():
    cell = cell_for("heaviside(log(x^2 - x + 3/4) + 1/2)", [(0, 1)])
    assert encloses(cell, expansion(cell, 8)[0])


@pytest.mark.parametrize(
    ("function", "side", "cause"),
    [
        ("log(x)", (0, 1), "logarithm"),
        ("log(relu(x))", (-2, -1), "logarithm"),
        ("1/x", (0, 1), "division"),
        ("1/x", ("-1/2", "1/4"), "division"),
        ("1/relu(x)", (-2, -1), "division"),
        ("sqrt(x)", (-2, -1), "root"),
        ("x^pi", (-2, -1), "root"),
        ("x^x", (-2, -1), "root"),
        ("factorial(x)", (9, 10), "whole"),
        ("factorial(x)", (10**9, 10**9), ""),
        ("floor(exp(exp(x)))", (20, 20), ""),
        ("relu(-x)*exp(exp(exp(exp(x))))", (9, 10), ""),
    ],
)
def test_there_is_no_model_of_what_is_undefined_or_too_large(function, side, cause):
    model, notes = expansion(cell_for(function, [side]), 2)
    assert model is None and cause in notes.failure.cause


def test_a_constant_that_needs_more_bits_has_no_model():
    with precision(8):
        cell = cell_for("1/(pi - 3.1415)", [(0, 1)], bits=8)
        model, notes = expansion(cell, 2)
    assert model is None and notes.failure.node < len(cell.prepared.cache.graph.nodes)


@pytest.mark.parametrize("sign", "+-")
def test_a_jump_is_not_misread_from_a_number_too_small_to_write_down(sign):
    cell = cell_for(f"heaviside({sign}exp(-exp(x)))", [(20, 20)])
    assert encloses(cell, expansion(cell, 2)[0])


def test_a_power_of_zero_is_zero():
    assert ends(span(expansion(cell_for("relu(x)^pi", [(-2, -1)]), 2)[0])) == (0, 0)


@pytest.mark.parametrize(("function", "side"), [("x^pi", (0, 1)), ("x^(2^33)", (-1, 1))])
def test_a_power_with_no_series_is_bounded_by_its_range(function, side):
    assert just_around(ends(span(expansion(cell_for(function, [side]), 2)[0])), 0, 1, mpq(1, 2**20))


def test_a_model_is_as_precise_as_the_working_precision_allows():
    for formula in ("exp(x + 1/3)", "log(x + 1/3)", "(x + 1/3)^(1/3)"):
        model, _ = expansion(cell_for(formula, [("-2^-20", "2^-20")]), 4)
        assert model[0].rad() < arb(2) ** -56
