"""Random features, the growth comparisons and the shallow results, against the reference values."""

import ast
import json
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from constructions import architecture, barron, entropy, growth, initialization, regression
from constructions.interpolation import UNIT, riemann
from constructions.random_relu import counts, experiments, lower_bounds, trigonometric
from constructions.random_relu.notation import PI, cube, feature, half_wave, wave
from verify import (
    FeatureSpan,
    exact,
    inner_product,
    lattice_count,
    lattice_points,
    linear_pieces,
    prove,
    sup_error,
)

CLAIMS = Path(__file__).parents[3] / "shared" / "claims"
SHALLOW_IDS = "SHAPE BARRON MAUREY INTERP RIEMANN INIT SKIP PIECES RATE ENTROPY"


def load(name):
    return json.loads((CLAIMS / f"{name}.values.json").read_text())


def value_of(statement):
    return exact(prove(statement).exact)


def truncation(p):
    if p["basis"] == "cosine":
        basis = map(trigonometric.cosine, trigonometric.natural_points(p["k"], 1))
    else:
        basis = map(wave, lattice_points(p["k"], 1))
    return trigonometric.truncation_error("x1", list(basis), cube(1))


def lattice_excess(p):
    verdict = prove(counts.binomial_upper_bound_as_stated(p["d"]))
    return exact(verdict.exact - verdict.bound)


def hard_function(p):
    if "f" in p:
        return value_of(lower_bounds.hard_function_norm(3))
    return lower_bounds.width_fraction(exact("1/16"))


def experiment(p):
    if "trials" in p:
        return experiments.calibration_experiment().interval().confidence
    if p["d"] == 2:
        ridges = ast.literal_eval(p["units relu(a.x-t)"].replace("1/2", "'1/2'"))
        return FeatureSpan([feature(*r) for r in ridges], on=cube(2)).squared_distance(p["f"])
    if p["quantity"] == "dist^2":
        f = {"x^2": "x1^2", "sqrt2 sin(pi x)": wave([1])}[p["f"]]
        return FeatureSpan(experiments.FIVE_FEATURES, on=cube(1)).squared_distance(f)
    if p["quantity"] == "MinWidth":
        return exact(next(r for r in range(99) if experiments.chance(r) >= "0.9"))
    return experiments.chance(int(p["quantity"].rpartition("=")[2]))


COMPUTED = {
    "Q-COUNT": lambda p: lattice_count(p["k"], p["d"]),
    "Q-BINOM": lattice_excess,
    "Q-VOL": lambda p: counts.stirling_ratio(p["d"]),
    "T-BASIS": lambda p: inner_product(half_wave([1]), wave([1]), on=cube(1)),
    "T-TRUNC": truncation,
    "W-HARD": hard_function,
    "W-LOWER": lambda p: lower_bounds.width_fraction(PI**2 / 162),
    "W-KERNEL": lambda p: max(lower_bounds.parity_errors(p["kernel"], p["d"], p["n"])[0]),
    "W-EXP": experiment,
    "PIECES.attained": lambda p: linear_pieces(architecture.zigzag(p["p"]), on=UNIT),
    "RIEMANN.sup_error": lambda p: sup_error(riemann(p["m"]), p["g"], on=UNIT),
    "RIEMANN.midpoint_sup_error": lambda p: sup_error(
        riemann(p["m"], shift="1/2"), p["g"], on=UNIT
    ),
    "MAUREY.mean_sq_error": lambda p: value_of(barron.maurey_for_cosines(**p)),
    "ENTROPY.sharp_sensitivity": lambda p: exact(entropy.sensitivity(p["p"])),
    "ENTROPY.stated_sensitivity": lambda p: exact(entropy.stated_sensitivity(p["p"])),
    "RATE.exponent": lambda p: regression.rate_exponent(p["beta"], p["t"]),
    "INIT.cov": lambda p: value_of(initialization.covariance_is_kernel(p["m"], p["x"], p["x2"])),
    "INIT.dependent_variance": lambda p: initialization.covariance([(-1, -1), (1, 1)], 1, 1, 1),
}
ENTRIES = [e for e in load("r-norm-and-random-relu") if not e["id"].startswith("R-")]
ENTRIES += [e for e in load("deep-relu") if e["id"].split(".")[0] in SHALLOW_IDS.split()]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["id"])
def test_value(entry):
    computed = COMPUTED[entry["id"]](entry["parameters"])
    assert prove(computed == entry["value"].replace("E", "e")).status == "proved"


def test_growth_comparisons():
    checks, grid = load("parameter-growth")["checks"], list(product(range(1, 30), repeat=2))

    def pairs(own, other, sign):
        gaps = ((d, q, Fraction(max(own(d, q)) - other(d, q))) for d, q in grid)
        return [[d, q] for d, q, gap in gaps if (gap > 0) - (gap < 0) == sign]

    against = growth.in_width, growth.de_ryck_lanthaler_mishra
    assert pairs(*against, 0) == checks["table1_tie_with_DLM"]
    assert pairs(*against, 1) == checks["table1_larger_than_DLM"]
    assert pairs(growth.in_weights, growth.guehring_raslan, 0)[:3] == checks["table2_first_ties"]
