"""The families maximum, kolmogorov, smooth and holder against separately computed values."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest

from constructions import holder, kolmogorov, maximum, smooth
from constructions._calculus import unit_cube
from constructions.holder.network import build
from constructions.smooth.assembly import Design, cellwise
from verify import Box, exact, good_region, lipschitz, prove, sup_error

CLAIMS = Path(__file__).parents[3] / "shared" / "claims"
DEEP = json.loads((CLAIMS / "deep-relu.values.json").read_text())
GROWTH = json.loads((CLAIMS / "parameter-growth.values.json").read_text())
UNIT = unit_cube(1)
FORMULAS = {"x(1-x)": "x*(1 - x)", "xy": "x*y", "x^2": "x^2"}
TARGETS = {1: "x^3/6", 2: "x^2*y/2", 3: "x^2*y*z/2"}


def computed(label, given):
    f = FORMULAS.get(given.get("f"))
    if label == "TAYLOR.sup_error":
        return holder.taylor_error(f, 1, given["beta"], given["M"]).value()
    if label.startswith("HOLDER"):
        design = holder.design_of(f, 1 + ("y" in given), given["beta"], given["m"])
        assert [exact(given[key]) for key in "KNMB"] == [design.K, design.N, design.M, design.B]
        network = build(design)
        if label == "HOLDER.value":
            return network(given["x"], given["y"])
        return network.depth if label == "HOLDER.depth" else sup_error(network, f, on=UNIT).value()
    if label == "KA.holder_constant":
        return exact(kolmogorov.sharp_constant(given["d"]))
    K, delta = given["K"], Fraction(given["delta"])
    if label == "KA.bad_measure":
        return 1 - sum(high - low for low, high in kolmogorov.exact_intervals(K, delta))
    network = kolmogorov.lookup("x", given["d"], K, delta)
    value = sup_error(network, "x", on=Box(x=0, y=(0, 1))).value()
    assert network(0, given["argmax_x2"]) == value
    return value


@pytest.mark.parametrize(
    "entry", [e for e in DEEP if re.match(r"KA|TAYLOR|HOLDER", e["id"])], ids=lambda e: e["id"]
)
def test_value(entry):
    difference = computed(entry["id"], entry["parameters"]) - exact(entry["value"])
    assert abs(difference) <= (0 if entry["kind"] == "exact" else Fraction(1, 10**30))


def test_five_numbers():
    (widths,) = (e["value"] for e in DEEP if e["id"] == "MAX5.widths")
    assert list(maximum.five().widths) == json.loads(widths)
    assert prove(maximum.five_in_two_layers())


def design_of(row):
    d = row["d"]
    return Design(d, row["q"], round(row["N"] ** (1 / d)), round(row["L"] ** (1 / d)))


def network_of(row):
    design = design_of(row)
    return smooth.approximant(TARGETS[design.d], design.d, design.q, design.n, design.ell)


def rows(keep):
    chosen = [row for row in GROWTH["deep"] if keep(row)]
    return pytest.mark.parametrize("row", chosen, ids=lambda row: "{d}-{q}-{N}-{L}".format(**row))


def agrees(quantity, value):
    return float(prove(quantity).upper) == pytest.approx(float(value), rel=1e-8)


@rows(lambda row: row["K"] <= 1024)
def test_size(row):
    design, network = design_of(row), network_of(row)
    assert design.cells == row["K"]
    assert design.growth == pytest.approx(row["poster_growth"])
    assert float(design.error) == pytest.approx(row["error_bound"])
    assert network.depth == row["depth"]
    assert network.largest_parameter == int(row["max_param"])
    # Widths depend on how values are carried, so only the bound is common.
    assert max(network.width, row["width"]) <= design.width


@rows(lambda row: "proved_sup" in row and row["K"] <= 9)
def test_error_on_the_whole_interval(row):
    unsmoothed = cellwise(TARGETS[1], design_of(row))
    assert agrees(sup_error(network_of(row), TARGETS[1], on=UNIT), row["proved_sup"])
    assert agrees(sup_error(unsmoothed, TARGETS[1], on=UNIT), row["proved_sup_without_median"])


@rows(lambda row: "proved_sup_off_strips" in row and row["K"] <= 256)
def test_error_on_the_cells(row):
    design = design_of(row)
    cells = good_region("x", cells=design.cells, delta=design.delta)
    error = sup_error(cellwise(TARGETS[1], design), TARGETS[1], on=cells)
    assert agrees(error, row["proved_sup_off_strips"])


@rows(lambda row: row["d"] == 2)
def test_the_sampled_errors_lie_below_the_proved_bounds(row):
    error = sup_error(network_of(row), TARGETS[2], on=unit_cube(2))
    verdict = prove(error <= design_of(row).error, timeout=120)
    assert verdict.status == "proved"
    assert row["sampled_max"] <= verdict.upper


def test_the_choice_of_delta():
    checks = GROWTH["checks"]
    for delta in ("1/5", "1/48"):
        error = sup_error(smooth.approximant("x/100", delta=delta), "x/100", on=UNIT)
        assert agrees(error, checks[f"delta={delta},f=x/100,N2,L1,q2,sup_error"])
    for delta, value in checks["lipschitz_times_delta(d1,q2,N2,L1)"].items():
        assert agrees(lipschitz(smooth.approximant(delta=delta), on=UNIT), value / float(delta))
