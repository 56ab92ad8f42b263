"""Formula activations and gates in NumPy, in ONNX and in a float run."""

from fractions import Fraction

import numpy as np
import onnx
import pytest

from verify import (
    Box,
    InputError,
    Network,
    activate,
    activation,
    derivative,
    export_onnx,
    float_outputs,
    float_report,
    float_run,
    inputs,
    prove,
    relu,
    round_weights,
    sup_error,
)

X, Y = inputs("x y")
BOX = Box(x=(-1, 1), y=(-1, 1))
POINTS = np.array([[0, 0], [-1, 0.5], [0.75, -0.25], [0.25, 1]], np.float32)
UNITS = {
    "own": activation("z/sqrt(1 + z^2)")(X / 3 - Y),
    "constants": activation("pi*z^3 + max(z, 1/3, -z)")(X + Y),
    "branches": activation("where(z > 0, z*log(z + 1), -z)")(X - Y),
    "product": (X + 1) * relu(Y / 7) + X * X,
    "quotient": X / (Y + 3) + (Y + 2) ** -3,
    "named": activate("gelu", X) * activate("silu", Y) + activate("elu", X - Y),
    "softplus": activate("softplus", 200 * X) / 200 + activate("log2", Y + 2),
    "constant": activation("2")(X) + activate("erf", Y) * activate("sinh", X),
}


@pytest.mark.parametrize("name", UNITS)
def test_numpy_and_onnxruntime_make_runs_within_the_bound(tmp_path, runtime, name):
    network = Network([X, Y], [UNITS[name]])
    export = export_onnx(network, tmp_path / "net.onnx", dtype="float32")
    onnx.checker.check_model(export.path, full_check=True)
    assert export.network.net == round_weights(network, "float32").net
    runs = runtime(export.path.read_bytes(), {"X": POINTS})[0], network.evaluate_numpy(POINTS, "f")
    for point, theirs, ours in zip(POINTS, *runs):
        box = Box(x=Fraction(float(point[0])), y=Fraction(float(point[1])))
        bound = float_report(sup_error(network, on=box) <= 99, "float32").evaluation_error
        ((low, high),) = export.network.enclose(point)
        (reference,) = float_outputs(network, point, "float32")
        assert bound < 1e-4
        for value in (float(theirs[0]), float(ours[0]), float(reference)):
            assert low - bound <= value <= high + bound
        assert float(Network.load(export.path).enclose(point)[0][0]) == pytest.approx(float(low))


def test_a_model_that_is_written_exactly_has_the_same_values(tmp_path):
    Network([X], [activate("log2", X)]).save(tmp_path / "net.onnx")
    ((low, high),) = Network.load(tmp_path / "net.onnx").enclose([8], 40)
    assert low <= 3 <= high


def test_a_run_of_a_gate_is_proved_and_its_near_miss_refuted():
    error = sup_error(Network([X, Y], [X * Y]), "x*y", on=BOX)
    assert float_run(error <= "2^-22", "float32")
    assert prove(float_run(error <= "2^-27", "float32")).status == "refuted"


def test_branches_that_meet_add_no_jump_but_a_step_does():
    def drift(text):
        network = Network([X], [activation(text)(3 * X - 1)])
        return float_report(sup_error(network, on=Box(x=(0, 1))) <= 9, "float32").evaluation_error

    assert drift("where(z >= 0, z + z, -z)") < 1e-5 < 1 <= drift("where(z >= 0, z + 1, -z)")


def test_a_formula_is_run_operation_by_operation():
    network = Network([X], [activation("(exp(z) + 2^30) - 2^30")(X)])
    assert not float_run(sup_error(network, "exp(x)", on=Box(x=(0, 1))) <= "1/2", "float32")


def test_the_constants_of_a_formula_are_parameters(tmp_path):
    network = Network([X], [activation("z^2 + 1/3")(X)])
    assert export_onnx(network, tmp_path / "net.onnx").changed == 1
    with pytest.raises(InputError, match="float64 cannot hold"):
        network.save(tmp_path / "net.onnx")


def test_what_has_no_operator_is_named(tmp_path):
    with pytest.raises(InputError, match="ONNX has no operator for factorial"):
        export_onnx(Network([X], [activation("factorial(z)")(X)]), tmp_path / "net.onnx")


def test_a_derivative_with_jumps_has_no_run():
    slope = derivative(Network([X], [relu(X) + relu(-X)]), "x")
    with pytest.raises(InputError, match="a float run needs a bound on sup_error"):
        prove(float_run(sup_error(slope, on=Box(x=(0, 1))) <= 1, "float32"))
