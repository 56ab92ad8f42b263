"""Every stored number is read and written exactly, whatever its type and the processor's mode."""

import ctypes
import ctypes.util
import platform
import sys
from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from verify import (
    Box,
    InputError,
    Network,
    export_onnx,
    float_run,
    from_arrays,
    layer,
    prove,
    sup_error,
)
from verify.kernel.floats.drift import LIBRARY_ROUNDOFFS
from verify.kernel.floats.operations import operation
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import ACTIVATIONS


@contextmanager
def flushing():
    """As after loading a library that was built with -ffast-math."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("sets the control register of x86-64, through the C library of Linux")
    library = ctypes.CDLL(ctypes.util.find_library("m"))
    before, during = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    for each in (before, during):
        library.fegetenv(each)
    during[7] |= 0x8040
    library.fesetenv(during)
    try:
        assert np.float32(1e-30) * np.float32(1e-10) == 0
        yield
    finally:
        library.fesetenv(before)


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    ("dtype", "power"), [("float16", 23), ("bfloat16", 130), ("float32", 140), ("float64", 1060)]
)
def test_subnormals_survive_flushing(graph, tmp_path, dtype, power, raw):
    weights = np.array([[-3 * 2.0**-power], [1]]).astype(dtype)
    g = graph(17, dtype, x=[1, 2])
    g("MatMul", "x", weights)
    if not raw:
        g.tensors[0] = helper.make_tensor("c0", g.tensors[0].data_type, [2, 1], weights.ravel())
    g.load()
    with flushing():
        network = Network.load(g.path)
        copy = Network.load(export_onnx(network, tmp_path / "copy.onnx", dtype=dtype).path)
        arrays = from_arrays([weights.T])
    assert network(1, 0) == copy(1, 0) == arrays(1, 0) == Fraction(-3, 2**power)
    assert network(0, 1) == 1


@pytest.mark.parametrize(("dtype", "power"), [("float16", 23), ("float32", 140), ("float64", 1060)])
def test_subnormal_weights_and_points_survive_flushing(dtype, power):
    tiny = np.array([-3 * 2.0**-power]).astype(dtype)
    with flushing():
        network = Network.from_layers([layer(tiny[None], tiny, "identity")])
        (value,) = network.evaluate(tiny)
    exact = Fraction(-3, 2**power)
    assert value == exact * exact + exact


def test_a_masked_weight_is_refused():
    weights = np.ma.masked_array([[1.0, 2.0]], [[False, True]])
    for read in (layer, lambda matrix: from_arrays([matrix])):
        with pytest.raises(InputError, match="masked"):
            read(weights)


def test_a_subnormal_attribute_survives_flushing(graph):
    g = graph(x=[1])
    g("LeakyRelu", "x", alpha=2.0**-135)
    g.load()
    with flushing():
        network = Network.load(g.path)
    assert network(-1) == Fraction(-1, 2**135)


ONLY_SINGLE = ("tan", "asin", "atan", "sinh", "cosh", "erf", "gelu")  # in onnxruntime


def activation(name, slope=None):
    return Network.from_layers([layer([[1]], None, [name], slope=slope)])


def run_in(path, points, dtype):
    session = onnxruntime.InferenceSession(path)
    given = points.astype(dtype)
    if dtype != "bfloat16":
        return session.run(None, {"X": given})[0]
    bits, result = given.view(np.uint16), np.zeros(given.shape, np.uint16)
    binding = session.io_binding()
    for bind, name, array in ((binding.bind_input, "X", bits), (binding.bind_output, "Y", result)):
        bind(name, "cpu", 0, TensorProto.BFLOAT16, array.shape, array.ctypes.data)
    session.run_with_iobinding(binding)
    return result.view(given.dtype)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_every_export_is_valid_and_runs(tmp_path, name, dtype):
    network, points = activation(name, "1/8"), np.array([[-0.875], [0], [0.75]])
    points = points[2:] if network.net.may_be_undefined else points
    path = export_onnx(network, tmp_path / "one.onnx", dtype=dtype).path
    onnx.checker.check_model(path, full_check=True)
    if dtype == "float64" and name in ONLY_SINGLE:
        path, dtype = export_onnx(network, path, dtype="float32").path, "float32"
    found = run_in(path, points, dtype).astype(float)
    assert found == pytest.approx(network.evaluate_numpy(points), abs=2**-6)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "name", [*(f for f in FUNCTIONS if operation(f).accuracy == "library"), "gaussian"]
)
def test_libraries_meet_the_assumption_on_their_functions(tmp_path, name, dtype):
    network = activation(name)
    path = export_onnx(network, tmp_path / "one.onnx", dtype=dtype).path
    points = np.r_[np.linspace(-18, 18, 20_001), np.linspace(-1, 1, 5001)].astype(dtype)[:, None]
    true = network.evaluate_numpy(points, np.longdouble)
    kept = abs(true[:, 0]) < 60_000
    points, true = points[kept], true[kept]
    theirs = [] if dtype == "float64" and name in ONLY_SINGLE else [run_in(path, points, dtype)]
    for found in (*theirs, network.evaluate_numpy(points, dtype)):
        worst = (abs(found - true) / np.maximum(1, abs(true))).max()
        assert worst <= 0.7 * LIBRARY_ROUNDOFFS * np.finfo(dtype).eps / 2


def test_what_a_vectorised_tanh_loses_in_float64_is_not_proved_away():
    error = sup_error(activation("tanh"), "tanh(x)", on=Box(x=(13, 15)))
    assert prove(float_run(error <= "1.03e-15", "float64")).status == "undecided"
    assert float_run(error <= "2e-15", "float64")


@pytest.mark.parametrize(
    ("network", "x", "value"),
    [
        (activation("leaky_relu", 128), 600, 600),
        (activation("leaky_relu", -2000), 2047, 2047),
        (activation("leaky_relu", "1/1024"), 1001, 1001),
        (activation("gaussian"), 300, 0),
        (activation("sigmoid"), -40, 0),
        # Through float64 this weight would round to a tie, and then down.
        (Network.from_layers([layer([["2049 + 2^-60"]])]), 1, 2050),
    ],
)
def test_numpy_makes_a_run_that_is_proved(network, x, value):
    assert network.evaluate_numpy([x], "float16") == value
    assert float_run(sup_error(network, value, on=Box(x=x)) <= Fraction(value + 2, 100), "float16")
