"""Each claim has its expected verdict, and loses it when something that it rests on is changed."""

from fractions import Fraction

import pytest

from constructions import (
    architecture,
    barron,
    entropy,
    growth,
    initialization,
    interpolation,
    random_relu,
    regression,
)
from constructions.random_relu import (
    counts,
    experiments,
    lower_bounds,
    notation,
    trigonometric,
    upper_bound,
)
from verify import Claim, FeatureSpan, Network, exact, inputs, prove

FAMILIES = (
    architecture,
    barron,
    entropy,
    growth,
    initialization,
    interpolation,
    random_relu,
    regression,
)
CLAIMS = {
    f"{family.__name__.rpartition('.')[2]}.{name}": member
    for family in FAMILIES
    for name, member in vars(family).items()
    if isinstance(member, Claim)
}
TINY = Fraction(1, 2**80)


def verdicts(claim):
    return (prove(claim(**parameters), timeout=20) for parameters in claim.instances())


@pytest.mark.parametrize("name", CLAIMS)
def test_the_verdict_is_the_expected_one(name):
    claim = CLAIMS[name]
    assert {verdict.status for verdict in verdicts(claim)} == {claim.expected}
    if claim.erratum:
        assert CLAIMS[f"{name.partition('.')[0]}.{claim.corrected}"].expected == "proved"


def test_the_comparisons_hold_for_all_d_and_q():
    particular = {"exceptions", "parameter_sensitivity_is_sharp"}
    for name, claim in CLAIMS.items():
        if name.startswith("growth.") and not claim.erratum and claim.name not in particular:
            assert {verdict.scope for verdict in verdicts(claim)} == {"all"}, name


def plus(amount):
    return lambda function: lambda *args, **named: function(*args, **named) + amount


def times(factor):
    return lambda function: lambda *args, **named: function(*args, **named) * factor


def formula(template):
    return lambda function: lambda *args: template.format(function(*args))


def network(change):
    def changed(build):
        def built(*args, **named):
            net = build(*args, **named)
            x = inputs(*(f"x{i}" for i in range(net.inputs)))
            return Network(x, [change(net, x)])

        return built

    return changed


def each_plus(amount):
    return lambda function: lambda *args: [value + amount for value in function(*args)]


def shifted_rows(function):
    return lambda d, q: [(a, b + TINY) for a, b in function(d, q)]


def heavier_first_piece(function):
    def density(*args):
        (low, high, psi), *rest = function(*args)
        return [(low, high, psi + 1), *rest]

    return density


