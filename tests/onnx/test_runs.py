"""A verdict on a float run is about the model's own operations, in their own types and order."""

import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto

from verify import (
    Box,
    InputError,
    Network,
    add,
    block,
    compose,
    float_outputs,
    float_report,
    float_run,
    float_weights,
    inputs,
    pad,
    prove,
    round_weights,
    stack,
    sup_error,
)
from verify.cli import exit_code_of

UNIT = Box(x=(0, 1))
HALF, SINGLE, BRAIN = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.BFLOAT16
BIG = 2.0**28


def shifted_twice(g):
    g("Gemm", g("Gemm", "x", [[1.0]], [BIG]), [[1.0]], [-BIG])


def dead_unit(g):
    g("MatMul", g("Relu", g("Gemm", "x", [[2e38, 1.0]], [2e38, 0.0])), [[0.0], [1.0]])


# Each is x on the real numbers.
WRONG_IN_FLOATS = {
    "two linear steps": shifted_twice,
    "added and taken away": lambda g: g("Sub", g("Add", "x", BIG), BIG),
    "underflow between factors": lambda g: g("Div", g("Mul", "x", 2.0**-145), 2.0**-145),
    "overflow under a zero weight": dead_unit,
    "overflow that cancels": lambda g: g(
        "Add", "x", g("Sub", *[g("Mul", g("Mul", "x", 1e30), 1e30)] * 2)
    ),
    "overflow times zero": lambda g: g("Add", "x", g("Mul", g("Exp", g("Mul", "x", 99.0)), 0.0)),
    "through float16": lambda g: g("Cast", g("Flatten", g("Cast", "x", to=HALF)), to=SINGLE),
    "through bfloat16": lambda g: g("Cast", g("Cast", "x", to=BRAIN), to=SINGLE),
    "normalised by a large mean": lambda g: g(
        "BatchNormalization", g("Add", "x", BIG), [1.0], [0.0], [BIG], [0.75], epsilon=0.25
    ),
}
RIGHT_IN_FLOATS = {
    "wide clip": lambda g: g("Clip", "x", -3e38, 1e12),
    "far maximum": lambda g: g("Max", "x", -1e10),
    "far minimum": lambda g: g("Min", 1e20, "x", 1e30),
    "overflow that no output reads": lambda g: g(
        "Gather", g("Mul", g("Mul", "x", [1.0, 1e30]), [1.0, 1e30]), [0], axis=1
    ),
    "widened": lambda g: g("Cast", g("Relu", g("Cast", "x", to=TensorProto.DOUBLE)), to=SINGLE),
}


def loaded(graph, build):
    g = graph(x=[1, 1])
    build(g)
    return g, g.load()


def close_to_x(network):
    return sup_error(network, "x", on=UNIT) <= "1e-6"


@pytest.mark.parametrize("name", WRONG_IN_FLOATS)
def test_a_run_that_onnxruntime_gets_wrong_is_refuted_at_such_an_input(graph, name):
    g, network = loaded(graph, WRONG_IN_FLOATS[name])
    verdict = prove(float_run(close_to_x(network), "float32"))
    assert close_to_x(network) and float_weights(close_to_x(network), "float32")
    assert verdict.status == "refuted"
    x = np.array([[float(verdict.witness[0])]], np.float32)
    assert not abs(g.session().run(None, {"x": x})[0] - x) <= 1e-6
    assert not abs(network.evaluate_numpy(x, "float32") - x) <= 1e-6


@pytest.mark.parametrize("name", RIGHT_IN_FLOATS)
def test_a_run_that_onnxruntime_gets_right_is_proved(graph, name):
    g, network = loaded(graph, RIGHT_IN_FLOATS[name])
    assert float_run(close_to_x(network), "float32")
    x = np.array([[0.3]], np.float32)
    assert g.session().run(None, {"x": x})[0] == x == network.evaluate_numpy(x, "float32")
    assert network.evaluate_numpy([0.3]) == 0.3


def test_an_overflow_that_a_later_node_absorbs_refutes_nothing(graph):
    _, network = loaded(graph, lambda g: g("Tanh", g("Mul", g("Mul", "x", 1e30), 1e30)))
    verdict = prove(float_run(sup_error(network, on=UNIT) <= 2, "float32"))
    assert verdict.status == "undecided"
    assert verdict.reason == "node 1 ('n_v1'), operator 'Mul': a number may overflow float32"


