"""Each operator evaluates as in onnxruntime, in the forms that it has had over the opsets."""

import gzip
from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto

from verify import (
    Box,
    InputError,
    Network,
    equal,
    float_outputs,
    float_run,
    from_arrays,
    prove,
    sup_error,
)
from verify.formats.onnx.reader import OPERATORS
from verify.kernel.functions import FUNCTIONS

FLOAT = TensorProto.FLOAT
ROW = np.array([0.5, -1.25, 2.0, 1.5])
KERNELS = np.arange(-8, 8).reshape(2, 2, 2, 2) / 4


def on_x(operator, *operands, **attributes):
    return lambda g: g(operator, "x", *operands, **attributes)


def small(operator):
    """On values from 0.1 to 0.9."""
    return lambda g: g(operator, g("Add", g("Mul", "x", 0.2), 0.5))


def truth(build):
    return lambda g: g("Cast", build(g), to=FLOAT)


def both(operator):
    return truth(lambda g: g(operator, g("Greater", "x", -1.0), g("Less", "x", ROW)))


def split(*operands, **attributes):
    def build(g):
        g("Split", "x", *operands, axis=-1, **attributes)
        g.nodes[-1].output.append("second")
        g("Concat", "second", "v0", axis=-1)

    return build


def top(**attributes):
    def build(g):
        g("TopK", "x", [3], **attributes)
        g.nodes[-1].output.append("unread")
        g("Identity", "v0")

    return build


