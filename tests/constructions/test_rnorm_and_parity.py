"""Every claim of the two families has its expected verdict, and fails for a flawed tool or net."""

from fractions import Fraction

import pytest
from family_checks import rebind

from constructions import parity, rnorm
from verify import Claim, InputError, add, prove, shallow


def claims(module):
    return [value for value in vars(module).values() if isinstance(value, Claim)]


def statuses(claim):
    return (prove(claim.statement(parameters)).status for parameters in claim.instances())


@pytest.mark.parametrize("claim", claims(rnorm) + claims(parity), ids=lambda claim: claim.name)
def test_expected_verdict(claim):
    assert set(statuses(claim)) == {claim.expected}


@pytest.mark.parametrize("module", [rnorm, parity])
def test_each_erratum_names_a_proved_claim(module):
    corrections = [claim.corrected for claim in claims(module) if claim.erratum]
    assert {getattr(module, name).expected for name in corrections} == {"proved"}


def flawed_shallow(units, **affine):
    """The first outer weight, or the constant, is off by a little."""
    units, factor = list(units), 1 + Fraction(1, 10**30)
    if not units:
        return shallow([(factor - 1, [1] * len(affine["linear"]), 0)], **affine)
    (a, b, c), *rest = units
    return shallow([(Fraction(a) * factor, b, c), *rest], **affine)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (
            parity,
            "sign_rule ridge_norm ridge_lower_bound sawtooth average_fits average_norm "
            "largest_correlation correlation_of_small_units least_norm least_norm_with_error "
            "average_is_nearly_optimal separation subsample subsample_mean_square small_sample",
        ),
        (
            rnorm,
            "sum_of_weights shared_hyperplanes cost_without_affine_part capped_constant "
            "even_measure spline_is_not_unique",
        ),
    ],
    ids=["parity", "rnorm"],
)
def test_a_tiny_flaw_in_one_weight_is_refuted(module, names, monkeypatch):
    rebind(monkeypatch, shallow, flawed_shallow)
    survivors = [name for name in names.split() if "refuted" not in statuses(getattr(module, name))]
    assert not survivors


@pytest.mark.parametrize(
    ("module", "tool", "names"),
    [
        (rnorm, "least_norm_spline", "spline_is_optimal density smooth_variation"),
        (rnorm, "reduce_units", "few_units"),
        (rnorm, "rebalance", "rebalancing"),
        (rnorm, "compose", "projection"),
        (parity, "least_norm_spline", "ridge_directions"),
    ],
)
def test_a_tool_that_is_slightly_off_is_refuted(module, tool, names, monkeypatch):
    sound = getattr(module, tool)
    rebind(monkeypatch, sound, lambda *args: add(sound(*args), weights=["1 + 10^-30"]))
    survivors = [name for name in names.split() if "refuted" not in statuses(getattr(module, name))]
    assert not survivors


def test_nearby_figures_are_refuted():
    assert not parity.subsample_size.statement({"size": 8, "k": 119})
    assert not parity.small_sample.statement({"size": 64, "n": 200, "error": "4/5"})


def test_the_lower_bound_names_the_theorem_that_it_trusts():
    verdict = prove(parity.least_norm.statement({"d": 4}))
    assert any("Littlewood-Offord" in name for name in verdict.trusts)


@pytest.mark.parametrize("build", [parity.average, parity.ridge, parity.optimal, parity.subsampled])
@pytest.mark.parametrize("d", [-1, 1, 10**9, Fraction(5, 2)])
def test_a_bad_dimension_is_refused(build, d):
    with pytest.raises(InputError, match="d must be a whole number"):
        build(d)