def test_the_command_line_judges_the_same_run(graph, capsys):
    g, _ = loaded(graph, dead_unit)
    given = ["check", str(g.path), "--target", "x", "--domain", "x=0:1", "--bound", "1e-6"]
    assert exit_code_of([*given, "--float", "float32", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["float"]["verdict"] == "refuted"
    assert exit_code_of([*given, "--float", "float64"]) == 2
    assert "input 'x': the model takes float32" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_another_type_needs_a_conversion_which_keeps_the_operations(graph, dtype):
    _, network = loaded(graph, lambda g: g("Sub", g("Add", "x", 2.0**10), 2.0**10))
    for ask in (
        lambda: prove(float_run(close_to_x(network), dtype)),
        lambda: float_report(close_to_x(network), dtype),
        lambda: float_outputs(network, [1], dtype),
    ):
        with pytest.raises(InputError, match="input 'x': the model takes float32"):
            ask()
    verdict = prove(float_run(close_to_x(round_weights(network, dtype)), dtype))
    assert verdict.status == ("refuted" if dtype == "float16" else "proved")


def test_a_conversion_rounds_what_the_file_stores(graph):
    _, network = loaded(graph, lambda g: g("Mul", g("Mul", "x", 2049.0), 3.0))
    assert round_weights(network, "float16")(1) == 2048 * 3
    _, network = loaded(graph, shifted_twice)
    assert float_run(close_to_x(network), 53) and not float_run(close_to_x(network), 46)
    assert "initialiser 'c1'" in prove(float_weights(close_to_x(network), "float16")).reason


@pytest.mark.parametrize(
    "scale",
    [
        lambda g: g("Mul", "x", 2049.0),
        lambda g: g("Mul", "x", g("Constant", value_float=2049.0)),
        lambda g: g("Mul", "x", g("Cast", 2049, to=SINGLE)),
        lambda g: g("Scaler", "x", offset=[0.0], scale=[2049.0], domain="ai.onnx.ml"),
    ],
)
def test_a_second_conversion_starts_from_the_first(graph, scale):
    halved = round_weights(loaded(graph, scale)[1], "float16")
    assert halved(1) == round_weights(halved, "float32")(1) == 2048
    claim = sup_error(halved, "2049*x", on=UNIT) <= "1/2"
    for statement in (float_weights(claim, "float32"), float_run(claim, 40)):
        assert prove(statement).status == "refuted"


@pytest.mark.parametrize("weight", [lambda g: 2049.0, lambda g: g("Mul", 683.0, 3.0)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_wider_type_keeps_a_weight_that_the_model_narrows(graph, weight, dtype):
    def scale(g):
        g("Mul", "x", g("Cast", g("Cast", weight(g), to=HALF), to=SINGLE))

    _, network = loaded(graph, scale)
    assert network(1) == round_weights(network, dtype)(1) == 2048


@pytest.mark.parametrize(("weight", "rounded"), [(2049, 2048), (2**17, None)])
def test_weights_wider_than_the_inputs_are_rounded_but_run_as_stored(graph, weight, rounded):
    g = graph(17, "float16", x=[1, 1])
    g("Mul", g("Cast", "x", to=SINGLE), np.float32(weight))
    claim = sup_error(network := g.load(), f"{weight}*x", on=UNIT) <= "1/2"
    assert prove(float_weights(claim, "float16")).status == "refuted"
    report = float_report(claim, "float16")
    assert (report.weights.status, report.run.status) == ("refuted", "proved")
    assert rounded is None or round_weights(network, "float16")(1) == rounded


(X,) = inputs("x")
SAME = Network([X], [X])


@pytest.mark.parametrize(
    "derive",
    [
        lambda net: compose(SAME, net),
        lambda net: pad(net, depth=2),
        lambda net: stack(net),
        lambda net: add(net, SAME, weights=[1, 0]),
        lambda net: Network([X], [SAME(net(X))]),
        lambda net: round_weights(compose(net, SAME), "float32"),
    ],
)
def test_what_is_built_from_a_model_has_no_run(graph, derive):
    network = derive(loaded(graph, shifted_twice)[1])
    assert close_to_x(network)
    with pytest.raises(InputError, match=r"built from model\.onnx"):
        prove(float_run(close_to_x(network), "float32"))


@pytest.mark.parametrize(
    "copy",
    [
        lambda net: pickle.loads(pickle.dumps(net)),
        lambda net: round_weights(net, "float32"),
        lambda net: block(net, "x", on=UNIT),
    ],
)
def test_a_copy_of_a_model_keeps_its_run_even_once_the_file_is_gone(graph, copy):
    g, network = loaded(graph, shifted_twice)
    g.path.unlink()
    assert prove(float_run(close_to_x(copy(network)), "float32")).status == "refuted"


def test_irrational_weights_do_not_lose_the_model(graph):
    def build(g):
        shifted = g("Sub", g("Add", "x", BIG), BIG)
        g("BatchNormalization", shifted, [1.0], [0.0], [0.0], [1.5], epsilon=0.5)

    claim = sup_error(loaded(graph, build)[1], "x/sqrt(2)", on=UNIT) <= "1e-3"
    assert prove(float_run(claim, "float32")).status == "refuted"


SEVEN, TWO = np.array([7], np.int32), np.array([2], np.int32)


@pytest.mark.parametrize(
    ("factor", "value"),
    [
        (lambda g: g("Div", g("Relu", SEVEN), TWO), 3),
        (lambda g: g("Div", g("Clip", -SEVEN, np.int32(-5), np.int32(5)), TWO), -2),
        (lambda g: g("Div", g("Abs", g("Neg", SEVEN)), g("Max", TWO, TWO)), 3),
        (lambda g: g("Cast", g("Neg", [2.75]), to=TensorProto.INT64), -2),
        (lambda g: g("Cast", g("Add", [2.0], [0.5]), to=TensorProto.BOOL), 1),
        (lambda g: g("Cast", g("Neg", [0.1]), to=HALF), Fraction(-819, 8192)),
        (lambda g: g("Cast", g("Relu", [0.1]), to=BRAIN), Fraction(205, 2048)),
        (lambda g: g("Cast", np.array([2**24 + 1]), to=SINGLE), 2**24),
    ],
)
def test_a_constant_keeps_its_type_through_every_operator(graph, factor, value):
    g, network = loaded(graph, lambda g: g("Mul", "x", g("Cast", factor(g), to=SINGLE)))
    assert network(1) == value == float_outputs(network, [1], "float32")[0]
    g.check()


def test_a_cast_of_a_constant_that_was_rounded_on_the_way_is_refused_by_its_node(graph):
    def build(g):
        g("Mul", "x", g("Cast", g("Cast", g("Div", 1.0, 3.0), to=HALF), to=SINGLE))

    with pytest.raises(InputError, match=r"node 1 \('n_v1'\), operator 'Cast': it rounds"):
        prove(float_run(close_to_x(loaded(graph, build)[1]), "float32"))
