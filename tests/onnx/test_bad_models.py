"""Unsupported, damaged and oversized models give an error that names the cause."""

import subprocess
import sys
from contextlib import suppress
from random import Random

import numpy as np
import pytest
from onnx import TensorProto, external_data_helper

from verify import InputError, Network

ONES = np.ones((2, 2))
DAMAGES = 1000


def regression(**given):
    given |= {"coefficients": [1.0, 2.0, 3.0, 4.0], "domain": "ai.onnx.ml"}
    return lambda g: g("LinearRegressor", "x", **given)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g: g("Hardmax", g("Relu", "x")), r"node 1 \('n_v1'\), operator 'Hardmax': not sup"),
        (lambda g: g("Relu", "x", domain="org.example"), "of the domain 'org.example'"),
        (lambda g: g("Gelu", "x"), "opset 17 has no such operator"),
        (lambda g: g("Div", g("ArgMax", "x", axis=1), 2), "not supported on these integers"),
        (lambda g: g("Split", "x", [3], axis=1), "cannot split 2 entries"),
        (lambda g: g("Einsum", "x", "x", equation="ii,ij->j"), "no product of two tensors"),
        (lambda g: g("Einsum", "x", [[1.0], [2.0]], equation="ij,ij->"), "the same size in both"),
        (regression(), "for each class or target"),
        (regression(targets=2, intercepts=[1.0]), "for each class or target"),
        (lambda g: g("Div", "x", [1.0, 0.0]), "division by zero"),
        (lambda g: g("MatMul", "x", ONES * np.nan), "NaN or an infinity"),
        (lambda g: g("Add", "x", np.inf), "NaN or an infinity"),
        (lambda g: g("MatMul", "x", np.ones((3, 1))), r"3 weight\(s\) a unit for 2"),
        (lambda g: g("Add", "x", np.ones(3)), r"shapes \[1, 2\], \[3\]"),
        (lambda g: g("Gather", "x", 2, axis=1), "out of bounds"),
        (lambda g: g("Cast", "x", to=TensorProto.INT32), "cannot be cast to int32"),
        (lambda g: g("Dropout", "x", 0.5, True), "training mode"),
        (lambda g: g("BatchNormalization", "x", *ONES, *ONES, training_mode=1), "training mode"),
        (lambda g: g("BatchNormalization", "x", *ONES, *-ONES), "must be positive"),
        (lambda g: g("Gemm", "x", ONES, transb=1), "attribute 'transb'"),
        (lambda g: g("Gemm", "x", ONES, alpha=2), "alpha must be of type FLOAT"),
        (lambda g: g("Clip", "x", min=0.0), "'min' is not read in opset 17"),
        (lambda g: g("Concat", "x", "x"), "axis is missing"),
        (lambda g: g("Relu", "v0"), "'v0' comes from a cycle"),
        (lambda g: g("Relu", "w"), "'w' is no input"),
        (lambda g: g("Relu", "x", "x"), "cannot take 2 operand"),
    ],
)
def test_what_is_no_supported_network_is_refused(graph, build, message):
    g = graph()
    build(g)
    with pytest.raises(InputError, match=message):
        g.load()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": None}, "input 'x': the shape must be given"),
        ({"x": ["N", "features"]}, "every axis but the batch"),
        ({"x": [10**6, 10**6]}, "limit of 1000000 units"),
        ({"opset": 999}, "needs a newer onnx"),
    ],
)
def test_a_bad_header_is_refused(graph, given, message):
    g = graph(**given)
    g("Relu", "x")
    with pytest.raises(InputError, match=message):
        g.load()


def repeat(g, operator, value, times, **attributes):
    for _ in range(times):
        value = g(operator, value, value, **attributes)


@pytest.mark.parametrize(
    "build",
    [
        lambda g: repeat(g, "Concat", "x", 60, axis=0),
        lambda g: repeat(g, "Mul", g.constant(3.0), 60),
        lambda g: g("Add", g("Gather", "x", np.zeros((10**5, 1), int)), np.ones((10**5, 1))),
        lambda g: g("MatMul", np.ones((10**5, 1)), g("Gather", "x", np.zeros(10**5, int), axis=1)),
        lambda g: g("Gather", g("Gather", "x", [0] * 10**5), [0] * 10**5, axis=1),
        lambda g: g("Expand", "x", [10**9, 2]),
        lambda g: g("Tile", "x", [10**6, 10**6]),
        lambda g: g("Pad", "x", [0, 0, 10**6, 10**6]),
        lambda g: g("ConstantOfShape", [10**6, 10**6]),
        lambda g: g("Range", 0, 10**12, 1),
        lambda g: g("CumSum", g("Tile", "x", [1, 10**5]), 1),
        lambda g: g("Conv", g("Reshape", "x", [1, 1, 2]), [[[1.0]]], pads=[10**9, 10**9]),
    ],
)
def test_a_small_file_cannot_ask_for_a_huge_network(graph, build):
    g = graph()
    build(g)
    with pytest.raises(InputError, match="limit"):
        g.load()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no graph"),
        (b'{"format": 1}', "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\x42\x00" * (10**6 + 1), "limit of 1000000 fields"),
    ],
    ids=["empty", "json", "lfs", "many fields"],
)
def test_other_files_are_named_for_what_they_are(tmp_path, data, message):
    (tmp_path / "model.ONNX").write_bytes(data)
    with pytest.raises(InputError, match=f"model.ONNX: .*{message}"):
        Network.load(tmp_path / "model.ONNX")


