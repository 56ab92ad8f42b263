"""The R-norm and parity results against separately computed values."""

import ast
import json
from fractions import Fraction
from itertools import count, product
from pathlib import Path

import pytest

from constructions import parity
from constructions.parity import sums
from verify import (
    Ball,
    Cube,
    Reals,
    SignSum,
    exact,
    kink_count,
    l2_error,
    least_norm_spline,
    r_norm,
    shallow,
)

CLAIMS = Path(__file__).parents[3] / "shared" / "claims"
VALUES = json.loads((CLAIMS / "r-norm-and-random-relu.values.json").read_text())
NETWORKS = {
    "R-RIDGE": sums.ridge_sum,
    "R-SAW": lambda d: SignSum(sums.hat(d, 1), d, {(1,) * d: 1}),
    "R-AVG": sums.average_sum,
    "R-OPT": sums.optimal_sum,
}


def computed(label, given):
    d = given.get("d")
    if label in NETWORKS:
        f, quantity = NETWORKS[label](d), r_norm if given["quantity"] == "norm" else kink_count
        return [quantity(g, on=parity.ball_of(d)) for g in ([f, f.network()] if d <= 8 else [f])]
    if label == "R-NET":
        units = ast.literal_eval(given["units(a,b,c)"])
        return [r_norm(shallow(units), on=Ball(len(units[0][1])))]
    if label == "R-CORR":
        return [parity.unit_correlation((1,) * d, -(d % 2)), parity.dual_bound(d)]
    if label == "R-RIDGE-LB":
        return [r_norm(sums.ridge_sum(d, 1 - Fraction(given["eps"])), on=parity.ball_of(d))]
    if label == "R-SPLINE":
        return [r_norm(least_norm_spline(ast.literal_eval(given["data"])), on=Reals("x"))]
    if "delta" in given:
        return [
            exact(
                next(k for k in count(1) if parity.failure_risk(d, k) <= Fraction(given["delta"]))
            )
        ]
    draws, cube = list(product(sums.sign_vectors(d), repeat=given["k"])), Cube(d)
    errors = (l2_error(sums.subsample_sum(d, list(w)), cube.parity, on=cube) for w in draws)
    return [sum(error.value() ** 2 for error in errors) / len(draws)]


@pytest.mark.parametrize(
    "entry", [e for e in VALUES if e["id"].startswith("R-")], ids=lambda e: e["id"]
)
def test_value(entry):
    for quantity in computed(entry["id"], entry["parameters"]):
        assert quantity == entry["value"]