UNARY = "Reciprocal Elu Selu Celu Softplus Softsign Mish HardSigmoid HardSwish Round Asinh Gelu"
REDUCTIONS = ["Sum", "Prod", "Max", "Min", "Mean", "L1", "L2", "SumSquare", "LogSumExp"]
CASES = [
    *((20, small(entry.onnx)) for entry in FUNCTIONS.values() if entry.onnx),
    *((20, on_x(name)) for name in UNARY.split()),
    *((20, small(name)) for name in ("Acos", "Atanh")),
    (20, lambda g: g("Acosh", g("Add", "x", 3.5))),
    (20, on_x("Gelu", approximate="tanh")),
    *((13, on_x(name, alpha=0.5)) for name in ("Elu", "Celu", "ThresholdedRelu", "LeakyRelu")),
    (24, on_x("Swish", alpha=1.5)),
    (13, on_x("HardSigmoid", alpha=0.75, beta=0.25)),
    (13, on_x("Shrink", lambd=0.75, bias=0.25)),
    (16, on_x("PRelu", ROW)),
    (16, lambda g: g("PRelu", "x", g("Tanh", "x"))),
    *((15, on_x("Pow", power)) for power in (0.0, 1.0, 2.0, -3.0, np.int64(3), [1.0, 2, 3, 0])),
    (15, lambda g: g("Pow", g("Abs", "x"), "x")),
    (15, lambda g: g("Pow", 2.0, "x")),
    *((13, lambda g, name=name: g(name, "x", g("Cos", "x"))) for name in ("Mul", "Div", "Sub")),
    *((13, on_x(name, "x", ROW)) for name in ("Sum", "Mean", "Max", "Min")),
    (13, lambda g: g("Div", "x", g("Sqrt", 2.0))),
    (13, on_x("Mod", ROW, fmod=1)),
    (13, lambda g: g("Neg", g("Clip", "x", -1.0, 0.5))),
    *((11, on_x(f"Reduce{name}", axes=[1, -1], keepdims=0)) for name in REDUCTIONS),
    *((18, on_x(f"Reduce{name}", [2])) for name in REDUCTIONS),
    (18, lambda g: g("ReduceLogSum", g("Abs", "x"))),
    (18, on_x("ReduceSum", noop_with_empty_axes=1)),
    *((v, on_x(name, axis=2)) for v in (11, 13) for name in ("Softmax", "LogSoftmax")),
    *((13, lambda g, n=n: g(n, g("Tile", "x", [1, 1, 1, 9]))) for n in ("Softmax", "LogSoftmax")),
    *((13, truth(on_x(name, axis=-1, keepdims=0))) for name in ("ArgMax", "ArgMin")),
    *(
        (13, truth(lambda g, k=k: g("ArgMax", g("Sign", "x"), axis=3, select_last_index=k)))
        for k in (0, 1)
    ),
    (14, on_x("CumSum", np.int64(3))),
    (14, on_x("CumSum", np.int64(-1), exclusive=1, reverse=1)),
    (13, top()),
    (13, top(largest=0, axis=2)),
    (17, on_x("LayerNormalization", ROW, ROW)),
    (17, on_x("LayerNormalization", np.ones((3, 4)), axis=2, epsilon=0.5)),
    (23, on_x("RMSNormalization", ROW)),
    (13, on_x("InstanceNormalization", ROW[:2], ROW[2:])),
    (21, on_x("GroupNormalization", ROW[:2], ROW[2:], num_groups=1)),
    (15, on_x("BatchNormalization", ROW[:2], ROW[:2], ROW[:2], ROW[2:])),
    *((13, on_x(name)) for name in ("GlobalAveragePool", "GlobalMaxPool", "Flatten", "Dropout")),
    (12, on_x("MaxPool", kernel_shape=[2, 2], pads=[1, 0, 1, 1], strides=[2, 1])),
    *(
        (11, on_x("AveragePool", kernel_shape=[2, 3], pads=[1, 1, 0, 1], count_include_pad=k))
        for k in (0, 1)
    ),
    (11, on_x("Conv", KERNELS, ROW[:2])),
    (11, lambda g: g("Conv", "x", g("Mul", KERNELS, g("ReduceMax", "x")), ROW[:2])),
    (11, on_x("ConvTranspose", KERNELS, ROW[:2], strides=[2, 1], output_padding=[1, 0])),
    (11, on_x("ConvTranspose", KERNELS, group=2, dilations=[1, 2], pads=[1, 0, 0, 2])),
    (13, lambda g: g("MatMul", "x", g("Transpose", "x", perm=[0, 1, 3, 2]))),
    (24, lambda g: g("Gemm", *[g("Squeeze", g("Gather", "x", 0, axis=1))] * 2, ROW, transA=1)),
    (13, on_x("Einsum", KERNELS.reshape(2, 4, 2), equation="bchw,cwk -> kbch")),
    (11, split(split=[1, 3])),
    (13, split([3, 1])),
    (13, split()),
    (18, split(num_outputs=2)),
    (10, on_x("Pad", pads=[0, 0, 1, 0, 0, 0, 0, 2], value=0.5)),
    (13, on_x("Pad", [0, 0, -1, 1, 0, 0, 1, -2], 2.0)),
    *((19, on_x("Pad", [2, 1], "", [-1], mode=mode)) for mode in ("reflect", "edge", "wrap")),
    (13, on_x("Expand", [2, 1, 1, 1])),
    (13, lambda g: g("Add", "x", g("ConstantOfShape", g("Shape", "x")))),
    (13, lambda g: g("Mul", "x", g("Range", 1.0, 2.75, 0.5))),
    (15, lambda g: g("Div", "x", g("CastLike", g("Mod", g("Size", "x"), 7), "x"))),
    (13, lambda g: g("Reshape", "x", g("ReduceProd", g("Shape", "x")))),
    (13, lambda g: g("Slice", g("Unsqueeze", "x", [0]), [1], [3], g("Constant", value_ints=[4]))),
    (13, on_x("GatherElements", [[[[3, -1], [0, 1]]]], axis=-1)),
    (13, on_x("GatherND", [[0, 1, 2], [0, 0, -1]])),
    (16, lambda g: g("ScatterND", "x", [[0, 1, 2]], ROW[None])),
    (16, on_x("ScatterElements", [[[[3, 0]]]], [[[[5.0, 6]]]], axis=3)),
    *(
        (13, lambda g, m=m: g("DepthToSpace", g("Reshape", "x", [1, 8, 1, 3]), blocksize=2, mode=m))
        for m in ("DCR", "CRD")
    ),
    *((20, truth(on_x(name))) for name in ("IsNaN", "IsInf")),
    (16, truth(lambda g: g("ReduceSum", g("Cast", g("Less", "x", ROW), to=TensorProto.INT64)))),
    *(
        (19, on_x(name, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 0, 0, pad], ceil_mode=1))
        for name in ("MaxPool", "AveragePool")
        for pad in (0, 2)
    ),
    (14, on_x("Trilu", np.int64(1), upper=0)),
    (13, on_x("Resize", "", [1.0, 1, 2, 3])),
    (18, on_x("Resize", "", "", [6], axes=[2])),
    *(
        (16, truth(on_x(name, ROW)))
        for name in ("Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal")
    ),
    *((16, both(name)) for name in ("And", "Or", "Xor")),
    (16, truth(lambda g: g("Not", g("Cast", g("Relu", "x"), to=TensorProto.BOOL)))),
    (16, lambda g: g("Where", g("Greater", "x", 0.5), g("Sin", "x"), ROW)),
    (16, lambda g: g("Where", np.array([True, False, False, True]), "x", ROW)),
]


def operators_of(graph, opset, build):
    g = graph(opset, x=[1, 2, 3, 4])
    build(g)
    return g, [node.op_type for node in g.nodes]