def test_damaged_files_load_or_give_an_input_error(graph):
    g = graph(x=["N", 1, 3])
    value = g(
        "Conv", "x", np.ones((2, 1, 2)), [1.0, 2.0], pads=[1, 0], strides=[2], auto_pad="NOTSET"
    )
    value = g("Flatten", g("BatchNormalization", value, *ONES, *ONES, epsilon=0.5), axis=1)
    value = g("Slice", g("Clip", value, 0.0, 6.0), [0], [2], [1], [1])
    value = g(
        "Gemm", g("Cast", value, to=1), ONES, g("Constant", value_floats=[1.0, 2.0]), transB=1
    )
    value = g("Gather", g("Transpose", g("LeakyRelu", value, alpha=0.5), perm=[1, 0]), [1, 0])
    g("Squeeze", g("Reshape", g("Concat", value, g("Dropout", value), axis=0), [1, -1]), [0])
    intact, random, loaded = g.model().SerializeToString(), Random(0), 0
    for _ in range(DAMAGES):
        data = bytearray(intact[: random.choice([None] * 9 + [random.randrange(len(intact))])])
        for _ in range(random.choice([1, 1, 3]) if data else 0):
            data[random.randrange(len(data))] = random.randrange(random.choice([4, 20, 256]))
        g.path.write_bytes(data)
        with suppress(InputError):
            loaded += isinstance(Network.load(g.path), Network)
    assert 0 < loaded < DAMAGES / 2


@pytest.fixture
def external(graph, tmp_path):
    """Loads a model in `tmp_path`/model whose weights, 3 and 4, are said to be at `location`."""
    (tmp_path / "model").mkdir()
    for path in (tmp_path / "outside.bin", tmp_path / "model" / "w.bin"):
        path.write_bytes(np.array([9, 3, 4], "<f4").tobytes())

    def load(location, offset=4, length=8, through="model"):
        g = graph(x=[2])
        g("MatMul", "x", [0.0, 0.0])
        external_data_helper.set_external_data(g.tensors[0], "w.bin", 0, length)
        g.tensors[0].ClearField("raw_data")
        g.tensors[0].external_data[0].value = str(location)
        g.tensors[0].external_data[1].value = str(offset)
        g.path = tmp_path / through / "m.onnx"
        return g.load()

    return load


def test_external_data_beside_the_model_is_read(external, tmp_path):
    (tmp_path / "model" / "link.bin").symlink_to("w.bin")
    (tmp_path / "alias").symlink_to("model")
    assert external("w.bin")(1, 10) == external("link.bin", through="alias")(1, 10) == 43


def test_external_data_elsewhere_is_not(external, tmp_path):
    (tmp_path / "model" / "link.bin").symlink_to("../outside.bin")
    (tmp_path / "model" / "up").symlink_to("..")
    for location in ("../outside.bin", tmp_path / "outside.bin", "link.bin", "up/outside.bin"):
        with pytest.raises(InputError, match="outside the model's folder"):
            external(location)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("missing.bin",), "no such file"),
        ((".",), "no such file"),
        (("w\0.bin",), "not a file name"),
        (("w.bin", 8), "does not hold 8 bytes"),
        (("w.bin", -1), "does not hold 8 bytes"),
        (("w.bin", "four"), "does not hold 8 bytes"),
        (("w.bin", 0, 12), "does not hold 8 bytes"),
    ],
)
def test_damaged_external_data_is_refused(external, given, message):
    with pytest.raises(InputError, match=message):
        external(*given)


def test_without_the_onnx_package_the_error_says_how_to_install_it():
    script = "import sys; sys.modules['onnx'] = None; import verify; verify.Network.load('m.onnx')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InputError: ONNX files need the package onnx: pip install" in result.stderr
