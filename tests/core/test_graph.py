"""The graph of a problem, and the numbers of its nodes."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import ledger_for, units_of
from sample_networks import SQUARE, UNIT, of_x

from verify import Network, activate, layer, max_error, relu
from verify.kernel.errors import Inapplicable
from verify.kernel.graph import Graph, polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Linear, Product, Relu, Step, scaled
from verify.kernel.parser import parse_constant, parse_formula
from verify.kernel.piecewise.stages import without_identities


def test_a_constant_reaches_a_step_through_the_graph():
    graph = ledger_for(max_error, "x", UNIT).shared(polynomial_residuals_of).graph
    steps = [graph.step(graph.rational(mpq(k, 2))) for k in (-1, 0, 1)]
    assert steps == [graph.rational(mpq(k)) for k in (0, 1, 1)]


def graph_of(formula, on=SQUARE):
    graph, (form,) = ledger_for(max_error, formula, on).shared(polynomial_residuals_of)
    return graph, form


# Certificates name units by these numbers. The constant is node 0, and x and y are 1 and 2.
@pytest.mark.parametrize(
    ("formula", "nodes", "form"),
    [
        ("relu(2*x - 1)", [Relu(1, 1, mpq(1, 2), 1)], {3: 2}),
        ("relu(x/2) + relu(-3*x)", [Relu(1, 1, 0, 1)], {1: -3, 3: mpq(7, 2)}),
        ("relu(1 - x) - relu(x - 1)", [Relu(1, 1, 1, -1)], {0: 1, 1: -1}),
        ("relu(4*y - 2*x)", [Linear(0, {1: 1, 2: -2}), Relu(1, 3, 0, -1)], {4: 2}),
        ("relu(relu(x)/2 + 1/2)", [Relu(1, 1, 0, 1)], {0: mpq(1, 2), 3: mpq(1, 2)}),
        ("relu(-relu(x) - 1)", [Relu(1, 1, 0, 1)], {}),
        ("relu(heaviside(x/2))", [Step(1, 1, 0, 1)], {3: 1}),
        ("relu(relu(x) - 1)", [Relu(1, 1, 0, 1), Relu(2, 3, 1, 1)], {4: 1}),
        ("heaviside(x) + heaviside(-x)", [Step(1, 1, 0, 1), Step(1, 1, 0, -1)], {3: 1, 4: 1}),
        ("relu(x) + heaviside(x)", [Relu(1, 1, 0, 1), Step(1, 1, 0, 1)], {3: 1, 4: 1}),
        ("x*y - y*x", [Product(0, {1: 1}, {2: 1})], {}),
        ("x^0 + y/4", [], {0: 1, 2: mpq(1, 4)}),
        (
            "max(x, y, 1)",
            [Linear(0, {1: 1, 2: -1}), Relu(1, 3, 0, 1), Linear(1, {2: 1, 4: 1}), Relu(2, 5, 1, 1)],
            {0: 1, 6: 1},
        ),
    ],
)
def test_nodes_are_numbered_as_certificates_specify(formula, nodes, form):
    graph, residual = graph_of(formula)
    assert [(type(node), node) for node in graph.nodes[3:]] == [(type(n), n) for n in nodes]
    assert residual == form


def test_equal_units_are_one_however_many_share_their_inputs():
    terms = [f"relu(x - {k}*y) - relu(2*x - {2 * k}*y)/2" for k in range(1, 13)]
    graph, form = graph_of(" + ".join(terms))
    assert (len(graph.nodes), form) == (3 + 2 * 12, {})


@pytest.mark.parametrize("bias", ["-1/2", 0, "1/2"])
def test_a_unit_without_weights_is_a_constant(bias):
    network = Network.from_layers([layer([[0]], [bias], "relu"), layer([[3]], [0], "identity")])
    assert Ledger(max_error(network, on=UNIT).problem).shared(polynomial_residuals_of).forms == [
        {0: mpq(3, 2)} if bias == "1/2" else {}
    ]


def test_a_target_starts_at_the_first_stage_and_a_network_keeps_its_layers():
    layers = [
        layer([[1]], [0], "identity"),
        layer([[1]], [-1], "relu"),
        layer([[1]], [0], "identity"),
    ]
    ledger = Ledger(
        max_error(Network.from_layers(layers), of_x(lambda x: relu(x - 2)), on=UNIT).problem
    )
    nodes = ledger.shared(polynomial_residuals_of).graph.nodes
    assert [nodes[unit].stage for unit in units_of(ledger)] == [2, 1]


@pytest.mark.parametrize(
    "formula", ["1/x", "x^y", "x^(1/2)", "x^-1", "sin(x)", "x^(10^9)", "x^200*y^57"]
)
def test_what_is_no_piecewise_polynomial_of_bounded_degree_is_declined(formula):
    with pytest.raises(Inapplicable):
        graph_of(formula)


def test_an_irrational_weight_is_declined():
    network = Network.from_layers([layer([["pi"]], [0], "identity")])
    with pytest.raises(Inapplicable, match="is irrational"):
        Ledger(max_error(network, on=UNIT).problem).shared(polynomial_residuals_of)


def test_weights_that_cancel_leave_no_term():
    twins = layer([[1, 0], [1, 0], [0, 1]], [0, 0, 0], "identity")
    network = Network.from_layers([twins, layer([[1, -1, 2]], [0], "relu")])
    graph, forms = Ledger(max_error(network, on=SQUARE).problem).shared(polynomial_residuals_of)
    assert (graph.nodes[3:], forms) == ([Relu(2, 2, 0, 1)], [{3: 2}])


def test_other_activations_are_read_as_their_formulas():
    network = of_x(lambda x: activate("relu2", x) + activate("heaviside", x))
    ledger = Ledger(max_error(network, "relu(x)^2 + heaviside(x)", on=UNIT).problem)
    assert ledger.shared(polynomial_residuals_of).forms == [{}]


@pytest.mark.parametrize(
    ("formula", "rest"),
    [
        ("(relu(x) + 3)^2 - relu(x)*(relu(x) + 6)", {0: 9}),
        ("(x + y)*(2*x + 2*y) - 2*(x + y)^2 + heaviside(x)", {4: 1}),
    ],
)
def test_products_that_cancel_as_polynomials_are_dropped(formula, rest):
    assert without_identities(*graph_of(formula)) == rest


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("relu(relu(x) + pi - 3)", "relu(x) + pi - 3"),
        ("relu(3 - pi - relu(x))", "0"),
    ],
)
def test_a_relu_goes_if_an_irrational_constant_leaves_it_one_sign(text, plain):
    graph = Graph(1)
    values = {"x": graph.inputs[0], "c": graph.constant(parse_constant("pi"))}
    found, expected = (
        graph.opened(graph.formula(parse_formula(each.replace("pi", "c"), ["x", "c"]), values))
        for each in (text, plain)
    )
    assert found == expected
    assert (graph.relu(values["c"]), graph.relu(scaled(-1, values["c"]))) == (values["c"], {})


@pytest.mark.parametrize("constant", ["3 - pi", "log(1 - 2^-300)", "sin(pi - 2^-300) - 2^-300"])
def test_a_relu_stays_if_the_constant_may_be_negative(constant):
    graph = Graph(1)
    c = graph.constant(parse_constant(constant))
    (index,) = graph.relu(graph.apply("+", [graph.relu(graph.inputs[0]), c]))
    assert isinstance(graph.nodes[index], Relu)
    assert graph.relu(c) != c
