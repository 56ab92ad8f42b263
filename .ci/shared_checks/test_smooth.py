"""Smooth networks against values that were computed by separate scripts."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from constructions.mhaskar import CUBE, INTERVAL, RAMP, least_parameter_bounds, mhaskar
from verify import Box, Network, prove, sup_error

SHARED = Path(__file__).parents[3] / "shared"
VALUES = json.loads((SHARED / "claims/parameter-growth.values.json").read_text())
TABLE = {key: row for key, row in VALUES["shallow"].items() if isinstance(row, dict)}
TABLE = {key: row for key, row in TABLE.items() if "units" in row and key.count("/") == 2}
CASES = [c for c in json.loads((SHARED / "cases/cases.json").read_text()) if not c["exact"]]


def is_near(found, expected, digits):
    return abs(Fraction(str(found)) / Fraction(str(expected)) - 1) < Fraction(1, 10**digits)


def check_error(error, expected, digits):
    verdict, value = prove(error), Fraction(expected)
    assert verdict.status == "proved" and is_near(verdict.upper, value, digits)
    assert prove(error <= value * (1 + Fraction(1, 10**6))).status == "proved"
    assert prove(error <= value * (1 - Fraction(1, 10**6))).status == "refuted"


def test_the_table_is_there():
    assert len(TABLE) >= 20 and len(CASES) >= 3


@pytest.mark.parametrize("key", TABLE)
def test_mhaskar_table(key):
    (name, shape, size), row = key.split("/"), TABLE[key]
    activation = {"logistic": "sigmoid", "gauss": "gaussian"}[name]
    arguments = int(size[1:]), {"abs3": CUBE, "ramp3": RAMP}[shape], activation
    network = mhaskar(*arguments)
    # The ramp's coefficient of T_7 is exactly 0, so at N = 4 two listed units have weight 0.
    assert network.units == row["units"] - 2 * (shape == "ramp3" and size == "N4")
    assert is_near(network.largest_parameter, row["max_param"], 7)
    copies = 4 * arguments[0] + 3 - network.units
    assert is_near(least_parameter_bounds(*arguments)[0] * copies, row["max_outer_nonconstant"], 7)
    check_error(sup_error(network, arguments[1], on=INTERVAL), row["sup_error"], 9)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_cases(case):
    network = Network.load(SHARED / "cases" / case["file"])
    box = Box(**dict(zip(case["variables"], case["domain"])))
    check_error(sup_error(network, case["target"], on=box), case["sup_error"], 8)


@pytest.mark.parametrize(("size", "error"), [(4, "0.00857"), (8, "1.21"), (16, "40079")])
def test_too_large_a_step(size, error):
    network = mhaskar(size, h=Fraction(1, 2 * size))
    assert is_near(prove(sup_error(network, CUBE, on=INTERVAL)).upper, error, 2)


def test_two_inputs():
    row, network = VALUES["checks"]["d2_logistic_abs3xabs3_N2"], mhaskar(2, "abs(x*y)^3", d=2)
    assert network.units == row["units"]
    assert is_near(network.largest_parameter, row["max_param"], 12)