@pytest.mark.parametrize(("opset", "build"), CASES, ids=range(len(CASES)))
def test_an_operator_evaluates_as_in_onnxruntime(graph, opset, build):
    g, _ = operators_of(graph, opset, build)
    found = g.check().evaluate_numpy(g.feeds()["x"].ravel(), "float32")[0]
    assert found == pytest.approx(g.run()[0].ravel(), rel=1e-4, abs=1e-5)


def learner(operator, *operands, **attributes):
    return on_x(operator, *operands, domain="ai.onnx.ml", **attributes)


def classifier(**attributes):
    def build(g):
        learner("LinearClassifier", coefficients=[1.0, 2, -3, 0.5, 0, 1], **attributes)(g)
        g.nodes[-1].output.append("scores")
        g("Concat", g("Unsqueeze", g("Cast", "v0", to=FLOAT), [1]), "scores", axis=1)

    return build


SUPPORT = {"n_supports": 2, "support_vectors": ROW, "coefficients": ROW[:2], "rho": [0.25]}
LEARNERS = [
    learner("Scaler", offset=[1.0, -2], scale=[0.5, 3]),
    learner("Binarizer", threshold=0.25),
    *(learner("Normalizer", norm=norm) for norm in ("L1", "L2")),
    learner("LinearRegressor", coefficients=ROW, intercepts=[1.0, 2], targets=2),
    *(
        classifier(intercepts=[0.0, 1, -1], classlabels_ints=[7, -2, 4], post_transform=name)
        for name in ("NONE", "LOGISTIC", "SOFTMAX")
    ),
    *(
        learner("SVMRegressor", kernel_type=name, kernel_params=[0.5, 1, 3], **SUPPORT)
        for name in ("RBF", "POLY", "LINEAR", "SIGMOID")
    ),
    learner("ArrayFeatureExtractor", [1, 1, 0]),
    truth(
        lambda g: g("ArrayFeatureExtractor", [5, 9], g("ArgMax", "x", axis=1), domain="ai.onnx.ml")
    ),
]


@pytest.mark.parametrize("build", LEARNERS, ids=range(len(LEARNERS)))
def test_an_operator_of_scikit_learn_evaluates_as_in_onnxruntime(graph, build):
    g = graph(x=[5, 2])
    build(g)
    found = g.check().evaluate_numpy(g.feeds()["x"].ravel(), "float32")[0]
    assert found == pytest.approx(g.run()[0].ravel(), rel=1e-4, abs=1e-5)


def test_a_text_label_is_its_place_and_a_map_its_values(graph):
    g = graph(x=[1, 2])
    names = np.array(["setosa", "virginica"], object)
    label = g("ArrayFeatureExtractor", names, g("ArgMax", "x", axis=1), domain="ai.onnx.ml")
    scores = g("ZipMap", "x", classlabels_strings=list(names), domain="ai.onnx.ml")
    assert g.load(label, scores)(3, 4) == (1, 3, 4)
    with pytest.raises(InputError, match="not supported on text"):
        g.load(g("Concat", label, label, axis=0))


def test_no_operator_is_left_untried(graph):
    cases = [*CASES, *((17, build) for build in LEARNERS)]
    tried = {name for case in cases for name in operators_of(graph, *case)[1]}
    assert {name.split(":")[-1] for name in OPERATORS} - tried == {"ZipMap"}


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (truth(on_x("Greater", 1.5)), [0, 0, 1]),
        (truth(on_x("GreaterOrEqual", 1.5)), [0, 1, 1]),
        (truth(on_x("Less", 1.5)), [1, 0, 0]),
        (truth(on_x("LessOrEqual", 1.5)), [1, 1, 0]),
        (truth(on_x("Equal", 1.5)), [0, 1, 0]),
        (lambda g: g("Sign", g("Sub", "x", 1.5)), [-1, 0, 1]),
        (lambda g: g("Floor", g("Div", g("Mul", "x", 98.0), 49.0)), [2, 3, 3]),
        (lambda g: g("Ceil", g("Mul", "x", 2.0)), [3, 3, 4]),
        (lambda g: g("Round", g("Add", "x", 1.0)), [2, 2, 3]),
        (on_x("Round"), [1, 2, 2]),
        (lambda g: g("Where", g("Greater", "x", 1.5), 7.0, 9.0), [9, 9, 7]),
        (lambda g: g("Where", g("Not", g("Less", "x", 1.5)), 7.0, 9.0), [9, 7, 7]),
        (lambda g: g("Sign", g("ThresholdedRelu", "x", alpha=1.5)), [0, 0, 1]),
    ],
)
def test_a_step_has_the_right_value_at_its_jump(graph, build, values):
    g = graph(x=[1])
    build(g)
    network, middle, hair = g.load(), Fraction(3, 2), Fraction(1, 2**200)
    assert [network(middle + k * hair) for k in (-1, 0, 1)] == values
    (run,) = g.session().run(None, {"x": np.array([1.5], np.float32)})
    assert run == network.evaluate_numpy([1.5], "float32") == values[1]


