"""What is read exactly, and the faults that other importers have had."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from onnx import TensorProto, helper

from verify import Box, Network, equal, exact, sup_error

SQUARE = np.array([[1.0, 2.0], [-3.0, 5.0]])


@pytest.mark.parametrize(("flip_a", "flip_b", "first"), list(product([0, 1], repeat=3)))
def test_gemm_attributes_on_square_matrices(graph, flip_a, flip_b, first):
    g = graph(x=[2, 2])
    factors = ("x", SQUARE) if first else (SQUARE, "x")
    g("Gemm", *factors, [[7.0], [11.0]], transA=flip_a, transB=flip_b, alpha=0.5, beta=-2.0)
    g.check()


@pytest.mark.parametrize("shape", [[2], [1, 2], ["N", 2], [None, 2]])
def test_the_batch_axis_may_be_missing_fixed_or_symbolic(graph, shape):
    g = graph(x=shape)
    g("MatMul", "x", SQUARE)
    assert g.check()(1, 10) == (-29, 52)


@pytest.mark.parametrize("shape", [[0, -1], [-1, 0], [0, 0, -1], [3, -1]])
def test_reshape_with_zero_and_minus_one(graph, shape):
    g = graph(x=[2, 3, 2])
    g("Transpose", g("Reshape", "x", shape))
    g.check()


@pytest.mark.parametrize("indices", [1, [-1], [[2, 0], [0, 0]]])
def test_gather(graph, indices):
    g = graph(x=[2, 3])
    g("Gather", "x", indices, axis=1)
    g.check()


def test_weights_keep_their_binary_values(graph):
    g = graph(x=[1])
    g("LeakyRelu", g("Div", g("Mul", "x", [0.1]), [3.0]), alpha=0.1)
    tenth = Fraction(13421773, 2**27)
    assert g.load()(-1) == -tenth * tenth / 3


def test_the_root_in_batch_normalisation_stays_symbolic(graph):
    g = graph(x=[1, 1])
    g("Relu", g("BatchNormalization", "x", [3.0], [1.0], [2.0], [1.5], epsilon=0.5))
    assert abs(g.check()(4) - exact("3*sqrt(2) + 1")) < "10^-200"


def test_layers_are_those_of_the_file(graph):
    g, value = graph(x=[1, 5]), "x"
    for columns, rows, activation in [(5, 6, "Relu"), (6, 7, "Identity"), (7, 4, "Tanh")]:
        value = g(activation, g("Add", g("MatMul", value, np.ones((columns, rows))), np.ones(rows)))
    assert g.check().widths == (6, 7, 4)


def test_a_residual_network_stays_linear_in_its_depth(graph):
    g, value, random = graph(x=[1, 8]), "x", np.random.default_rng(0)
    for _ in range(40):
        hidden = g("Relu", g("MatMul", value, random.normal(size=(8, 8)) / 8))
        value = g("Add", value, g("MatMul", hidden, random.normal(size=(8, 8)) / 8))
    assert g.check().nonzero_parameters <= 40 * 3 * 64


def test_inputs_and_outputs_are_flattened_in_graph_order(graph):
    g = graph(z=[2], a=[1, 1])
    assert g.check(g("Neg", "a"), g("Abs", "z"))(-1, 2, 3) == (-3, 1, 2)


def test_an_initialiser_listed_as_an_input_is_no_input(graph):
    g = graph(c0=[2, 2], x=[1, 2])
    g("MatMul", "x", SQUARE)
    assert g.load().inputs == 2


def test_broadcasting_before_opset_7_follows_the_axis(graph):
    g = graph(6, x=[2, 2])
    g("Add", "x", [10.0, 20.0], broadcast=1, axis=0)
    assert g.load()(1, 2, 3, 4) == (11, 12, 23, 24)


def test_stored_numbers_are_cast_and_whole_numbers_divide_towards_zero(graph):
    g = graph(x=[1])
    whole = g("Div", g("Cast", [-7.9], to=TensorProto.INT64), [2])
    short = g("Cast", g("Cast", [0.1], to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
    g("Add", g("Mul", "x", g("Cast", whole, to=TensorProto.FLOAT)), short)
    assert g.check()(1) == -3 + Fraction(819, 8192)


@pytest.mark.parametrize("code", [TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE])
def test_every_float_type_is_read(graph, code):
    g = graph(x=[1])
    g("Mul", "x", g("Constant", value=helper.make_tensor("w", code, [1], [-2.5])))
    assert g.load()(2) == -5


def test_an_imported_clip_is_proved_equal_to_its_formula(graph):
    g = graph(x=[1])
    g("Clip", "x", -0.5, np.inf)
    g("Clip", "v0", "", 0.25)
    network, box = g.check(), Box(x=(-1, 1))
    assert equal(network, "min(max(x, -1/2), 1/4)", on=box)
    assert not sup_error(network, "max(x, -1/2)", on=box) < "3/4"


def test_a_constant_output_is_a_network_too(graph):
    g = graph(x=[2])
    g("Sigmoid", g("Mul", "x", 0.0))
    assert isinstance(g.check(), Network)
