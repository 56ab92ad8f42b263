"""A prepared problem: what cancels, its groups, and its derivatives."""

import mpmath
import pytest
from gmpy2 import mpq
from smooth.first_cells import X, Y, cell_for, holds, prepared_for, quantity_of, residual, value_at

from verify import InputError, activate

pytestmark = pytest.mark.usefixtures("working_precision")
SQUARE = [(0, 1), (0, 1)]


def test_a_target_that_is_undefined_everywhere_is_an_error():
    with pytest.raises(InputError, match="undefined everywhere: division by zero"):
        prepared_for("1/(x - x)", SQUARE)


@pytest.mark.parametrize(
    ("function", "smooth", "rough", "partial"),
    [
        ("sin(x) + x^2*y + 1", 2, 0, 0),
        ("relu(x) + sin(y)", 1, 1, 0),
        ("sin(abs(x) + y) + exp(y)", 1, 1, 0),
        ("y*floor(x)", 0, 1, 0),
        ("exp(1/x) + cos(x)", 1, 1, 1),
        ("log(x) - log(x)", 0, 0, 1),
        ("factorial(x) + binomial(x, y) + x^y", 0, 3, 3),
    ],
)
def test_terms_go_to_their_groups(function, smooth, rough, partial):
    prepared = prepared_for(function, SQUARE)
    groups = prepared.objectives[0].quantity.groups
    assert [len(form.keys() - {0}) for form in groups] == [smooth, rough]
    assert len(prepared.partial) == partial


@pytest.mark.parametrize(
    "function",
    [
        *(f"{name}(2*x - y^2)" for name in ("exp", "sin", "cos", "tanh", "sigmoid", "abs", "relu")),
        *("log(x + 3*y)", "log2(x*y)", "sqrt(x + y)", "(x - y)^3", "(x + y)^pi", "x^y", "2^(x*y)"),
        *("(x + y)^(x*y)", "sin(x)*exp(x*y)", "x/(x + y)", "max(x^2, 3*x*y)", "min(x^2, 3*x*y, 9)"),
        *("abs(x - 5*y)", "floor(7*x)*y", "heaviside(x)*y", "ceil(x + y)*x"),
        activate("gaussian", 2 * X - Y),
        activate("relu2", 2 * X - Y),
    ],
)
def test_each_derivative_agrees_with_a_difference(function):
    cell, point = cell_for(function, SQUARE), [mpq(5, 8), mpq(3, 4)]
    prepared, form = cell.prepared, quantity_of(cell).whole
    assert holds(value_at(prepared, form, point), residual(prepared.problem, point))
    for axis in (0, 1):
        moved = [x + mpq(i == axis, 2**120) for i, x in enumerate(point)]
        with mpmath.workprec(300):
            slope = (residual(prepared.problem, moved) - residual(prepared.problem, point)) * 2**120
        low, high = value_at(prepared, prepared.cache.derivative(form, axis + 1), point)
        assert float(low) == pytest.approx(float(slope)) == float(high)