RAISED = network(lambda net, x: net(*x) + TINY)
LOWERED = network(lambda net, x: net(*x) - TINY)
NEAR_MISSES = [
    (counts, "lattice_count", plus(1), "lattice_by_listing lattice_tables binomial_upper_bound"),
    (counts, "lattice_count", plus(1), "volume_bounds volume_error_on_the_line polynomial_regimes"),
    (counts, "lattice_count", plus(-1), "binomial_lower_bound exponential_regime"),
    (counts, "ball_volume", times(Fraction(1001, 1000)), "stirling_form"),
    (trigonometric, "wave", formula("{} + 2^-80"), "basis basis_lipschitz"),
    (trigonometric, "half_wave", formula("(1 + 2^-80)*{}"), "half_frequency_basis cosine_basis"),
    (trigonometric, "cosine", formula("(1 + 2^-80)*{}"), "cosine_basis truncation_of_a_line"),
    (trigonometric, "cosine", formula("{}/2"), "truncation"),
    (trigonometric, "cosine", formula("(11/10)*{}"), "coefficient_energy"),
    (upper_bound, "mixing_density", heavier_first_piece, "mixture mixture_at_points"),
    (upper_bound, "integral", times(30), "mixture_energy"),
    (upper_bound, "feature", formula("{} + 2^-80"), "feature_norm"),
    (upper_bound, "feature", formula("({})^2"), "constants_from_two_features"),
    (upper_bound, "WIDTH_CONSTANT", lambda _: 74700, "upper_bound_constant"),
    (FeatureSpan, "squared_distance", plus(TINY), "dimension_lemma_equality kernel_bound"),
    (FeatureSpan, "squared_distance", plus(TINY), "dimension_lemma_is_sharp kernel_bound_is_sharp"),
    (FeatureSpan, "squared_distance", plus(TINY), "distance_on_the_line distance_in_the_plane"),
    (FeatureSpan, "squared_distance", times(Fraction(1, 2)), "dimension_lemma"),
    (FeatureSpan, "squared_distance", times(Fraction(1, 20)), "lower_bound_instance"),
    (lower_bounds, "width_fraction", plus(TINY), "lower_bound_constant hard_function"),
    (notation, "gram_matrix", lambda f: lambda g, on: f([g[-1], *g[1:]], on=on), "hard_function"),
    (experiments, "EPS", lambda _: Fraction(1, 20), "exact_min_width measured_min_width"),
    (experiments, "feature", lambda f: lambda a, t: f(a, t + 3), "measured_min_width_in_the_plane"),
    (
        experiments,
        "min_width",
        lambda f: lambda *a, **k: f(*a, confidence="0.9", **k),
        "confidence",
    ),
    (architecture, "ones", lambda f: lambda m, n: f(m + (m == 1 and n == 3), n), "matrix_shapes"),
    (architecture, "ones", lambda f: lambda m, n: [[0] * n] * m, "shallow_parameters"),
    (architecture, "carrier", RAISED, "skip"),
    (architecture, "zigzag", network(lambda net, x: net(x[0] / 2)), "most_pieces_attained"),
    (architecture, "prod", plus(-1), "most_pieces"),
    (interpolation, "integral", plus(TINY), "integral_of_relus"),
    (interpolation, "riemann", LOWERED, "riemann_error riemann_error_is_sharp midpoint_error"),
    (interpolation, "interpolant", RAISED, "interpolation"),
    (barron, "sigmoid_fit", network(lambda net, x: net(*x) + "1/20"), "rate"),
    (barron, "barron_bound", plus(1), "rate_without_the_modulus"),
    (barron, "sampling_error", plus(TINY), "maurey maurey_for_cosines"),
    (lower_bounds, "inner_product", plus(TINY), "hard_function_norm"),
    (trigonometric, "inner_product", plus(TINY), "half_frequencies_overlap"),
    (upper_bound, "feature", formula("1 + 0*{}"), "one_feature_misses_a_constant"),
    (architecture, "least_norm_spline", network(lambda net, x: net(*x) + 2), "zero_crossings"),
    (regression, "risk_terms", times(Fraction(999, 1000)), "balance"),
    (initialization, "covariance", plus(TINY), "covariance_is_kernel"),
    (regression, "rate_exponent", plus(TINY), "exponent additive_models"),
    (regression, "riemann", LOWERED, "composed_errors"),
    (regression, "exact", lambda f: lambda x, *a: f(x, *a) if a else f(x) - 1, "depth_condition"),
    (entropy, "sensitivity", times(5), "stated_constant"),
    (entropy, "sensitivity", plus(Fraction(-1, 1000)), "sharp_constant"),
    (entropy, "sensitivity", lambda _: lambda sizes: Fraction(1, 10), "rounded_parameters"),
    (growth, "table_row", shifted_rows, "table_from_theorem exponent_in_weights"),
    (growth, "table_row", shifted_rows, "slower_than_guehring_raslan ties_with_guehring_raslan"),
    (growth, "in_width", each_plus(TINY), "no_faster_from_three_dimensions exceptions"),
    (growth, "in_width", each_plus(Fraction(7, 2)), "slower_in_low_dimensions"),
    (growth, "langer", plus(-25), "slower_than_langer"),
    (growth, "in_weights", each_plus(-1), "exponent_in_weights_is_loose"),
    (growth, "sensitivity", plus(TINY), "parameter_sensitivity"),
    (
        growth,
        "uniform",
        lambda f: lambda p, c: f(p, exact(c) / 2),
        "parameter_sensitivity_is_sharp",
    ),
]
BY_NAME = {claim.name: claim for claim in CLAIMS.values()}


@pytest.mark.parametrize(
    ("owner", "attribute", "change", "name"),
    [
        pytest.param(*row, name, id=f"{name}-{row[1]}")
        for *row, names in NEAR_MISSES
        for name in names.split()
    ],
)
def test_a_near_miss_fails(monkeypatch, owner, attribute, change, name):
    monkeypatch.setattr(owner, attribute, change(getattr(owner, attribute)))
    claim = BY_NAME[name]
    assert any(verdict.status != claim.expected for verdict in verdicts(claim))


def test_every_claim_has_a_near_miss():
    listed = {name for *_, names in NEAR_MISSES for name in names.split()}
    assert listed == {claim.name for claim in CLAIMS.values() if not claim.erratum}
