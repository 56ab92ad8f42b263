"""The graph of a problem: what cancels, its gauges and groups, and its derivatives."""

import mpmath
import pytest
from gmpy2 import mpq
from smooth.first_cells import X, Y, box, cell_for, holds, prepared_for, quantity_of, residual

from verify import InputError, Network, activate, layer, max_error
from verify.kernel.smooth.graph import Form
from verify.kernel.smooth.prepared import PreparedProblem
from verify.kernel.smooth.ranges import Limit

pytestmark = pytest.mark.usefixtures("working_precision")
SQUARE = [(0, 1), (0, 1)]


def value_at(prepared, form, point):
    limits = {axis: Limit.closed(x, x) for axis, x in enumerate(point)}
    return prepared.expander().ranges(limits).limit(form).ends


@pytest.mark.parametrize(
    ("function", "value"),
    [
        ("sin(x + y) - sin(y + x) + 2", 2),
        ("sqrt(8)*sin(x) - 2*sqrt(2)*sin(x)", 0),
        ("(x + pi) - (x + pi - 1)", 1),
        ("x*x - x^2", 0),
        ("(x + 1)^1 - x + y^0", 2),
        ("x/2 - x*(1/2)", 0),
        ("x/y - x*y^-1", 0),
        ("sqrt(x) - x^(1/2)", 0),
        ("relu(x) - max(x, 0)", 0),
        ("exp(x - x) + abs(y - y - 2)", 3),
        ("sin(x*exp(1)) - sin(x*exp(1))", 0),
    ],
)
def test_equal_terms_cancel(function, value):
    prepared = prepared_for(function, SQUARE)
    assert prepared.graph.forms[prepared.objectives[0].quantity.whole] == Form((), mpq(value))


def test_a_target_that_is_undefined_everywhere_is_an_error():
    with pytest.raises(InputError, match="undefined everywhere: division by zero"):
        prepared_for("1/(x - x)", SQUARE)


@pytest.mark.parametrize(
    ("function", "smooth", "rough", "partial"),
    [
        ("sin(x) + x^2*y + 1", 2, 0, 0),
        ("abs(x) + sin(y)", 1, 1, 0),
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
    assert [len(prepared.graph.forms[form].terms) for form in groups] == [smooth, rough]
    assert len(prepared.partial) == partial


@pytest.mark.parametrize(
    ("function", "on", "values"),
    [
        ("abs(2*x - 1) + sin(x + y)", SQUARE, []),
        ("abs(2*x + 4*y - 1) + relu(3 - x - 2*y)", SQUARE, [13]),
        ("max(x, y) + log(3*y^2 + 1)", SQUARE, [-2, 25]),
        ("abs(x^2)", box(*SQUARE).where("2*x + y <= 1"), [9, "11/2"]),
    ],
)
def test_gauges_are_numbered_as_certificates_need(function, on, values):
    prepared = prepared_for(function, on)
    found = [value_at(prepared, gauge, [mpq(3), mpq(5)]) for gauge in prepared.gauges]
    assert found == [(mpq(value),) * 2 for value in (3, 5, *values)]


@pytest.mark.parametrize(
    ("function", "value"), [("abs(2*x + pi)", 6 + mpmath.pi), ("abs(pi*x + 2)", 3 * mpmath.pi + 2)]
)
def test_an_irrational_argument_is_its_own_gauge(function, value):
    prepared = prepared_for(function, [(0, 1)])
    low, _ = value_at(prepared, prepared.gauges[1], [mpq(3)])
    assert float(low) == pytest.approx(float(value))


@pytest.mark.parametrize("weight", ["sqrt(2)", "1/3"])
def test_forms_do_not_grow_with_the_depth_of_a_network(weight):
    # Each layer adds a new unit to a running sum.
    step = layer([[weight, 1], [1, 0]], [0, 1], ["identity", "tanh"])
    first, last = layer([[1], [1]], [0, 0], "identity"), layer([[1, 1]], [0], "identity")
    problem = max_error(Network.from_layers([first, *[step] * 30, last]), on=box((0, 1))).problem
    prepared = PreparedProblem(problem, lambda: None)
    assert max(len(form.terms) for form in prepared.graph.forms) <= (2 if "q" in weight else 10)
    form, point = prepared.objectives[0].quantity.whole, [mpq(1, 2)]
    assert holds(value_at(prepared, form, point), residual(problem, point))
    low, high = value_at(prepared, prepared.derivatives.of(form, 0), point)
    with mpmath.workprec(300):
        slope = (residual(problem, [point[0] + mpq(1, 2**99)]) - residual(problem, point)) * 2**99
    assert float(low) == pytest.approx(float(slope)) == float(high)


@pytest.mark.parametrize(("units", "terms"), [(9, 9), (10, 1)])
def test_a_long_sum_is_a_single_term_in_the_next_layer(units, terms):
    wide, total = layer([[1]] * units, range(units), "tanh"), layer([[1] * units], [0], "identity")
    network = Network.from_layers([wide, total, layer([[2]], [0], "identity")])
    prepared = PreparedProblem(max_error(network, on=box((0, 1))).problem, lambda: None)
    assert len(prepared.graph.forms[prepared.objectives[0].quantity.whole].terms) == terms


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
        low, high = value_at(prepared, prepared.derivatives.of(form, axis), point)
        assert float(low) == pytest.approx(float(slope)) == float(high)
