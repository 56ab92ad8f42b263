"""The exact engines against values that other scripts computed."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest

import verify
from constructions import mult, parabola, product, sawtooth
from verify import Box, Network, prove, sup_error
from verify.cli import exit_code_of

SHARED = Path(__file__).parents[3] / "shared"
CASES = [c for c in json.loads((SHARED / "cases/cases.json").read_text()) if c["exact"]]
VALUES = json.loads((SHARED / "claims/deep-relu.values.json").read_text())


def posed(case):
    box = Box(**dict(zip(case["variables"], case["domain"])))
    return Network.load(SHARED / "cases" / case["file"]), case["target"], box


@pytest.mark.parametrize("case", [c for c in CASES if "sup_error" in c], ids=lambda c: c["file"])
def test_sup_errors(case):
    network, target, box = posed(case)
    assert sup_error(network, target, on=box).value() == case["sup_error"]
    if "flaw" in case:
        verdict = prove(sup_error(network, target, on=box) <= case["false_claim"].split("<=")[1])
        low, high = map(Fraction, case["flaw"]["support"])
        assert verdict.status == "refuted"
        assert low < verdict.witness[0] < high


OTHER_TRUTHS = {
    "range of net-target": lambda n, t, box, v: verify.error_range(n, t, on=box) == v,
    "ess sup of the largest partial derivative of net-target": (
        lambda n, t, box, v: verify.derivative_error(n, t, on=box) == v
    ),
    "ess sup of derivative of net-target": lambda n, t, box, v: verify.lipschitz(n, t, on=box) == v,
    "net on x=0 and on y=0": (
        lambda n, t, box, v: sup_error(n, on=box.where("x == 0") | box.where("y == 0")) == v
    ),
    "triangle-inequality bound (true, loose by 3/2)": (
        lambda n, t, box, v: sup_error(n, t, on=box) == f"2/3 * {v}"
    ),
    "L1 error": lambda n, t, box, v: verify.l1_error(n, t, on=box) == v,
    "squared L2 error": lambda n, t, box, v: verify.l2_error(n, t, on=box) == f"sqrt({v})",
    "Lipschitz constant of net": lambda n, t, box, v: verify.lipschitz(n, on=box) == v,
    "linear pieces": lambda n, t, box, v: verify.linear_pieces(n, on=box) == v,
}


@pytest.mark.parametrize("case", [c for c in CASES if "other_truths" in c], ids=lambda c: c["file"])
def test_other_norms(case):
    for name, value in case["other_truths"].items():
        assert OTHER_TRUTHS[name](*posed(case), value), name


def monomial_error(m, power, value):
    error = sup_error(product.monomial([power], m), f"x1^{power}", on=product.cube(1))
    return (error <= f"{value} + 1e-25") & (error >= f"{value} - 1e-25")


UNIT = parabola.UNIT
STATEMENTS = {
    "SAW.pieces": lambda k, value: verify.linear_pieces(sawtooth.sawtooth(k), on=UNIT) == value,
    "PARAB.sup_error": lambda m, value: sup_error(parabola.parabola(m), "x-x^2", on=UNIT) == value,
    "SHALLOW.attained_error": (
        lambda units, value: sup_error(parabola.shallow(units), "x-x^2", on=UNIT) == value
    ),
    "MULT.sup_error": lambda m, value: sup_error(mult.mult(m), "x*y", on=mult.SQUARE) == value,
    "MULT.nonzeros": lambda m, value: mult.mult(m).nonzero_parameters == value,
    "MULT.value": lambda m, x, y, value: mult.mult(m)(x, y) == value,
    "PROD.value": lambda m, x, value: product.product(len(x), m)(*x) == value,
    "MONO.sup_error": monomial_error,
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_tabulated_values(name):
    entries = [entry for entry in VALUES if entry["id"] == name]
    assert entries
    for entry in entries:
        assert STATEMENTS[name](**entry["parameters"], value=entry["value"]), entry


def test_the_example_of_the_interface_runs(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (SHARED / "interface.md").read_text(), re.S)
    (tmp_path / "example.py").write_text(example)
    arguments = ["run", str(tmp_path / "example.py"), "--out", str(tmp_path), "--no-cache"]
    assert exit_code_of(arguments) == 0
