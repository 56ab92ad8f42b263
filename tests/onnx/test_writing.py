"""ONNX and VNN-LIB export, checked by onnxruntime and z3, and networks from arrays."""

from fractions import Fraction

import numpy as np
import onnx
import pytest
import z3

from verify import (
    Box,
    InputError,
    Network,
    Polytope,
    export_onnx,
    export_vnnlib,
    from_arrays,
    good_region,
    inputs,
    layer,
    max_error,
    min_error,
    relu,
    sup_error,
)
from verify.kernel.network import ACTIVATIONS

X, Y = inputs("x y")
HAT = Network([X], [2 * relu(X) - 4 * relu(X - Fraction(1, 2))])
HINGE = Network([X, Y], [relu(X - Y), relu(X + Y) / 4])
UNIT = Box(x=(0, 1))


def line(weight):
    return Network.from_layers([layer([[weight]], activation="identity")])


def test_every_activation_runs_in_onnxruntime(tmp_path, runtime):
    names = [*ACTIVATIONS, "relu", "identity"]
    weights = [[Fraction(k - 5, 4), 1] for k in range(len(names))]
    network = Network.from_layers([layer(weights, None, names, slope="1/8")])
    export = export_onnx(network, tmp_path / "all.onnx", dtype="float32")
    onnx.checker.check_model(export.path, full_check=True)
    points = np.array([[0, 0], [1, -0.5], [-0.75, 0.25]], np.float32)
    (found,) = runtime(export.path.read_bytes(), {"X": points})
    assert export.exact
    assert found == pytest.approx(network.evaluate_numpy(points), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_the_file_holds_the_network_that_the_export_reports(tmp_path, dtype):
    hidden = layer(
        [["1/3"], ["sqrt(2)"], [1]],
        [0, 1, "0.1"],
        ["leaky_relu", "relu", "leaky_relu"],
        slope="0.1",
    )
    network = Network.from_layers([hidden, layer([[1, -2, 3]], None, "identity")])
    export = export_onnx(network, tmp_path / "net.onnx", dtype=dtype)
    assert (export.exact, export.changed) == (False, 5)
    for x in (-3, 2):
        assert Network.load(export.path)(x) == export.network(x) != network(x)


def test_the_change_is_stated(tmp_path):
    export = export_onnx(line("1/3"), tmp_path / "net.onnx", dtype="float32")
    assert export.absolute_change == Fraction(1, 3 * 2**25)
    assert export.relative_change == Fraction(1, 2**25)
    assert "1 parameter(s) rounded, by at most 9.94e-9 (relative 2.99e-8)" in str(export)
    assert export_onnx(line("2^-2000"), tmp_path / "net.onnx").relative_change == 1


def test_save_is_exact_or_refuses_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "net.onnx"
    HAT.save(path)
    with pytest.raises(InputError, match="use export_onnx"):
        line("1/3").save(path)
    with pytest.raises(InputError, match=r"layers\[0\], unit 0: a number overflows float32"):
        export_onnx(line("10^39"), path, dtype="float32")
    assert Network.load(path).net == HAT.net


@pytest.mark.parametrize("name", ["exp", "cos"])
def test_a_smooth_activation_is_read_back(tmp_path, name):
    network = Network.from_layers(
        [layer([[2], [-1]], [1, 0], name), layer([[1, 3]], None, "identity")]
    )
    network.save(tmp_path / "net.onnx")
    assert Network.load(tmp_path / "net.onnx").net == network.net


def test_a_property_replaces_an_earlier_export_but_no_other_model(tmp_path):
    HAT.save(tmp_path / "mine.onnx")
    with pytest.raises(InputError, match="another model is there"):
        export_vnnlib(sup_error(HAT, "x", on=UNIT) <= 2, tmp_path / "mine.vnnlib")
    assert Network.load(tmp_path / "mine.onnx").net == HAT.net
    for target in ("x", "1"):
        export = export_vnnlib(sup_error(HAT, target, on=UNIT) <= 2, tmp_path / "case.vnnlib")
    assert Network.load(export.model.path)(0) == -1


def solved_by_z3(export):
    """The answer for the two files, read back as another tool would."""
    net, solver = Network.load(export.model.path).net, z3.Solver()
    solver.from_string(export.path.read_text())
    values = [z3.Real(f"X_{index}") for index in range(net.inputs)]
    for each in net.layers:
        sums = [
            z3.RealVal(str(bias)) + sum(z3.RealVal(str(w)) * values[j] for j, w in row)
            for row, bias in zip(each.rows, each.bias)
        ]
        pairs = zip(sums, each.activations)
        values = [z3.If(z > 0, z, 0) if a.name == "relu" else z for z, a in pairs]
    solver.add(*(z3.Real(f"Y_{index}") == value for index, value in enumerate(values)))
    return str(solver.check())


TRIANGLE = Polytope("x y", "x >= 0", "y >= 0", "x/3 + y/3 <= 1/3")


@pytest.mark.parametrize(
    ("statement", "answer", "condition"),
    [
        (max_error(HAT, on=UNIT) <= "1.01", "unsat", "(>= Y_0 1.01)"),
        (max_error(HAT, on=UNIT) <= 1, "unsat", "(> Y_0 1.0)"),
        (max_error(HAT, on=UNIT) < 1, "sat", "(>= Y_0 1.0)"),
        (max_error(HAT, on=UNIT) <= "1 - 2^-60", "sat", "(>= Y_0 0.99999999999999999913"),
        (min_error(HAT, "x", on=UNIT) >= -1, "unsat", "(< Y_0 -1.0)"),
        (sup_error(HAT, "x", on=UNIT) <= "0.9", "sat", "(<= Y_0 -0.9)"),
        (sup_error(HAT, "1 - abs(2*x - 1)", on=UNIT) <= "1/3", "unsat", "(>= Y_0 0.3333333333"),
        (sup_error(HAT, HAT, on=UNIT) <= 0, "unsat", "(> Y_0 0.0)"),
        (max_error(HAT, on=Box(x=(0, "1/3")) | Box(x=("2/3", "inf"))) <= "2/3", "unsat", "(or"),
        (max_error(HINGE, on=TRIANGLE, output=1) <= "0.26", "unsat", "(* -1.0 X_1)"),
        (max_error(HINGE, on=TRIANGLE) <= "0.26", "sat", "(>= Y_1 0.26)"),
    ],
)
def test_the_known_answer_is_what_z3_finds(tmp_path, statement, answer, condition):
    export = export_vnnlib(statement, tmp_path / "claim.vnnlib")
    assert export.answer == answer == solved_by_z3(export)
    assert condition in export.path.read_text()
    assert export.model.dtype == "float32"


def test_the_known_answer_is_that_of_the_rounded_network(tmp_path):
    statement = max_error(line("0.1"), on=UNIT) <= "0.1"
    export = export_vnnlib(statement, tmp_path / "claim.vnnlib")
    assert statement
    assert (export.answer, export.model.exact, solved_by_z3(export)) == ("sat", False, "sat")


@pytest.mark.parametrize(
    "statement",
    [
        sup_error(HAT, "x^2", on=UNIT) <= 1,
        sup_error(HAT, on=UNIT) >= 1,
        HAT.depth == 1,
        sup_error(HAT, on=good_region("x", cells=2**20, delta="2^-22")) <= 1,
    ],
)
def test_other_statements_are_refused_and_nothing_is_written(tmp_path, statement):
    with pytest.raises(InputError, match="VNN-LIB"):
        export_vnnlib(statement, tmp_path / "claim.vnnlib")
    assert not list(tmp_path.iterdir())


def test_arrays_are_taken_at_their_binary_values():
    weights = [np.array([[0.1, 0], [-1, 0], [0, 1]], np.float32), np.array([[1, 1, 2]])]
    biases = [np.zeros(3), np.array([0.5], np.float16)]
    network = from_arrays(weights, biases)
    assert network(1, 3) == Fraction(13421773, 2**27) + Fraction(13, 2)
    assert from_arrays([w.T for w in weights], biases, units="columns").net == network.net
    assert from_arrays(weights, activation=["identity", "relu"])(0, -1) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([np.ones((3, 2)), np.ones((3, 1))],), r"layers\[1\]: 1 weight\(s\) a row for 3"),
        (([np.ones((3, 2))], [np.ones(2)]), r"3 row\(s\) of weights but 2 bias"),
        (([np.ones(2)],), "expected a matrix"),
        (([np.full((1, 1), np.nan)],), "NaN"),
        (([[[0.1]]],), "already rounded"),
        (([np.ones((1, 1))], []), "1 matrices, 0 biases"),
    ],
)
def test_arrays_that_make_no_network_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        from_arrays(*arguments)