def positive(g):
    return g("Greater", "x", 0.0)


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (lambda g: g("Where", positive(g), g("Sqrt", "x"), "x"), [-4, 0, 2]),
        (lambda g: g("Where", g("Equal", "x", 0.0), 5.0, g("Div", 8.0, "x")), [-2, 5, 2]),
        (
            lambda g: g("Where", positive(g), g("Add", g("Relu", g("Sqrt", "x")), "x"), 1.0),
            [1, 1, 6],
        ),
        (
            lambda g: g(
                "Where",
                positive(g),
                g("Sqrt", "x"),
                g("Where", g("Less", "x", 0.0), g("Div", 2.0, g("Sqrt", g("Neg", "x"))), 3.0),
            ),
            [1, 3, 2],
        ),
        (lambda g: g("Where", positive(g), g("Log", g("Div", "x", 4.0)), 6.0), [6, 6, 0]),
    ],
)
def test_a_branch_needs_a_value_only_where_it_is_taken(graph, tmp_path, build, values):
    g = graph(x=[1])
    build(g)
    network = g.load()
    for name in ("copy.json", "copy.onnx"):
        network.save(tmp_path / name)
    for each in (network, *map(Network.load, tmp_path.iterdir())):
        assert [each(x) for x in (-4, 0, 4)] == values
        assert each.evaluate_numpy([-4, 0, 4]).ravel().tolist() == values
    assert [float_outputs(network, [x], "float32")[0] for x in (-4, 0, 4)] == values
    assert float_run(sup_error(network, on=Box(x=(-2, -1))) <= 10, "float32")


@pytest.mark.parametrize(
    "build",
    [
        lambda g: g("Mul", g("Log", "x"), 0.0),
        lambda g: g("Sub", *[g("Sqrt", "x")] * 2),
        lambda g: g("MatMul", g("Tanh", g("Log", "x")), [[0.0]]),
    ],
)
def test_a_value_that_does_not_exist_does_not_cancel(graph, build):
    g = graph(x=[1, 1])
    build(g)
    assert g.load()(1) == 0
    with pytest.raises(InputError, match=r"positive|negative"):
        g.load()(-1)


def test_a_choice_between_lines_that_meet_is_a_relu_network_with_a_close_run(graph):
    g = graph(x=[1])
    z = g("Sub", g("Mul", "x", 3.0), 1.0)
    g("Where", g("Greater", z, 0.0), z, g("Mul", z, 0.25))
    network, box = g.load(), Box(x=(-1, 1))
    assert network.net.kinds == ("relu",)
    assert equal(network, "max(3*x - 1, (3*x - 1)/4)", on=box)
    assert float_run(sup_error(network, network, on=box) <= "1e-5", "float32")


def test_a_run_whose_rounding_is_not_fixed_is_refused_by_its_node(graph):
    g = graph(x=[1, 4])
    g("LayerNormalization", g("Relu", "x"), ROW)
    claim = sup_error(g.load(), on=Box(a=0, b=0, c=0, d=1)) <= 9
    with pytest.raises(InputError, match=r"node 1 \('n_v1'\), operator 'LayerNormalization'"):
        prove(float_run(claim, "float32"))


def test_nodes_may_come_in_any_order_and_the_file_compressed(graph, tmp_path):
    g = graph(x=[1, 4])
    last = g("Add", g("Relu", g("Mul", "x", ROW)), g("Neg", "x"))
    network, path = g.load(), tmp_path / "net.ONNX.gz"
    g.nodes.reverse()
    path.write_bytes(gzip.compress(g.model(last).SerializeToString()))
    assert Network.load(path).net == network.net
    network.save(path)
    assert path.read_bytes().startswith(b"\x1f\x8b") and Network.load(path).net == network.net


Module = type("Module", (), {"__module__": "torch.nn.modules.module", "state_dict": dict})


class Mine(Module):
    pass


@pytest.mark.parametrize("use", [Network.load, from_arrays, lambda m: sup_error(m, on=Box(x=0))])
@pytest.mark.parametrize(
    ("given", "advice"),
    [(Mine(), r"module with torch\.onnx\.export"), ({"0.weight": ROW}, "state_dict.*from_arrays")],
)
def test_a_model_of_pytorch_gets_the_way_to_bring_it(use, given, advice):
    with pytest.raises(InputError, match=advice):
        use(given)


@pytest.mark.parametrize(("name", "advice"), [("a.nnet.gz", "nnet2onnx"), ("a.pth", "torch.onnx")])
def test_another_format_gets_the_way_to_bring_it(name, advice):
    with pytest.raises(InputError, match=advice):
        Network.load(name)
